"""The MCP server. Only `server`, `stdio` and `http` import the SDK, which takes a second to load."""
