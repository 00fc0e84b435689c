"""The MCP server. Only `server` and `http` import the SDK, which takes a second to load."""
