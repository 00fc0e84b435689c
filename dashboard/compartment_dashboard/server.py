"""The dashboard's process: a socket on the loopback address, served until interrupted."""

from __future__ import annotations

import signal
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import click
import uvicorn

from compartment_dashboard.app import Reach, build_app
from compartment_dashboard.gate import Gate
from compartment_integrations.loopback import listen


def serve(
    reach: Reach, *, port: int, browser: bool, ready: Callable[[Gate], None] = lambda _gate: None
) -> None:
    """Print the address, alone on standard output, and answer until Ctrl-C or a signal to end."""
    with listen(port) as listener, until_stopped():
        gate = Gate(build_app(reach), listener.getsockname()[1])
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
