"""The MCP server, host set-up, hooks and importers. They use only the public API."""
