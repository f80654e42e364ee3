"""From a request and some tools to one selection. Nothing here knows of MCP."""
