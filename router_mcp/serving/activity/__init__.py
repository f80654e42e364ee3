"""What a router has selected and called lately, and the record on disk that lets `router-mcp ui` show it."""
