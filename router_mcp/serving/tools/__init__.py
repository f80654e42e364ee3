"""The router's own tools, one to a file."""
