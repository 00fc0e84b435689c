"""The `conversations` commands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import click

from compartment.caller import DEFAULT_NAMESPACE
from compartment.cli.commands import OpenGroup
from compartment.cli.context import Context, pass_context
from compartment.cli.options import (
    limit_option,
    namespace_option,
    origin_options,
    paging_options,
    project_option,
)
from compartment.cli.output import counted, dim, dry_run_option, json_option, local_time, report, report_page
from compartment.conversations.records import Conversation, Turn, TurnHit, printable_lines
from compartment.text.display import one_line

_GLIMPSE_CHARS = 160


@click.group(cls=OpenGroup)
def conversations() -> None:
    """Search, read, import and forget past conversations."""


@conversations.command("list")
@origin_options
@project_option("Only those of this project.")
@paging_options
@json_option
@pass_context
def list_conversations(context: Context, /, **options: Any) -> None:
    """List conversations, the latest first."""
    page = context.open().conversations.list(**options)
    report_page("conversations", page, map(_conversation_line, page))


@conversations.command()
@click.argument("query", nargs=-1)
@limit_option(8, name="top_k")
@click.option("--min-relevance", type=float, help="From 0, which leaves nothing out, to 1.")
@click.option("--thorough", is_flag=True, help="Take a moment longer, for a better order.")
@click.option("--conversation", metavar="ID", help="Only turns of this conversation.")
@click.option("--speaker", help="Only turns of this speaker.")
@origin_options
@project_option("Favour this project's conversations.")
@json_option
@pass_context
def search(context: Context, /, query: tuple[str, ...], **options: Any) -> None:
    """Find what was said, by meaning and by wording."""
    hits = context.open().conversations.search(" ".join(query), **options)
    report(hits, [line for hit in hits for line in _hit_lines(hit)][:-1] or "Nothing found.")


@conversations.command()
@click.argument("id")
@click.option("--around", metavar="TURN", help="Show the page with this turn in its middle.")
@paging_options
@namespace_option
@json_option
@pass_context
def show(context: Context, /, id: str, **options: Any) -> None:
    """Read a conversation, a page at a time."""
    page = context.open().conversations.read(id, **options)
    report_page("turns", page, (line for turn in page for line in _turn_lines(turn)))


@conversations.command()
@click.argument("id")
@namespace_option
@dry_run_option
@json_option
@pass_context
def forget(context: Context, id: str, namespace: str | None, dry_run: bool) -> None:
    """Erase a conversation, now and for good."""
    kept = context.open().conversations
    turns = (
        kept.read(id, namespace=namespace, limit=1).total if dry_run else kept.forget(id, namespace=namespace)
    )
    report(
        {"conversation": id, "turns": turns, "dry_run": dry_run},
        f"{'Would erase' if dry_run else 'Erased'} {counted(turns, 'turn')} of {one_line(id)}.",
    )


def _details(turn: Turn, *notes: str | None) -> str:
    namespace = None if turn.namespace == DEFAULT_NAMESPACE else turn.namespace
    return dim(f"({one_line(', '.join(filter(None, [*notes, turn.agent, turn.project, namespace])))})")


def _conversation_line(conversation: Conversation) -> str:
    last = conversation.last_turn
    return (
        f"{click.style(one_line(conversation.id), fg='cyan')}  "
        f"{one_line(conversation.title or last.text, _GLIMPSE_CHARS)}  "
        + _details(last, local_time(conversation.ended), counted(conversation.turns, "turn"))
    )


def _hit_lines(hit: TurnHit) -> Iterator[str]:
    turn = hit.turn
    details = _details(turn, f"turn {turn.id}", local_time(turn.at), None if hit.strong else "weak match")
    yield f"{click.style(one_line(turn.conversation), fg='cyan')}  {details}"
    for said in hit.context:
        if said == turn:
            yield f"> {one_line(f'{turn.speaker}: {hit.passage}')}"
        else:
            yield dim(f"  {one_line(f'{said.speaker}: {said.text}', _GLIMPSE_CHARS)}")
    yield ""


def _turn_lines(turn: Turn) -> Iterator[str]:
    details = dim(f"(turn {one_line(turn.id)}, {local_time(turn.at)})")
    yield f"{click.style(one_line(turn.speaker), fg='cyan')}  {details}"
    yield from (f"  {line}" for line in printable_lines(turn.text))
    yield ""
