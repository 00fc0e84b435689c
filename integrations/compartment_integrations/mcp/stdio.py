"""MCP on standard input and output."""

from __future__ import annotations

from typing import Any

import anyio
from mcp.server import NotificationOptions, Server
from mcp.server.stdio import stdio_server


def serve_stdio(server: Server[Any]) -> None:
    """Serve until the input ends. Meanwhile the SDK points descriptor 1 at standard error."""

    async def run() -> None:
        options = server.create_initialization_options(NotificationOptions(tools_changed=True))
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, options)

    anyio.run(run)
