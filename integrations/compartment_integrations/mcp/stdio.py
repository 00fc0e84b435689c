"""MCP on standard input and output."""

from __future__ import annotations

import anyio
from mcp.server import NotificationOptions
from mcp.server.stdio import stdio_server

from compartment_integrations.mcp.server import build_server
from compartment_integrations.mcp.service import Service


def serve_stdio(service: Service, token: str | None) -> None:
    """Serve until the input ends. Meanwhile the SDK points descriptor 1 at standard error."""
    server = build_server(service, lambda _request: token, announces=True)

    async def run() -> None:
        options = server.create_initialization_options(NotificationOptions(tools_changed=True))
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, options)

    anyio.run(run)
