"""MCP on standard input and output."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator
from typing import Any, cast

import anyio
from anyio import to_thread
from mcp.server import NotificationOptions
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp.types import INVALID_REQUEST, ErrorData, JSONRPCError

from compartment_integrations.mcp.server import build_server
from compartment_integrations.mcp.service import Service
from compartment_integrations.mcp.wire import MAX_MESSAGE_BYTES, TooLong, next_message


def serve_stdio(service: Service, token: str | None) -> None:
    """Serve until the input ends. Meanwhile the SDK points descriptor 1 at standard error."""
    server = build_server(service, lambda _request: token, announces=True)
    # The SDK would read a line of any length. As it does, this keeps the input from any child process.
    wire = os.fdopen(os.dup(0), "rb", closefd=False)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)

    async def run() -> None:
        async def lines() -> AsyncIterator[str]:
            while message := await to_thread.run_sync(next_message, wire):
                if isinstance(message, TooLong):
                    await outgoing.send(_refusal(message))
                else:
                    yield message

        options = server.create_initialization_options(NotificationOptions(tools_changed=True))
        async with stdio_server(cast(Any, lines())) as (incoming, outgoing):
            await server.run(incoming, outgoing, options)

    anyio.run(run)


def _refusal(request: TooLong) -> SessionMessage:
    reason = f"A message may take up to {MAX_MESSAGE_BYTES >> 20} MiB. Send it in parts."
    error = ErrorData(code=INVALID_REQUEST, message=reason)
    return SessionMessage(JSONRPCError(jsonrpc="2.0", id=request.id, error=error))
