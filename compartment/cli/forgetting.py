"""Commands for the bin."""

from __future__ import annotations

from typing import Any

import click

from compartment.cli.context import Context, pass_context
from compartment.cli.options import filter_options
from compartment.cli.output import counted, dim, dry_run_option, json_option, report
from compartment.cli.showing import memory_line


@click.command()
@click.argument("id", required=False)
@filter_options
@click.option("--project", help="Only those of this project.")
@click.option("--shred", is_flag=True, help="Erase now and for good, not after 30 days in the bin.")
@dry_run_option
@json_option
@pass_context
def forget(context: Context, /, id: str | None, shred: bool, dry_run: bool, **filters: Any) -> None:
    """Forget one memory, or all that meet a filter."""
    if bool(id) == any(filters.values()):
        raise click.UsageError("Give either an id or a filter such as --namespace.")
    vault = context.open()
    verb = ("Would shred" if shred else "Would forget") if dry_run else ("Shredded" if shred else "Forgot")
    if not id:
        count = vault.forget_many(shred=shred, dry_run=dry_run, **filters)
        report({"count": count, "dry_run": dry_run}, f"{verb} {counted(count, 'memory', 'memories')}.")
        return
    memory = vault.get(id) if dry_run else vault.forget(id, shred=shred)
    if shred and not dry_run:
        report({"id": memory.id, "shredded": True}, f"Shredded {memory.id[:8]}.")
        return
    hint = [] if dry_run else [dim(f"For 30 days, `compartment restore {memory.id[:8]}` brings it back.")]
    report(memory, [f"{verb}: {memory_line(memory)}", *hint])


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
