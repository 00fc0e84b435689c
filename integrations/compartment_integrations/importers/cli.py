"""`compartment import` and `compartment conversations import`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from compartment.cli.context import Context, pass_context
from compartment.cli.options import namespace_with, project_option
from compartment.cli.output import counted, dry_run_option, json_option, progress_line, report
from compartment.cli.safekeeping import counted_records
from compartment.text.display import one_line

if TYPE_CHECKING:
    from compartment_integrations.importers.fields import DateOrder
    from compartment_integrations.importers.records import ImportReport

_FILES_NAMED = 10

_path_argument = click.argument("path", type=click.Path(allow_dash=True))
_namespace_option = namespace_with("Put everything into this namespace.")
_project_option = project_option("Label everything with this project.")
_encoding_option = click.option("--encoding", help="If the file is not UTF-8: utf-16, cp1252, gb18030, …")


@click.command("import")
@_path_argument
@_namespace_option
@_project_option
@_encoding_option
@click.option("--dates", type=click.Choice(["day-first", "month-first"]), help="How to read 03/04/2031.")
@dry_run_option
@json_option
@pass_context
def import_memories(
    context: Context,
    path: str,
    namespace: str | None,
    project: str | None,
    encoding: str | None,
    dates: DateOrder | None,
    dry_run: bool,
) -> None:
    """Bring in memories from a file or a folder.

    PATH may be a zip, or - for standard input. Running it again adds nothing. The format is told by its
    shape:

    \b
      Compartment's own export       mem0 and OpenMemory
      PyPI's `compartment` 4.x       the reference MCP memory server
      Markdown and basic-memory      Claude, Claude Code, Hermes and OpenClaw memory
      one claim a line               CSV, TSV or JSON with a `text` column
    """
    from compartment_integrations.importers.imports import import_file

    vault = context.open()
    with progress_line("Importing") as progress:
        result = import_file(
            vault,
            sys.stdin.buffer if path == "-" else path,
            namespace=namespace,
            project=project,
            encoding=encoding,
            dates=dates,
            passphrase=lambda: context.open_with_passphrase()[1],
            dry_run=dry_run,
            progress=progress,
        )
    report(result, map(one_line, _lines(result)))


@click.command("import")
@_path_argument
@_namespace_option
@_project_option
@_encoding_option
@dry_run_option
@json_option
@pass_context
def import_chats(
    context: Context,
    path: str,
    namespace: str | None,
    project: str | None,
    encoding: str | None,
    dry_run: bool,
) -> None:
    """Bring in past conversations.

    PATH is ChatGPT's or Claude's data export, a transcript of Claude Code, Codex or Copilot CLI, or a
    folder such as ~/.claude/projects or ~/.codex/sessions. Secrets are masked, and running it again adds
    nothing.
    """
    from compartment_integrations.importers.imports import import_conversations

    vault, file = context.open(), sys.stdin.buffer if path == "-" else path
    with progress_line("Importing") as progress:
        result = import_conversations(
            vault,
            file,
            namespace=namespace,
            project=project,
            encoding=encoding,
            dry_run=dry_run,
            progress=progress,
        )
    report(result, map(one_line, _lines(result)))


def _lines(result: ImportReport) -> Iterator[str]:
    for row in result.skipped:
        yield f"Skipped {row.file}, line {row.line}: {row.reason}"
    if result.left_out:
        yield f"Left out: {', '.join(f'{what} ({count:,})' for what, count in result.left_out.items())}."
    if result.unread:
        more = len(result.unread) - _FILES_NAMED
        rest = f" and {more:,} more, which --json names" if more > 0 else ""
        yield f"Not read: {', '.join(result.unread[:_FILES_NAMED])}{rest}."
    yield from (f"Note: {notice}" for notice in result.notices)
    origin = f" ({', '.join(result.formats)})" if result.formats else ""
    summary = [
        f"{'Would add' if result.dry_run else 'Added'} {counted_records(result.added)}{origin}.",
        f"{result.expired:,} of them had expired, which puts them in the bin." if result.expired else "",
        f"{result.updated:,} brought up to date." if result.updated else "",
        f"{counted(result.retired, 'fragment')} of an earlier import replaced." if result.retired else "",
        f"{result.known:,} already known." if result.known else "",
        f"{counted(len(result.skipped), 'row')} skipped." if result.skipped else "",
    ]
    yield " ".join(filter(None, summary))
