"""MCP's streamable HTTP, for this machine and for bearers of a token only."""

from __future__ import annotations

import socket

import uvicorn
from anyio import to_thread
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from compartment import Forbidden
from compartment_integrations.loopback import HOST
from compartment_integrations.mcp.server import Request, build_server
from compartment_integrations.mcp.service import Service

_TOKEN_PATIENCE_SECONDS = 5.0


def build_app(service: Service) -> Starlette:
    server = build_server(service, _token_of, announces=False)
    # For a loopback `host` the SDK refuses a foreign Host or Origin. With no sessions, none can be borrowed.
    return server.streamable_http_app(host=HOST, stateless_http=True, json_response=True)


def serve_http(service: Service, listener: socket.socket) -> None:
    app = _Gate(build_app(service), service)
    config = uvicorn.Config(
        app, log_level="error", ws="none", proxy_headers=False, timeout_graceful_shutdown=1
    )
    uvicorn.Server(config).run([listener])


class _Gate:
    """Turns strangers away at the door. It grants nothing: the keeper checks the token of every call."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] != "lifespan":
            try:
                token = _bearer_token(Headers(scope=scope))
                await to_thread.run_sync(self._service.bearer, token, _TOKEN_PATIENCE_SECONDS)
            except Forbidden as error:
                body = {"error": "invalid_token", "error_description": str(error)}
                app = JSONResponse(body, 401, {"WWW-Authenticate": 'Bearer realm="compartment"'})
        await app(scope, receive, send)


def _token_of(request: Request) -> str:
    return _bearer_token(request.request.headers if request.request else Headers())


def _bearer_token(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token.strip():
        raise Forbidden(
            "This server needs the header `Authorization: Bearer TOKEN`.",
            "The vault's owner makes a token with `compartment token grant`.",
        )
    return token.strip()
