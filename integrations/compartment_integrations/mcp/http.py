"""MCP's streamable HTTP, for bearers of a token only: on this machine, or with TLS beyond it."""

from __future__ import annotations

import hashlib
import math
import socket
import ssl
import time
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import uvicorn
from anyio import to_thread
from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from compartment import Forbidden, InvalidInput
from compartment.files import read_user_file
from compartment_integrations.loopback import HOST
from compartment_integrations.mcp.server import Request, build_server
from compartment_integrations.mcp.service import Service

#: A2A's discovery document. It says how to authenticate, and nothing about the vault.
AGENT_CARD = "/.well-known/agent-card.json"

_TOKEN_PATIENCE_SECONDS = 5.0
_WRONG_TOKENS_A_MINUTE = 60
_MOST_CLIENTS = 10_000
_MOST_PEM_BYTES = 2**20
# The certificate vouches for the name, so a page that has rebound its own gets no further than the handshake.
_ANY_HOST = TransportSecuritySettings(enable_dns_rebinding_protection=False)
_LOCAL_NAMES = (HOST, "localhost", "[::1]")


class Tls(NamedTuple):
    """PEM files. Without a `key`, the certificate's file holds it too."""

    certificate: Path
    key: Path | None

    def check(self) -> None:
        remedy = "Give a certificate chain and its unencrypted private key, both in PEM."
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.certificate, self.key, password="")
        except OSError as error:
            reason = (getattr(error, "reason", None) or "").lower().replace("_", " ") or self._fault()
            raise InvalidInput(f"The certificate and key cannot be used: {reason}.", remedy) from error

    def _fault(self) -> str:
        """OpenSSL names no reason for the commonest mistakes."""
        key = self.key or self.certificate
        chain, secret = (read_user_file(it, _MOST_PEM_BYTES) for it in (self.certificate, key))
        if b"CERTIFICATE-----" not in chain:
            return f"{self.certificate} holds no certificate in PEM"
        if b"PRIVATE KEY-----" not in secret:
            return f"{key} holds no private key in PEM{'' if self.key else ', and --tls-key is missing'}"
        return f"{key} is under a password" if b"ENCRYPTED" in secret else "one of them is damaged"


