"""`compartment handoff`."""

from __future__ import annotations

from typing import Any

import click

from compartment.cli.context import Context, pass_context
from compartment.cli.options import namespace_option, paging_options, project_option
from compartment.cli.output import dim, dry_run_option, json_option, report, report_page, table
from compartment.handoffs.records import Handoff, notes_on, particulars
from compartment.text.display import one_line

_STATES = click.Choice(["unfinished", "open", "claimed", "closed", "cancelled", "all"])

_as_agent = click.option("--agent", default="cli", show_default=True, help="Who is doing this.")
_receiver = click.option("--to", metavar="AGENT", help="Who is asked. Without it, anyone may claim it.")
_due = click.option("--due", metavar="WHEN", help="A date, an instant, or a duration such as 3d.")
_after = click.option(
    "--after", metavar="ID", multiple=True, help="A handoff to be closed first. Repeatable."
)
_details = click.option("--details", help="What is wanted, at more length.")
_note = click.option("--note", help="A word on the outcome.")


@click.group()
def handoff() -> None:
    """Pass work between agents, and hold them to it."""


@handoff.command("open")
@click.argument("title")
@_receiver
@_due
@click.option(
    "--input", "inputs", multiple=True, help="A file, artifact or memory to start from. Repeatable."
)
@_after
@_details
@project_option("The project that it belongs to.")
@namespace_option
@_as_agent
@json_option
@pass_context
def open_handoff(context: Context, /, agent: str, **terms: Any) -> None:
    """Ask for a piece of work."""
    _show(context.open(agent).handoffs.open(**terms))


@handoff.command()
@click.argument("id")
@click.argument("title", required=False)
@_receiver
@_due
@_after
@_details
@json_option
@pass_context
def edit(context: Context, /, after: tuple[str, ...], **terms: Any) -> None:
    """Change the terms. An empty value takes one away."""
    _show(context.open().handoffs.edit(after=[id for id in after if id] if after else None, **terms))


@handoff.command()
@click.argument("id")
@_as_agent
@json_option
@pass_context
def claim(context: Context, id: str, agent: str) -> None:
    """Take the work on."""
    _show(context.open(agent).handoffs.claim(id))


@handoff.command()
@click.argument("id")
@click.option(
    "--evidence", "-e", multiple=True, help="A file, pattern, commit, memory or artifact. Repeatable."
)
@_note
@_as_agent
@json_option
@pass_context
def close(context: Context, id: str, evidence: tuple[str, ...], note: str | None, agent: str) -> None:
    """Finish the work, with evidence."""
    _show(context.open(agent).handoffs.close(id, evidence=evidence, note=note))


@handoff.command()
@click.argument("id")
@_note
@json_option
@pass_context
def cancel(context: Context, id: str, note: str | None) -> None:
    """Withdraw work that is no longer wanted."""
    _show(context.open().handoffs.cancel(id, note=note))


def _by_id(name: str, method: str, help: str) -> None:
    @handoff.command(name, help=help)
    @click.argument("id")
    @json_option
    @pass_context
    def command(context: Context, id: str) -> None:
        _show(getattr(context.open().handoffs, method)(id))


_by_id("show", "get", "Show one handoff in full.")
_by_id("release", "release", "Give up a claim, or free an abandoned one.")
_by_id("reopen", "reopen", "Undo a closure or a cancellation.")


@handoff.command("list")
@click.option("--state", type=_STATES, default="unfinished", show_default=True, help="Which to list.")
@click.option("--agent", help="Only this agent's, and those for anyone.")
@namespace_option
@paging_options
@json_option
@pass_context
def list_handoffs(context: Context, /, state: Any, **options: Any) -> None:
    """List handoffs, the most urgent first."""
    found = context.open().handoffs.list(state=None if state == "all" else state, **options)
    report_page("handoffs", found, map(_line, found))


@handoff.command()
@namespace_option
@json_option
@pass_context
def audit(context: Context, namespace: str | None) -> None:
    """Find overdue work and closures that do not hold."""
    findings = context.open().handoffs.audit(namespace=namespace)
    lines = [
        f"{click.style(found.handoff_id[:8], fg='cyan')}  {one_line(found.title)}: "
        + click.style(one_line(found.detail), fg="yellow")
        for found in findings
    ]
    report(findings, lines or "Nothing is overdue, and every closure holds.")


@handoff.command()
@click.argument("folder", type=click.Path())
@namespace_option
@dry_run_option
@json_option
@pass_context
def scan(context: Context, folder: str, namespace: str | None, dry_run: bool) -> None:
    """Derive handoffs from a folder of Markdown files."""
    scanned = context.open().handoffs.scan(folder, namespace=namespace, dry_run=dry_run)
    counts = f"{scanned.added:,} new, {scanned.updated:,} changed, {scanned.unchanged:,} as before."
    skipped = [f"Skipped {one_line(reason)}" for reason in scanned.skipped]
    report(scanned, [*skipped, f"{'Dry run: ' if dry_run else ''}{counts}"])


def _line(item: Handoff) -> str:
    notes = one_line(", ".join(notes_on(item)))
    return f"{click.style(item.id[:8], fg='cyan')}  {one_line(item.title)}  {dim(f'({notes})')}"


def _show(item: Handoff) -> None:
    report(item, [_line(item), *table((f"  {name}", one_line(value)) for name, value in particulars(item))])
