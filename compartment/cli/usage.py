"""The command that reports what agents and tools have cost."""

from __future__ import annotations

import click

from compartment.cli.context import Context, pass_context
from compartment.cli.options import since_option
from compartment.cli.output import counted, dim, json_option, report
from compartment.text.display import one_line
from compartment.usage.records import UsageRow

_HEADINGS = (
    "agent",
    "tool",
    "calls",
    "control",
    "transport",
    "storage",
    "fresh/stale/missing",
    "tokens in/out",
)


@click.command()
@since_option
@json_option
@pass_context
def usage(context: Context, since: str | None) -> None:
    """Show the bytes and the reuse of each agent and tool."""
    found = context.open().usage(since=since)
    lines = (
        _aligned([_HEADINGS, *map(_cells, [*found.rows, found.total])]) if found.rows else ["No usage yet."]
    )
    room = f"{found.artifact_bytes:,} bytes. Each namespace may hold {found.quota_bytes / 2**20:g} MB."
    report(found, [*lines, dim(f"{counted(found.artifacts, 'artifact')} in {room}")])


def _cells(row: UsageRow) -> tuple[str, ...]:
    tokens = ("not measured" if n is None else f"{n:,}" for n in (row.input_tokens, row.output_tokens))
    return (
        one_line(row.agent, 40),
        one_line(row.tool, 40),
        *(f"{n:,}" for n in (row.calls, row.control_bytes, row.transport_bytes, row.storage_bytes)),
        f"{row.fresh:,}/{row.stale:,}/{row.missing:,}" if row.fresh or row.stale or row.missing else "",
        "not measured" if row.input_tokens is None and row.output_tokens is None else "/".join(tokens),
    )


def _aligned(rows: list[tuple[str, ...]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    heading, *lines = (
        "  ".join(cell.ljust(widths[at]) if at < 2 else cell.rjust(widths[at]) for at, cell in enumerate(row))
        for row in rows
    )
    return [dim(heading), *lines]
