"""Commands that read memories."""

from __future__ import annotations

from typing import Any

import click

from compartment.cli.context import Context, pass_context
from compartment.cli.options import (
    filter_options,
    limit_option,
    namespace_option,
    paging_options,
    project_option,
)
from compartment.cli.output import json_option, report, report_page
from compartment.cli.showing import hit_lines, memory_card, memory_lines


@click.command()
@click.argument("query", nargs=-1)
@limit_option(8, name="top_k")
@click.option("--min-relevance", type=float, help="From 0, which leaves nothing out, to 1.")
@filter_options
@project_option("Favour this project's memories.")
@click.option("--history", is_flag=True, help="Take in replaced memories.")
@click.option("--as-of", metavar="WHEN", help="Search what was true on this day.")
@click.option("--thorough", is_flag=True, help="Take a moment longer, for a better order.")
@click.option("--why", is_flag=True, help="Show why each hit matched.")
@json_option
@pass_context
def search(context: Context, /, query: tuple[str, ...], why: bool, **options: Any) -> None:
    """Find memories by meaning and by wording."""
    hits = context.open().search(" ".join(query), **options)
    report(hits, list(hit_lines(hits, explain=why)) or "Nothing found.")


@click.command()
@click.argument("id")
@json_option
@pass_context
def get(context: Context, id: str) -> None:
    """Show one memory in full."""
    memory = context.open().get(id)
    report(memory, memory_card(memory))


@click.command("list")
@filter_options
@project_option("Only those of this project.")
@click.option("--bin", "state", flag_value="bin", help="List the forgotten and the expired.")
@click.option("--superseded", "state", flag_value="superseded", help="List the replaced.")
@click.option("--expiring", is_flag=True, help="List those with an expiry, soonest first.")
@click.option("--stale", is_flag=True, help="List those whose sources have changed.")
@paging_options
@json_option
@pass_context
def list_memories(context: Context, /, state: Any, expiring: bool, **options: Any) -> None:
    """List memories, newest first."""
    page = context.open().list(state=state or "live", order="expiring" if expiring else "newest", **options)
    report_page("memories", page, memory_lines(page))


@click.command()
@limit_option(10)
@namespace_option
@json_option
@pass_context
def recent(context: Context, limit: int, namespace: str | None) -> None:
    """Show what was stored last."""
    memories = context.open().recent(limit, namespace=namespace)
    report(memories, memory_lines(memories) or "No memories.")


@click.command()
@click.argument("id")
@json_option
@pass_context
def history(context: Context, id: str) -> None:
    """Show what a memory replaced and what replaced it."""
    memories = context.open().history(id)
    report(memories, memory_lines(memories))
