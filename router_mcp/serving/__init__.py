"""The MCP server that clients talk to, its HTTP routes and its page."""
