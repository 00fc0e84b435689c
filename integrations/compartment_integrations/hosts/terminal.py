"""Show outcomes to a person, and put set-up questions to them."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path

import click

import compartment
from compartment.errors import VaultError
from compartment.paths import StrPath
from compartment.text.display import one_line
from compartment_integrations.hosts.connection import connect, list_hosts
from compartment_integrations.hosts.steps import Outcome, Step
from compartment_integrations.hosts.table import host_named

_WOULD_BE = {"written": "to write", "removed": "to remove", "imported": "to import"}


def offer_to_connect(vault_path: StrPath | None = None) -> list[Outcome]:
    """List the hosts that are found but not connected and, given a terminal, ask about each."""
    waiting = [host for host in list_hosts() if host.found and not host.connected]
    if not waiting:
        return []
    click.echo(f"Found {', '.join(host.title for host in waiting)}.", err=True)
    if not has_terminal():
        click.echo("To connect them, run `compartment integrate --all`.", err=True)
        return []
    click.echo("What a connected agent recalls goes to its transcripts and its model provider.", err=True)
    chosen = [
        host.name for host in waiting if click.confirm(f"Connect {host.title}?", default=True, err=True)
    ]
    capture = offer_capture(chosen)
    outcomes = [connect(name, vault_path, capture_conversations=capture, ask=ask) for name in chosen]
    for line in [*map(describe, outcomes), *next_steps(outcomes, vault_path)]:
        click.echo(line, err=True)
    return outcomes


def offer_capture(names: Sequence[str]) -> bool | None:
    """Ask once for all the hosts that can capture conversations. A no leaves the setting as it is."""
    titles = [host.title for host in map(host_named, names) if host.can_capture]
    question = f"Also keep your conversations with {' and '.join(titles)} in the vault, to search later?"
    return True if titles and ask(question) else None


def next_steps(outcomes: Sequence[Outcome], vault_path: StrPath | None) -> list[str]:
    changed = [outcome.title for outcome in outcomes if outcome.changed]
    lines = [f"Restart {', '.join(changed)} to take up the change."] if changed else []
    try:
        compartment.connect(vault_path).close()
    except VaultError as error:
        lines.append(str(error))
    return lines


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: str) -> bool:
    return has_terminal() and click.confirm(question, default=False, err=True)


def describe(outcome: Outcome, *, dry_run: bool = False) -> str:
    lines = [line for step in outcome.steps for line in _describe_step(step, dry_run=dry_run)]
    return "\n".join([outcome.title, *(lines or ["  nothing to remove"])])


def short(path: Path) -> str:
    return str(Path("~", path.relative_to(Path.home())) if path.is_relative_to(Path.home()) else path)


def _describe_step(step: Step, *, dry_run: bool) -> list[str]:
    status = _WOULD_BE.get(step.status, step.status) if dry_run else step.status
    place, detail = (short(step.path), one_line(step.detail)) if step.path else (one_line(step.detail), "")
    lines = [f"  {status:<10}{step.part:<17}{place}"]
    notes = [detail] if detail else []
    if step.backup:
        notes.append(f"backup: {short(step.backup)}")
    if step.snippet and step.status == "failed":
        notes.append("This is what the file needs:")
    if step.snippet:
        notes.append(step.snippet.rstrip())
    return lines + [textwrap.indent(note, " " * 12) for note in notes]
