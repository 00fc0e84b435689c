"""Commands that store, find, correct and forget memories."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from compartment.cli.context import Context, pass_context, text_argument
from compartment.cli.options import (
    KINDS,
    filter_options,
    limit_option,
    namespace_option,
    namespace_with,
    paging_options,
    project_option,
    tags_option,
)
from compartment.cli.output import (
    counted,
    dim,
    dry_run_option,
    hit_lines,
    json_option,
    memory_card,
    memory_line,
    memory_lines,
    next_steps,
    report,
    report_page,
    stored_lines,
)
from compartment.errors import NotFound, NotOneClaim
from compartment.records import Memory
from compartment.text.language import is_english
from compartment.vault import Vault

_EXPIRES_HELP = "A date, or a duration such as 30min, 24h, 14d, 2w, 3mo or 1y."

depends_on_option = click.option(
    "-d",
    "--depends-on",
    metavar="PATH",
    multiple=True,
    help="A file, a quoted pattern or an artifact whose change makes this stale. Repeatable.",
)

T = TypeVar("T")

_MOST_SHOWN = 20


def _json_object(_ctx: click.Context, _option: click.Parameter, text: str | None) -> Any:
    try:
        return text and json.loads(text)
    except (ValueError, RecursionError):
        raise click.BadParameter('give a JSON object, such as {"ticket": 417}.') from None


metadata_filter = click.option(
    "--metadata", metavar="JSON", callback=_json_object, help="Only those with these fields."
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
@click.option("--key", help="Name one slot: this replaces what the key held.")
@click.option("--metadata", metavar="JSON", callback=_json_object, help="An object to keep with it.")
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
    if not is_english(text) and (advice := vault._model_advice("store")):
        click.echo(advice, err=True)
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
@click.option("--metadata", metavar="JSON", callback=_json_object, help="An object, in place of the old one.")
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


@click.command()
@click.argument("id")
@json_option
@pass_context
def pin(context: Context, id: str) -> None:
    """Have a memory open every brief."""
    memory = context.open().edit(id, pinned=True)
    report(memory, f"Pinned: {memory_line(memory)}")


@click.command()
@click.argument("id")
@json_option
@pass_context
def unpin(context: Context, id: str) -> None:
    """Undo `pin`."""
    memory = context.open().edit(id, pinned=False)
    report(memory, f"Unpinned: {memory_line(memory)}")


@click.command()
@click.argument("query", nargs=-1)
@limit_option(8, name="top_k")
@click.option("--min-relevance", type=float, help="From 0, which leaves nothing out, to 1.")
@filter_options
@project_option("Favour this project's memories.")
@metadata_filter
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
    vault = context.open()
    memory = vault.get(id)
    report(memory, memory_card(memory, vault.briefing.told(memory.id, limit=3)))


@click.command("list")
@filter_options
@project_option("Only those of this project.")
@click.option("--entity", metavar="NAME", help="Only those that speak of this.")
@click.option("--key", help="Only what this key holds.")
@metadata_filter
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


@click.command()
@click.argument("ids", nargs=-1)
@filter_options
@project_option("Only those of this project.")
@click.option("--shred", is_flag=True, help="Erase now and for good, not after 30 days in the bin.")
@click.option("-y", "--yes", is_flag=True, help="At a terminal, do not ask before shredding by a filter.")
@dry_run_option
@json_option
@pass_context
def forget(
    context: Context, /, ids: tuple[str, ...], shred: bool, yes: bool, dry_run: bool, **filters: Any
) -> None:
    """Forget memories by their ids, or all that meet a filter."""
    if bool(ids) == any(filters.values()):
        raise click.UsageError("Give either ids or a filter such as --namespace.")
    vault = context.open()
    verb = ("Would shred" if shred else "Would forget") if dry_run else ("Shredded" if shred else "Forgot")
    if len(ids) != 1:
        memories = vault.would_forget(ids, shred=shred, **filters)
        if memories and not dry_run:
            if shred and not (yes or ids) and sys.stdin.isatty():
                _confirm_shredding(memories)
            # By their ids, so that nothing goes which was stored after they were shown.
            vault.forget_many([memory.id for memory in memories], shred=shred)
        _report_many(memories, verb, shred, dry_run)
    elif shred and not dry_run:
        _shred(vault, ids[0])
    elif dry_run:
        memory = vault.would_forget(ids, shred=True)[0] if shred else vault.get(ids[0])
        report(memory, f"{verb}: {memory_line(memory)}")
    else:
        memory = vault.forget(ids[0])
        hint = dim(f"For 30 days, `compartment restore {memory.id[:8]}` brings it back.")
        report(memory, [f"{verb}: {memory_line(memory)}", hint])


def _report_many(memories: list[Memory], verb: str, shred: bool, dry_run: bool) -> None:
    result: dict[str, Any] = {"count": len(memories), "dry_run": dry_run, "ids": [it.id for it in memories]}
    lines = [f"{verb} {counted(len(memories), 'memory', 'memories')}."]
    # What was shredded is not written to a terminal's history.
    if dry_run or not shred:
        result["memories"] = memories
        lines += _listed(memories, len(memories) if dry_run else _MOST_SHOWN)
    if memories and not (dry_run or shred):
        lines.append(dim(f"For 30 days, `compartment restore --together {memories[0].id[:8]}` undoes this."))
    report(result, lines)


def _listed(memories: list[Memory], most: int) -> list[str]:
    more = [f"  and {len(memories) - most:,} more"] if len(memories) > most else []
    return [*(f"  {line}" for line in memory_lines(memories[:most])), *more]


def _confirm_shredding(memories: list[Memory]) -> None:
    click.echo("\n".join(_listed(memories, _MOST_SHOWN)), err=True)
    click.confirm(f"Erase {counted(len(memories), 'memory', 'memories')} for good?", abort=True, err=True)


def _shred(vault: Vault, id: str) -> None:
    """What a memory replaced, or was split from, may hold the same secret: say that it is still there."""
    before = _found(vault.history, id) or []
    memory = vault.forget(id, shred=True)
    kept = [still for other in before if (still := _found(vault.get, other.id))]
    lines = [f"Shredded {memory.id[:8]}."]
    if kept:
        lines += ["These, from its history, are still in the vault:", *(f"  {memory_line(m)}" for m in kept)]
    report({"id": memory.id, "shredded": True, "history_kept": [other.id for other in kept]}, lines)


def _found(read: Callable[[str], T], id: str) -> T | None:
    try:
        return read(id)
    except NotFound:
        return None


@click.command()
@click.argument("id", required=False)
@click.option("--together", is_flag=True, help="Also all that was forgotten with it. Without ID, the latest.")
@json_option
@pass_context
def restore(context: Context, id: str | None, together: bool) -> None:
    """Bring back a forgotten, expired or replaced memory."""
    if together:
        memories = context.open().undo_forget(id)
        said = f"Restored {counted(len(memories), 'memory', 'memories')}."
        report(memories, [said, *_listed(memories, _MOST_SHOWN)])
    elif id is None:
        raise click.UsageError("Give an id, or --together to undo the latest `forget`.")
    else:
        memory = context.open().restore(id)
        report(memory, f"Restored: {memory_line(memory)}")


@click.command()
@json_option
@pass_context
def expire(context: Context) -> None:
    """Erase what has waited 30 days in the bin."""
    swept = context.open().expire()
    report(swept, f"Erased {counted(swept.erased, 'memory', 'memories')}; {swept.in_bin:,} in the bin.")
