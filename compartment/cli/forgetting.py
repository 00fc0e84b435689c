"""Commands for the bin."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from compartment.cli.context import Context, pass_context
from compartment.cli.options import filter_options, project_option
from compartment.cli.output import counted, dim, dry_run_option, json_option, report
from compartment.cli.showing import memory_line, memory_lines
from compartment.errors import NotFound
from compartment.records import Memory
from compartment.vault import Vault

T = TypeVar("T")

_MOST_SHOWN = 20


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
