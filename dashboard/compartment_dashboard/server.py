"""The dashboard's process: a socket on the loopback address, and who gets in."""

from __future__ import annotations

import secrets
import signal
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from urllib.parse import quote, urlencode

import click
import uvicorn
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from compartment_dashboard.app import Reach, build_app
from compartment_dashboard.page import notice
from compartment_integrations.loopback import HOST, listen

MAX_ADDRESS_BYTES = 16_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def serve(
    reach: Reach,
    *,
    port: int,
    browser: bool,
    invented: bool = False,
    ready: Callable[[Gate], None] = lambda _gate: None,
) -> None:
    """Print the address, alone on standard output, and answer until Ctrl-C or a signal to end."""
    with listen(port) as listener, until_stopped():
        gate = Gate(build_app(reach, invented=invented), listener.getsockname()[1])
        ready(gate)
        click.echo(gate.address())
        click.echo("Anyone on this machine who has that address can read the vault. Ctrl-C stops.", err=True)
        if browser:
            # A browser that runs in the terminal would not return.
            threading.Thread(target=_open, args=(gate.single_use_address(),), daemon=True).start()
        config = uvicorn.Config(
            gate,
            # A request's line holds the search, and a traceback might quote a memory.
            log_level="critical",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        uvicorn.Server(config).run([listener])


@contextmanager
def until_stopped() -> Iterator[None]:
    """End the block quietly on Ctrl-C, a closed terminal or `kill`, so that callers can clean up."""
    before = {signal.SIGTERM: signal.signal(signal.SIGTERM, signal.default_int_handler)}
    # `nohup` ignores a hangup on purpose.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        # uvicorn takes over SIGTERM while it runs. An exception raised inside its loop could be lost.
        before[signal.SIGHUP] = signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _open(address: str) -> None:
    if not webbrowser.open(address):
        click.echo("No browser was found. Open the address yourself.", err=True)


class Gate:
    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app = app
        self._origin = f"http://{HOST}:{port}"
        names = (HOST, "localhost")
        self._hosts = {f"{name}:{port}" for name in names} | set(names if port == 80 else ())
        # Browsers share cookies between ports, so two dashboards need two names.
        self._cookie = f"compartment-{port}"
        self._token, self._session = secrets.token_urlsafe(), secrets.token_urlsafe()
        self._ticket: str | None = None

    def address(self) -> str:
        return f"{self._origin}/?token={self._token}"

    def single_use_address(self) -> str:
        """For the browser's command line, which other users of the machine can read."""
        self._ticket = secrets.token_urlsafe()
        return f"{self._origin}/?token={self._ticket}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._intercept(Request(scope)) or self._app
        await answer(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        if request.headers.get("host") not in self._hosts:
            return PlainTextResponse(f"The dashboard answers only at {self._origin}.", 400)
        if request.method not in ("GET", "HEAD"):
            return PlainTextResponse("The dashboard is read-only.", 405, {"Allow": "GET, HEAD"})
        if len(request.scope["query_string"]) > MAX_ADDRESS_BYTES:
            return PlainTextResponse(f"The address is longer than {MAX_ADDRESS_BYTES:,} bytes.", 414)
        known = _same(request.cookies.get(self._cookie), self._session)
        if (token := request.query_params.get("token")) is not None and (self._redeem(token) or known):
            return self._welcome(request)
        if known or request.scope["path"].startswith("/static/"):
            return None
        return notice("stranger", 403)

    def _redeem(self, token: str) -> bool:
        if self._ticket and _same(token, self._ticket):
            self._ticket = None
            return True
        return _same(token, self._token)

    def _welcome(self, request: Request) -> Response:
        """Trade the token for a cookie, and take it out of the address bar."""
        rest = urlencode([item for item in request.query_params.multi_items() if item[0] != "token"])
        path = "/" + quote(request.scope["path"].lstrip("/"))
        response = RedirectResponse(f"{path}?{rest}" if rest else path, 303)
        response.set_cookie(self._cookie, self._session, httponly=True, samesite="strict")
        return response


def _same(given: str | None, secret: str) -> bool:
    return given is not None and given.isascii() and secrets.compare_digest(given, secret)
