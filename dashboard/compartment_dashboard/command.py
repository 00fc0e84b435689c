"""The `dashboard` command."""

from __future__ import annotations

import click

from compartment.cli.context import Context, pass_context

no_browser_option = click.option("--no-browser", is_flag=True, help="Only print the address.")
port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The port on 127.0.0.1. [default: a free one]"
)


@click.command()
@no_browser_option
@port_option
@pass_context
def dashboard(context: Context, no_browser: bool, port: int) -> None:
    """See in a browser what your agents have learned."""
    from compartment_dashboard.app import through_keeper
    from compartment_dashboard.server import serve

    serve(through_keeper(context.path), port=port, browser=not no_browser)
