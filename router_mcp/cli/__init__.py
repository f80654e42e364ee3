"""The `router-mcp` command: one module for each of its commands."""
