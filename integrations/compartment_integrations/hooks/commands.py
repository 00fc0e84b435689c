"""The `import-claude` command."""

from __future__ import annotations

import click

from compartment.cli.context import Context, pass_context
from compartment.cli.output import counted, dry_run_option, json_option, report
from compartment.text.display import one_line
from compartment_integrations.hooks.memory_folders import claude_folder


@click.command("import-claude")
@dry_run_option
@json_option
@pass_context
def import_claude(context: Context, dry_run: bool) -> None:
    """Catch up with Claude Code's memory files."""
    from compartment_integrations.hooks.host_memory import import_host

    folder = claude_folder()
    done = import_host(context.open(), "claude", folder, dry_run=dry_run)
    summary = (
        f"{'Would store' if dry_run else 'Stored'} {counted(done.stored, 'memory', 'memories')} "
        f"from {counted(done.files, 'file')}: {done.known:,} known already, {done.superseded:,} superseded"
        + (f", {done.refused:,} refused." if done.refused else ".")
    )
    lines = [summary if done.files else f"There are no memory files to read in {one_line(folder)}."]
    lines += (one_line(f"Skipped {row.file}, line {row.line}: {row.reason}") for row in done.skipped)
    report(done, lines + [f"Passed over: {one_line(problem)}" for problem in done.problems])
