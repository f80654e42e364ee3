"""How well the router does on a user's own tools and requests."""
