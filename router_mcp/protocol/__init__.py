"""MCP and JSON-RPC, for both sides of the router."""
