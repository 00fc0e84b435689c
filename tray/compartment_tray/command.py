"""`compartment panel`."""

from __future__ import annotations

import os
import queue
import signal
from contextlib import suppress

import click

from compartment import VaultError
from compartment.cli.context import Context, pass_context
from compartment.errors import require_extra
from compartment.paths import vault_path


@click.command()
@click.option("--hidden", is_flag=True, help="Start with only the icon, as at login.")
@click.option("--theme", type=click.Choice(["light", "dark"]), help="Instead of the desktop's.")
@click.option("--uninstall", is_flag=True, help="Remove the login and applications-menu entries, and stop.")
@click.option("--home", hidden=True, help="COMPARTMENT_HOME, for entries that cannot set a variable.")
@pass_context
def panel(context: Context, hidden: bool, theme: str | None, uninstall: bool, home: str | None) -> None:
    """Unlock, lock and connect agents from a small window."""
    from compartment_tray import desktop

    if home:
        os.environ["COMPARTMENT_HOME"] = home
    keyfile = context.keyfile and os.path.abspath(context.keyfile)
    launchers = desktop.Launchers(context.path, keyfile)
    if uninstall:
        launchers.remove()
        click.echo("The panel no longer starts at login or from the applications menu.")
        return
    require_extra("panel", "The panel")
    _require_tk()
    from compartment_tray.app import App, Instance, open_display

    root, instance = open_display(), Instance(context.path)
    words: queue.SimpleQueue[str] = queue.SimpleQueue()
    if not instance.claim(lambda: words.put("open")):
        click.echo("The panel is already running.")
        return
    if context.path == vault_path():
        # A home folder that cannot be written is no reason to go without the panel.
        with suppress(VaultError):
            launchers.add_to_menu()
    # Python's own handler would not run until Tk next woke.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    dark = theme == "dark" if theme else desktop.prefers_dark()
    App(root, words, context.path, keyfile, launchers, dark=dark).run(hidden=hidden)


def _require_tk() -> None:
    try:
        import tkinter  # noqa: F401
    except ImportError:
        raise VaultError(
            "The panel needs Tk, and this Python has none.",
            "Install it: python3-tk on Debian, python3-tkinter on Fedora, python-tk with Homebrew.",
        ) from None
