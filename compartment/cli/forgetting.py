"""Commands for the bin."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from compartment.cli.context import Context, pass_context
from compartment.cli.options import filter_options, project_option
from compartment.cli.output import counted, dim, dry_run_option, json_option, report
from compartment.cli.showing import memory_line
from compartment.errors import NotFound
from compartment.records import Memory
from compartment.vault import Vault

T = TypeVar("T")


@click.command()
@click.argument("id", required=False)
@filter_options
@project_option("Only those of this project.")
@click.option("--shred", is_flag=True, help="Erase now and for good, not after 30 days in the bin.")
@click.option("-y", "--yes", is_flag=True, help="At a terminal, do not ask before shredding by a filter.")
@dry_run_option
@json_option
@pass_context
def forget(
    context: Context, /, id: str | None, shred: bool, yes: bool, dry_run: bool, **filters: Any
) -> None:
    """Forget one memory, or all that meet a filter."""
    if bool(id) == any(filters.values()):
        raise click.UsageError("Give either an id or a filter such as --namespace.")
    vault = context.open()
    verb = ("Would shred" if shred else "Would forget") if dry_run else ("Shredded" if shred else "Forgot")
    if not id:
        if shred and not (dry_run or yes) and sys.stdin.isatty():
            _confirm_shredding(vault.forget_many(shred=True, dry_run=True, **filters))
        count = vault.forget_many(shred=shred, dry_run=dry_run, **filters)
        report({"count": count, "dry_run": dry_run}, f"{verb} {counted(count, 'memory', 'memories')}.")
        return
    if shred and not dry_run:
        _shred(vault, id)
        return
    memory = _preview(vault, id, shred) if dry_run else vault.forget(id)
    hint = [] if dry_run else [dim(f"For 30 days, `compartment restore {memory.id[:8]}` brings it back.")]
    report(memory, [f"{verb}: {memory_line(memory)}", *hint])


def _preview(vault: Vault, id: str, shred: bool) -> Memory:
    """A shred reaches into the bin, which `get` does not."""
    if shred and not _found(vault.get, id):
        binned = [memory for memory in vault.list(state="bin") if memory.id.startswith(id.lower())]
        if len(binned) == 1:
            return binned[0]
    return vault.get(id)


def _confirm_shredding(count: int) -> None:
    if count:
        click.confirm(f"Erase {counted(count, 'memory', 'memories')} for good?", abort=True, err=True)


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
@click.argument("id")
@json_option
@pass_context
def restore(context: Context, id: str) -> None:
    """Bring back a forgotten, expired or replaced memory."""
    memory = context.open().restore(id)
    report(memory, f"Restored: {memory_line(memory)}")


@click.command()
@json_option
@pass_context
def expire(context: Context) -> None:
    """Erase what has waited 30 days in the bin."""
    swept = context.open().expire()
    report(swept, f"Erased {counted(swept.erased, 'memory', 'memories')}; {swept.in_bin:,} in the bin.")