class RateLimit:
    """Each client may spend a minute's requests at once, and earns them back evenly."""

    def __init__(self, a_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.a_minute = a_minute
        self._clock = clock
        self._left: OrderedDict[object, tuple[float, float]] = OrderedDict()

    def __contains__(self, client: object) -> bool:
        return client in self._left

    def wait(self, client: object) -> int:
        """Return the seconds until the client may ask again, or 0 if it may now."""
        return math.ceil(max(1 - self._allowance(client), 0) * 60 / self.a_minute)

    def spend(self, client: object) -> None:
        self._left[client] = (self._allowance(client) - 1, self._clock())
        self._left.move_to_end(client)
        if len(self._left) > _MOST_CLIENTS:
            self._left.popitem(last=False)

    def drop(self, client: object) -> None:
        self._left.pop(client, None)

    def _allowance(self, client: object) -> float:
        now = self._clock()
        left, then = self._left.get(client, (self.a_minute, now))
        return min(self.a_minute, left + (now - then) * self.a_minute / 60)


def build_app(service: Service, *, a2a: bool = False) -> Starlette:
    server = build_server(service, _token_of, announces=False)
    # With no sessions, none can be borrowed. The gate checks Host and Origin, for every route.
    app = server.streamable_http_app(stateless_http=True, json_response=True, transport_security=_ANY_HOST)
    if a2a:
        from compartment_integrations.mcp.a2a import routes

        app.routes.extend(routes(service))
    return app


def serve_http(
    service: Service, listener: socket.socket, tls: Tls | None, rate_limit: int | None, *, a2a: bool
) -> None:
    config = uvicorn.Config(
        _Gate(build_app(service, a2a=a2a), service, tls is not None, rate_limit),
        log_level="error",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=1,
        ssl_certfile=tls.certificate if tls else None,
        ssl_keyfile=tls.key if tls else None,
    )
    uvicorn.Server(config).run([listener])


class _Gate:
    """Turns strangers away at the door. It grants nothing: the keeper checks the token of every call."""

    def __init__(self, app: ASGIApp, service: Service, tls: bool, rate_limit: int | None) -> None:
        self._app = app
        self._service = service
        self._tls = tls
        self._tokens = RateLimit(rate_limit) if rate_limit else None
        self._strangers = RateLimit(_WRONG_TOKENS_A_MINUTE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] != "lifespan":
            headers = Headers(scope=scope)
            refusal = self._misdirected(headers)
            if refusal is None and scope["path"] != AGENT_CARD:
                refusal = await self._unauthorised(headers, (scope.get("client") or ("",))[0])
        await (refusal or self._app)(scope, receive, send)

    def _misdirected(self, headers: Headers) -> JSONResponse | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._tls and not _is_local(host):
            return _refusal(421, "wrong_host", "This server answers to 127.0.0.1 and localhost only.")
        scheme, _, site = (origin or "").partition("://")
        if origin and not (
            origin == f"https://{host}" if self._tls else scheme == "http" and _is_local(site)
        ):
            return _refusal(403, "wrong_origin", "A page of another site may not call this server.")
        return None

    async def _unauthorised(self, headers: Headers, address: str) -> JSONResponse | None:
        digest = None
        try:
            token = bearer_token(headers)
            digest = hashlib.sha256(token.encode()).digest()
            if early := self._too_soon(digest, address):
                return early
            bearer = await to_thread.run_sync(self._service.bearer, token, _TOKEN_PATIENCE_SECONDS)
        except Forbidden as error:
            if self._tokens is not None and digest is not None:
                self._tokens.drop(digest)
                self._strangers.spend(address)
            challenge = {"WWW-Authenticate": 'Bearer realm="compartment"'}
            return _refusal(401, "invalid_token", str(error), challenge)
        if bearer is None:
            # No token can be checked. A host on this machine still wants the tools, and is told by each call.
            return _refusal(503, "unavailable", "The vault is locked, or busy.") if self._tls else None
        if self._tokens is not None:
            # Again, since requests that came together have all passed the first look.
            if wait := self._tokens.wait(digest):
                return _slow_down(wait, f"A token may make {self._tokens.a_minute:,} requests a minute.")
            self._tokens.spend(digest)
        return None

    def _too_soon(self, digest: bytes, address: str) -> JSONResponse | None:
        """Spare the keeper. A token that has worked is not held to what others send from its address."""
        if self._tokens is None:
            return None
        if digest in self._tokens:
            wait, reason = self._tokens.wait(digest), f"A token may make {self._tokens.a_minute:,} requests"
        else:
            wait, reason = (
                self._strangers.wait(address),
                f"An address may try {_WRONG_TOKENS_A_MINUTE} tokens",
            )
        return _slow_down(wait, f"{reason} a minute.") if wait else None


def _is_local(site: str) -> bool:
    name, _, port = site.rpartition(":")
    return site in _LOCAL_NAMES or (name in _LOCAL_NAMES and port.isdecimal())


def _slow_down(seconds: int, reason: str) -> JSONResponse:
    return _refusal(429, "rate_limited", f"{reason} Try again in {seconds} s.", {"Retry-After": str(seconds)})


def _refusal(status: int, code: str, reason: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": code, "error_description": reason}, status, headers)


def _token_of(request: Request) -> str:
    return bearer_token(request.request.headers if request.request else Headers())


def bearer_token(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token.strip():
        raise Forbidden(
            "This server needs the header `Authorization: Bearer TOKEN`.",
            "The vault's owner makes a token with `compartment token grant`.",
        )
    return token.strip()
