"""The `demo` command: a throwaway vault at work."""

from __future__ import annotations

import secrets
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import click

from compartment.cli.output import dim
from compartment.cli.showing import hit_lines, stored_lines
from compartment.vault import Vault
from compartment_dashboard.command import no_browser_option, port_option

_MEMORIES = [
    (200, "Staging uses port 7100.", "deploy.yml"),
    (20, "Staging uses port 7200.", "deploy.yml"),
    (90, "Marek Novak owns the billing service.", "team page"),
    (60, "Dana is allergic to peanuts.", "chat"),
    (30, "Commit 7c41e0a9 fixed the duplicate webhook bug.", "git log"),
    (1, "We decided to move the job queue to Postgres.", "planning call"),
    (12, "周五把redis缓存迁到新机房", "chat"),
]
_QUESTIONS = [
    ("By meaning, with no word in common", "who do I ask about invoices and payments?"),
    ("By the start of a hash", "7c41e0a"),
    ("The newer of two rivals comes first", "which port does staging use?"),
    ("By time", "what did we decide yesterday?"),
    ("In another script", "缓存"),
    ("Nothing, when nothing fits", "how to bake sourdough"),
]


@click.command()
@click.option("--dashboard", is_flag=True, help="Show it in a browser, with sample data on every page.")
@no_browser_option
@port_option
def demo(dashboard: bool, no_browser: bool, port: int) -> None:
    """See a throwaway vault at work. Nothing is asked, and nothing is kept."""
    if dashboard:
        _in_browser(port, browser=not no_browser)
    elif no_browser or port:
        raise click.UsageError("--no-browser and --port go with --dashboard.")
    else:
        _in_terminal()
    click.echo("That vault is now deleted. `compartment init` makes your own.", err=dashboard)


def _in_browser(port: int, *, browser: bool) -> None:
    """The vault stays in this process, so no keeper can outlive it."""
    from compartment import KdfProfile
    from compartment_dashboard.sample import furnish
    from compartment_dashboard.server import serve, until_stopped

    with until_stopped(), tempfile.TemporaryDirectory() as folder:
        path, passphrase = Path(folder, "demo.vault"), secrets.token_urlsafe()
        # Each invented agent opens the vault, and 256 random bits need no stretching.
        with Vault.create(path, passphrase, kdf=KdfProfile.INSECURE) as vault:
            furnish(path, passphrase)
            serve(lambda _background: vault, port=port, browser=browser)


def _in_terminal() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "demo.vault")
        with Vault.create(path, secrets.token_urlsafe(), agent="demo") as vault:
            _store(vault)
            _search(vault)
        leaked = sum(text.encode() in path.read_bytes() for _, text, _ in _MEMORIES)
        _heading(f"Memories that can be read in the file without its passphrase: {leaked}")


def _store(vault: Vault) -> None:
    today = datetime.now().astimezone().date()
    vault.store_many(
        {"text": text, "source": source, "discovered": today - timedelta(days=age)}
        for age, text, source in _MEMORIES
    )
    click.echo(f"A new encrypted vault holds {len(_MEMORIES)} facts.")
    _heading("A new opinion replaces the old one")
    for opinion in ("Prefers tabs over spaces.", "Prefers spaces over tabs."):
        click.echo("\n".join(stored_lines(vault.store(opinion, kind="opinion"))))


def _search(vault: Vault) -> None:
    for point, question in _QUESTIONS:
        _heading(point)
        click.echo(dim(f'$ compartment search "{question}"'))
        lines = hit_lines(vault.search(question, top_k=2))
        click.echo("\n".join(lines) or "Nothing found.")


def _heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)
