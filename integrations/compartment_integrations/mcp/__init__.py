"""The MCP server. Only `server`, `http` and `a2a` import the SDK, which takes a second to load."""
