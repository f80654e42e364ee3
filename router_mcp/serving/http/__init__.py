"""The router over HTTP: its routes, who may use them, and its page."""
