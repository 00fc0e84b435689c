"""Commands that store and correct memories."""

from __future__ import annotations

from typing import Any

import click

from compartment.cli.context import Context, pass_context
from compartment.cli.options import (
    KINDS,
    namespace_with,
    project_option,
    tags_option,
)
from compartment.cli.output import dim, json_option, report
from compartment.cli.showing import memory_line, next_steps, stored_lines
from compartment.cli.stdin import text_argument
from compartment.errors import NotOneClaim

_EXPIRES_HELP = "A date, or a duration such as 30min, 24h, 14d, 2w, 3mo or 1y."

depends_on_option = click.option(
    "-d",
    "--depends-on",
    metavar="PATH",
    multiple=True,
    help="A file, a quoted pattern or an artifact whose change makes this stale. Repeatable.",
)


@click.command()
@click.argument("text")
@click.option("-s", "--source", help="Where this was learned.")
@click.option(
    "--kind", type=KINDS, default="fact", show_default=True, help="An opinion is a preference or a view."
)
@tags_option("A tag.")
@namespace_with("The namespace to store it in.  [default: main]")
@project_option("The project that it belongs to.")
@click.option("--importance", type=float, help="From 0 to 1.  [default: by what it says]")
@click.option("--discovered", metavar="DATE", help="The day it was learned.  [default: today]")
@click.option("-e", "--expires", metavar="WHEN", help=_EXPIRES_HELP)
@click.option("--supersedes", metavar="ID", multiple=True, help="A memory that this replaces. Repeatable.")
@depends_on_option
@click.option("--keep-both", is_flag=True, help="Replace nothing, whatever this seems to outdate.")
@click.option("--quarantined", is_flag=True, help="It comes from an untrusted source.")
@click.option("--agent", default="cli", show_default=True, help="Who is storing it.")
@click.option("--split", is_flag=True, help="Store a long text or a list as several memories.")
@json_option
@pass_context
def store(
    context: Context,
    /,
    text: str,
    supersedes: tuple[str, ...],
    keep_both: bool,
    agent: str,
    split: bool,
    **fields: Any,
) -> None:
    """Remember one claim. For TEXT, `-` reads standard input."""
    if supersedes and keep_both:
        raise click.UsageError("Give --supersedes or --keep-both, not both.")
    text = text_argument(text)
    vault = context.open(agent)
    replaced = supersedes or (() if keep_both else None)
    try:
        results = vault.store_many([{"text": text, "supersedes": replaced, **fields}], split=split)
    except NotOneClaim as refusal:
        if refusal.fit:
            refusal.remedy = "Store these one by one, or pass --split:"
        else:
            refusal.remedy += " Or pass --split, which keeps whole what cannot be cut."
        raise
    lines = [line for stored in results for line in stored_lines(stored)]
    lines += map(dim, next_steps(results))
    report(results if split else results[0], lines)


@click.command()
@click.argument("id")
@click.argument("text", required=False)
@click.option("-s", "--source", help="Where it was learned; empty to remove.")
@click.option("--kind", type=KINDS, help="Make it a fact or an opinion.")
@tags_option("The tags, in place of the old ones; empty for none.")
@project_option("Its project; empty to remove.")
@click.option("--importance", type=float, help="From 0 to 1.")
@click.option("-e", "--expires", metavar="WHEN", help=f"{_EXPIRES_HELP} Or `never`.")
@click.option("--quarantined/--trusted", default=None, help="Whether its source is untrusted.")
@depends_on_option
@json_option
@pass_context
def edit(
    context: Context,
    /,
    id: str,
    text: str | None,
    tags: list[str],
    depends_on: tuple[str, ...],
    **fields: Any,
) -> None:
    """Correct a memory. An earlier wording stays in its history."""
    sources = [source for source in depends_on if source] if depends_on else None
    memory = context.open().edit(
        id, text and text_argument(text), tags=tags or None, depends_on=sources, **fields
    )
    report(memory, f"Edited: {memory_line(memory)}")
