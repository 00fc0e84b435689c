"""Show outcomes to a person, and put set-up questions to them."""

from __future__ import annotations

import sys
import textwrap
from pathlib import Path

import click

from compartment.paths import StrPath
from compartment_integrations.hosts.connection import connect, list_hosts
from compartment_integrations.hosts.steps import Outcome, Step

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
    outcomes = []
    for host in waiting:
        if click.confirm(f"Connect {host.title}?", default=True, err=True):
            outcomes.append(connect(host.name, vault_path, ask=ask))
            click.echo(describe(outcomes[-1]), err=True)
    return outcomes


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
    lines = [f"  {status:<10}{step.part:<17}{short(step.path) if step.path else ''}".rstrip()]
    notes = [step.detail] if step.detail else []
    if step.backup:
        notes.append(f"backup: {short(step.backup)}")
    if step.snippet and step.status == "failed":
        notes.append("This is what the file needs:")
    if step.snippet:
        notes.append(step.snippet.rstrip())
    return lines + [textwrap.indent(note, " " * 12) for note in notes]
