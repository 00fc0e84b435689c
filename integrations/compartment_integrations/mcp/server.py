"""The service as an MCP server, and that server on standard input and output."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO, cast

import anyio
from anyio import to_thread
from mcp import MCPError, types
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp.shared.message import SessionMessage
from mcp.types import INVALID_REQUEST, ErrorData, JSONRPCError

from compartment import __version__
from compartment.caller import MAX_NAME_CHARS
from compartment.text.display import one_line
from compartment_integrations.mcp.results import fault
from compartment_integrations.mcp.service import Answer, Service
from compartment_integrations.mcp.tools import Tool, completed, object_schema

Request = ServerRequestContext[Any, Any]
TokenOf = Callable[[Request], str | None]
MAX_MESSAGE_BYTES = 64 << 20

_EDGE_BYTES = 512
# A request's own id stands outside its `params`: before them or, as TypeScript clients write it, after.
_ID = rb'"id"\s*:\s*(?:(-?\d{1,18})(?![\d.eE])|"([\w.:-]*)")'
_ID_FIRST = re.compile(rb"\s*\{[^{]*?" + _ID)
_ID_LAST = re.compile(_ID + rb"[^{}]*\}\s*$")


def definition(tool: Tool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=object_schema(completed(tool.parameters, tool.row)),
        annotations=types.ToolAnnotations(
            read_only_hint=tool.read_only, destructive_hint=tool.destructive, open_world_hint=False
        ),
        _meta={"anthropic/alwaysLoad": True} if tool.always_load else None,
    )


class _Handlers:
    """Calls to the keeper block, so each runs on a thread, and a slow one holds up nothing else."""

    def __init__(self, service: Service, token_of: TokenOf) -> None:
        self._service = service
        self._token_of = token_of
        self._listed: list[str] | None = None
        self.changes = InMemorySubscriptionBus()

    async def list_tools(self, request: Request, _: object) -> types.ListToolsResult:
        tools = await to_thread.run_sync(self._service.tools)
        self._listed = list(tools)
        usable = await to_thread.run_sync(self._service.usable, tools.values(), self._token_of(request))
        return types.ListToolsResult(tools=[definition(tool) for tool in usable])

    async def call_tool(self, request: Request, params: types.CallToolRequestParams) -> types.CallToolResult:
        tools = await to_thread.run_sync(self._service.tools)
        if self._listed not in (None, list(tools)):
            self._listed = None
            # Each era of the protocol hears only one of these.
            await request.session.send_tool_list_changed()
            await self.changes.publish(ToolsListChanged())
        if params.name not in tools:
            message = f"There is no tool named {params.name[:80]!r}. Use: {', '.join(tools)}."
            raise MCPError(types.INVALID_PARAMS, message)
        client = request.session.client_params
        name = one_line(client.client_info.name, MAX_NAME_CHARS) if client else None
        call = partial(
            self._service.answer, tools[params.name], params.arguments or {}, name, self._token_of(request)
        )
        try:
            answer = await to_thread.run_sync(call, abandon_on_cancel=True)
        except Exception as error:  # noqa: BLE001 - its message may quote a memory
            answer = Answer(fault(error), failed=True)
        return types.CallToolResult(content=[types.TextContent(text=answer.text)], is_error=answer.failed)


def build_server(service: Service, token_of: TokenOf, *, announces: bool) -> Server[Any]:
    """`token_of` gives the token that confines a request, or None for the vault's owner.

    A server that `announces` tells its client when the setting has changed its tools.
    """
    # The SDK's complaints quote requests, and hosts keep a server's standard error in files.
    logging.getLogger("mcp").setLevel(logging.CRITICAL)
    handlers = _Handlers(service, token_of)
    return Server(
        "compartment",
        version=__version__,
        instructions=service.instructions(),
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_subscriptions_listen=ListenHandler(handlers.changes) if announces else None,
    )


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


@dataclass(frozen=True)
class TooLong:
    """A message that was passed over. With its `id`, the client can be told which call failed."""

    id: int | str | None


def next_message(wire: BinaryIO) -> str | TooLong:
    """Return the next line, or "" at the end of the input, without ever holding an endless one."""
    part = wire.readline(MAX_MESSAGE_BYTES + 1)
    if len(part) <= MAX_MESSAGE_BYTES or part.endswith(b"\n"):
        return part.decode("utf-8", "replace")
    head, tail = part[:_EDGE_BYTES], part[-_EDGE_BYTES:]
    while not tail.endswith(b"\n") and (part := wire.readline(1 << 20)):
        tail = (tail + part)[-_EDGE_BYTES:]
    found = _ID_FIRST.match(head) or _ID_LAST.search(tail)
    return TooLong(None if not found else int(found[1]) if found[1] else found[2].decode())
