"""`compartment serve`."""

from __future__ import annotations

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from compartment import InvalidInput
from compartment.caller import MAX_NAME_CHARS
from compartment.cli.context import Context, pass_context
from compartment.errors import require_extra
from compartment_integrations.loopback import HOST, listen

if TYPE_CHECKING:
    from compartment_integrations.mcp.service import Service

_PORT = 7411
_REQUESTS_A_MINUTE = 600
_PEM = click.Path(exists=True, dir_okay=False, path_type=Path)
_BY_HAND = "Waiting for MCP on standard input. Agents start this themselves, after `compartment integrate`."


@click.command()
@click.option("--caller", metavar="NAME", help="The name on what is written. Default: the client's own.")
@click.option("--tools", metavar="SETS", help="Tool sets, as in memory,guard; or all. Default: `mcp_tools`.")
@click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The project's folder. Default: the one that the server starts in.",
)
@click.option("--http", is_flag=True, help="Serve over HTTP, to bearers of a token.")
@click.option(
    "--port", type=click.IntRange(0, 65535), help=f"With --http. Default: {_PORT}; 0 picks a free one."
)
@click.option("--host", metavar="ADDRESS", help=f"With --http. Any but {HOST} needs --tls-cert.")
@click.option("--tls-cert", type=_PEM, help="With --http: serve HTTPS with this certificate chain, in PEM.")
@click.option("--tls-key", type=_PEM, help="Its private key, unless the same file holds it.")
@click.option(
    "--rate-limit",
    type=click.IntRange(1),
    metavar="N",
    help=f"Requests a minute for each token. Default: {_REQUESTS_A_MINUTE} with TLS, and else no limit.",
)
@click.option("--a2a", is_flag=True, help="With --http: serve A2A too. Needs the `a2a` extra.")
@pass_context
def serve(
    context: Context,
    /,
    caller: str | None,
    tools: str | None,
    folder: Path | None,
    http: bool,
    **network: Any,
) -> None:
    """Offer the vault to an agent over MCP.

    On standard input and output, a token in COMPARTMENT_TOKEN confines the server.
    """
    from compartment.text.cleaning import clean_label
    from compartment_integrations.mcp.service import Service, chosen_sets

    given = [name for name, value in network.items() if value is not None and value is not False]
    if given and not http:
        raise click.UsageError(f"--{given[0].replace('_', '-')} goes with --http.")
    if caller is not None and http:
        raise click.UsageError("With --http, each token's name labels what it writes. Leave out --caller.")
    sets = None if tools is None else chosen_sets(tools)
    # Where an HTTP server happens to start says nothing about its clients' work.
    folder = folder.resolve() if folder else None if http else _starting_folder()
    service = Service(context.path, sets, clean_label(caller, "caller's name", MAX_NAME_CHARS), folder)
    # The keeper has committed every answered write, and the thread that reads the input would delay an exit.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if http:
        _serve_http(service, **network)
    else:
        token = _token()
        if sys.stdin.isatty():
            click.echo(_BY_HAND, err=True)
        from compartment_integrations.mcp.server import serve_stdio

        serve_stdio(service, token)


def _serve_http(
    service: Service,
    port: int | None,
    host: str | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    rate_limit: int | None,
    a2a: bool,
) -> None:
    if tls_key and not tls_cert:
        raise click.UsageError("--tls-key goes with --tls-cert.")
    if host is not None and not host.strip():
        raise click.UsageError("--host is empty. Give an address.")
    if host not in (None, HOST, "localhost") and not tls_cert:
        raise InvalidInput(
            "On another address, tokens and memories would travel in the clear.",
            "Give a certificate with --tls-cert and --tls-key.",
        )
    if a2a:
        require_extra("a2a", "Serving A2A")
    from compartment_integrations.mcp.http import Tls, serve_http

    if tls := Tls(tls_cert, tls_key) if tls_cert else None:
        tls.check()
    listener = listen(_PORT if port is None else port, HOST if host in (None, "localhost") else host)
    address, port = listener.getsockname()[:2]
    url = f"{'https' if tls else 'http'}://{f'[{address}]' if ':' in address else address}:{port}"
    click.echo(f"Serving MCP at {url}/mcp" + (f" and A2A at {url}" if a2a else ""), err=True)
    serve_http(service, listener, tls, rate_limit or (_REQUESTS_A_MINUTE if tls else None), a2a=a2a)


def _token() -> str | None:
    token = os.environ.get("COMPARTMENT_TOKEN")
    # A host that failed to fill in the variable must not get the whole vault instead.
    if token is not None and not token.strip():
        raise InvalidInput("COMPARTMENT_TOKEN is set, but empty.", "Give it a token, or remove it.")
    return token and token.strip()


def _starting_folder() -> Path | None:
    """Desktop hosts start servers in the home folder or the root, and neither is a project."""
    try:
        folder = Path(os.environ.get("CLAUDE_PROJECT_DIR") or Path.cwd()).resolve()
        return None if Path.home().resolve().is_relative_to(folder) else folder
    except (OSError, RuntimeError):
        return None
