"""The service as an MCP server."""

from __future__ import annotations

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from anyio import to_thread
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from compartment import __version__
from compartment.caller import MAX_NAME_CHARS
from compartment.text.display import one_line
from compartment_integrations.mcp.refusals import fault
from compartment_integrations.mcp.schemas import completed, object_schema
from compartment_integrations.mcp.service import Answer, Service
from compartment_integrations.mcp.tools import Tool

Request = ServerRequestContext[Any, Any]
TokenOf = Callable[[Request], str | None]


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
