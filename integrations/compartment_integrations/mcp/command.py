"""`compartment serve`."""

from __future__ import annotations

import os
import signal
from pathlib import Path

import click

from compartment.cli.context import Context, pass_context


@click.command()
@click.option("--caller", metavar="NAME", help="The name on what is written. Default: the client's own.")
@click.option("--tools", metavar="SETS", help="Tool sets, as in memory,guard; or all. Default: `mcp_tools`.")
@click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The project's folder. Default: the one that the server starts in.",
)
@pass_context
def serve(context: Context, caller: str | None, tools: str | None, folder: Path | None) -> None:
    """Offer the vault to an agent over MCP."""
    from compartment_integrations.mcp.server import build_server
    from compartment_integrations.mcp.service import Service, chosen_sets
    from compartment_integrations.mcp.stdio import serve_stdio

    sets = None if tools is None else chosen_sets(tools)
    # The keeper has committed every answered write, and the thread that reads the input would delay an exit.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    service = Service(context.path, sets, caller, folder.resolve() if folder else _starting_folder())
    serve_stdio(build_server(service))


def _starting_folder() -> Path | None:
    """Desktop hosts start servers in the home folder or the root, and neither is a project."""
    try:
        folder = Path(os.environ.get("CLAUDE_PROJECT_DIR") or Path.cwd()).resolve()
        return None if Path.home().resolve().is_relative_to(folder) else folder
    except (OSError, RuntimeError):
        return None
