"""How the models read tools and requests, on any engine."""
