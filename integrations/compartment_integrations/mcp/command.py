"""`compartment serve`."""

from __future__ import annotations

import os
import signal
import sys
from pathlib import Path

import click

from compartment import InvalidInput
from compartment.caller import MAX_NAME_CHARS
from compartment.cli.context import Context, pass_context

_PORT = 7411
_BY_HAND = "Waiting for MCP on standard input. Agents start this themselves, after `compartment integrate`."


@click.command()
@click.option("--caller", metavar="NAME", help="The name on what is written. Default: the client's own.")
@click.option("--tools", metavar="SETS", help="Tool sets, as in memory,guard; or all. Default: `mcp_tools`.")
@click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The project's folder. Default: the one that the server starts in.",
)
@click.option("--http", is_flag=True, help="Serve on 127.0.0.1, to bearers of a token.")
@click.option(
    "--port", type=click.IntRange(0, 65535), help=f"With --http. Default: {_PORT}; 0 picks a free one."
)
@pass_context
def serve(
    context: Context, caller: str | None, tools: str | None, folder: Path | None, http: bool, port: int | None
) -> None:
    """Offer the vault to an agent over MCP.

    On standard input and output, a token in COMPARTMENT_TOKEN confines the server.
    """
    from compartment.text.cleaning import clean_label
    from compartment_integrations.mcp.service import Service, chosen_sets

    if port is not None and not http:
        raise click.UsageError("--port goes with --http.")
    if caller is not None and http:
        raise click.UsageError("With --http, each token's name labels what it writes. Leave out --caller.")
    sets = None if tools is None else chosen_sets(tools)
    # Where an HTTP server happens to start says nothing about its clients' work.
    folder = folder.resolve() if folder else None if http else _starting_folder()
    service = Service(context.path, sets, clean_label(caller, "caller's name", MAX_NAME_CHARS), folder)
    # The keeper has committed every answered write, and the thread that reads the input would delay an exit.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if http:
        from compartment_integrations.loopback import HOST, listen
        from compartment_integrations.mcp.http import serve_http

        listener = listen(_PORT if port is None else port)
        click.echo(f"Serving MCP at http://{HOST}:{listener.getsockname()[1]}/mcp", err=True)
        serve_http(service, listener)
    else:
        token = _token()
        if sys.stdin.isatty():
            click.echo(_BY_HAND, err=True)
        from compartment_integrations.mcp.server import serve_stdio

        serve_stdio(service, token)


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
