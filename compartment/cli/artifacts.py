"""Commands for artifacts, and for what agents and tools have cost."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from compartment.artifacts.queries import compact
from compartment.cli.context import Context, pass_context
from compartment.cli.memories import depends_on_option
from compartment.cli.options import (
    Command,
    limit_option,
    namespace_option,
    paging_options,
    since_option,
)
from compartment.cli.output import counted, dim, json_option, local_time, report, report_page, table
from compartment.errors import InvalidInput
from compartment.text.display import UNPRINTABLE, one_line, stale_note
from compartment.usage.records import UsageRow

if TYPE_CHECKING:
    from compartment.artifacts.records import Artifact, Excerpt

_TEXT_CHARS = 300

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


def artifact_text(artifact: Artifact) -> str:
    title = " ".join(filter(None, [artifact.name, compact(artifact.params) if artifact.params else None]))
    about = ": ".join(one_line(part, _TEXT_CHARS) for part in (title, artifact.summary) if part)
    details = [
        artifact.kind,
        artifact.shape,
        f"{artifact.size:,} bytes",
        artifact.namespace if artifact.namespace != "main" else None,
        artifact.expires and f"until {local_time(artifact.expires)}",
        stale_note(artifact.stale, _TEXT_CHARS),
    ]
    return f"{about} ({'; '.join(one_line(part, _TEXT_CHARS) for part in details if part)})".lstrip()


def excerpt_lines(excerpt: Excerpt) -> list[str]:
    """Return an answer with no character that could steer a terminal. Indentation is kept."""
    value = excerpt.value
    if excerpt.kind == "text" and isinstance(value, dict):
        lines = [f"{number}: {line}" for number, line in value.items()]
    elif (
        excerpt.kind != "json"
        and isinstance(value, list)
        and value
        and all(_is_like(row, value[0]) for row in value)
    ):
        lines = [compact(list(value[0])), *(compact(list(row.values())) for row in value)]
    else:
        lines = [compact(value)]
    return [
        UNPRINTABLE.sub(lambda found: "\t" if found[0] == "\t" else f"\\u{ord(found[0]):04x}", line)
        for line in lines
    ]


def excerpt_note(excerpt: Excerpt, offset: str) -> str | None:
    if excerpt.next_offset is not None:
        more = f"Narrow the query, or go on with {offset} {excerpt.next_offset}."
        return f"Cut: {excerpt.shown:,} of {excerpt.total:,}. {more}"
    if excerpt.cut:
        return "Cut: … marks what was shortened. Ask for that part alone, or for more characters."
    return None if excerpt.shown else "Nothing matches."


def vector_or_row(given: Any) -> Any:
    return _json(given, "near") if isinstance(given, str) and given.startswith("[") else given


def _is_like(row: Any, first: Any) -> bool:
    return isinstance(row, dict) and row.keys() == first.keys()


def _json(text: str, what: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise InvalidInput(f"`{what}` is not valid JSON.") from None


def _line(artifact: Artifact) -> str:
    return f"{click.style(artifact.ref, fg='cyan')}  {artifact_text(artifact)}"


_params_option = click.option(
    "--params",
    metavar="JSON",
    callback=lambda _ctx, _option, given: given and _json(given, "--params"),
    help="""The parameters of the result, such as '{"limit": 5}'.""",
)


def _putting_options(command: Command) -> Command:
    options: list[Callable[[Command], Command]] = [
        click.option(
            "--kind",
            type=click.Choice(["text", "json", "table", "graph", "vectors"]),
            help="By default the suffix decides, or else it is text.",
        ),
        _params_option,
        depends_on_option,
        click.option("--summary", help="What it is, for a search."),
        click.option("-e", "--expires", metavar="WHEN", help="A date, or a duration such as 24h or 2w."),
        namespace_option,
        json_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.group()
def artifact() -> None:
    """Share, query and reuse results by reference."""


@artifact.command()
@click.argument("file")
@click.option("--name", help="The name to look it up by.")
@_putting_options
@pass_context
def put(context: Context, /, file: str, **fields: Any) -> None:
    """Keep a file of up to 32 MB. For FILE, `-` reads standard input."""
    from compartment.artifacts.contents import MAX_BYTES

    fields |= {"content": sys.stdin.buffer.read(MAX_BYTES + 1)} if file == "-" else {"path": file}
    stored = context.open().artifacts.put(**fields)
    report(stored, _line(stored))


@artifact.command()
@click.argument("name")
@click.argument("command", nargs=-1, required=True)
@_putting_options
@pass_context
def reuse(context: Context, /, name: str, command: tuple[str, ...], **fields: Any) -> None:
    """Run COMMAND and keep its output, unless a fresh result is there. Put `--` before COMMAND."""
    from compartment.dependencies.records import Value

    artifacts = context.open().artifacts
    fields["depends_on"] = [*fields["depends_on"], Value([fields["kind"], *command])]
    found = artifacts.lookup(name, **{key: fields[key] for key in ("params", "depends_on", "namespace")})
    if found.state == "fresh" and found.ref:
        stored = artifacts.get(found.ref)
    else:
        stored = artifacts.put(_output_of(command), name=name, before=found.inputs, **fields)
    reused = found.state == "fresh"
    report({"reused": reused, "artifact": stored}, f"{'Reused' if reused else 'Computed'}: {_line(stored)}")


def _output_of(command: tuple[str, ...]) -> bytes:
    import subprocess

    from compartment.artifacts.contents import MAX_BYTES
    from compartment.files import file_errors

    with (
        file_errors("run", command[0]),
        subprocess.Popen(command, stdout=subprocess.PIPE) as process,
    ):
        assert process.stdout is not None
        if len(output := process.stdout.read(MAX_BYTES + 1)) > MAX_BYTES:
            process.kill()
        elif status := process.wait():
            raise InvalidInput(f"{command[0]} ended with status {status}, so nothing was stored.")
    return output


@artifact.command()
@click.argument("ref")
@click.option("--lines", metavar="RANGE", help="Text: these lines, such as 10-40.")
@click.option("--find", metavar="TEXT", help="Text: the lines that hold this.")
@click.option("--pointer", help="JSON: the value at this pointer, such as /items/0.")
@click.option("--where", multiple=True, help="Table: a condition, such as 'ms > 500'. Repeatable.")
@click.option("--sort", multiple=True, metavar="COLUMN", help="Table: -COLUMN descends. Repeatable.")
@click.option("--column", "columns", multiple=True, help="Table: show only this column. Repeatable.")
@click.option("--count-by", metavar="COLUMN", help="Table: count the rows for each value.")
@click.option("--node", multiple=True, help="Graph: list this node's neighbours. Repeatable.")
@click.option("--direction", type=click.Choice(["out", "in", "both"]), help="Graph: which edges to follow.")
@click.option("--reachable", is_flag=True, help="Graph: follow them to any distance.")
@click.option("--above", type=float, help="Vectors: the cells above this.")
@click.option("--below", type=float, help="Vectors: the cells below this.")
@click.option("--near", metavar="ROW", help="Vectors: the rows nearest to this row, or to a JSON list.")
@click.option("--metric", type=click.Choice(["cosine", "euclidean"]), help="Vectors: what near means.")
@click.option("--count", is_flag=True, help="Give only the number.")
@click.option("--offset", default=0, help="Skip this many.")
@limit_option(200)
@click.option("--max-chars", default=8000, show_default=True, help="The most characters to show.")
@json_option
@pass_context
def read(context: Context, /, ref: str, near: str | None, **query: Any) -> None:
    """Query an artifact in place."""
    excerpt = context.open().artifacts.read(ref, near=vector_or_row(near), **query)
    report(excerpt, excerpt_lines(excerpt))
    notes = [excerpt.stale and f"Stale: {one_line(excerpt.stale)}", excerpt_note(excerpt, "--offset")]
    for note in filter(None, notes):
        click.echo(dim(note), err=True)


@artifact.command()
@click.argument("name")
@_params_option
@depends_on_option
@namespace_option
@json_option
@pass_context
def lookup(context: Context, /, name: str, depends_on: tuple[str, ...], **options: Any) -> None:
    """Say whether a named result is fresh, stale or missing."""
    found = context.open().artifacts.lookup(name, depends_on=depends_on or None, **options)
    lines = [f"{found.state} {found.ref or ''}".strip(), *(f"  {one_line(why)}" for why in found.reasons)]
    report({"state": found.state, "ref": found.ref, "reasons": found.reasons}, lines)


@artifact.command()
@click.argument("ref")
@json_option
@pass_context
def get(context: Context, ref: str) -> None:
    """Show where an artifact comes from, and what it depends on."""
    found = context.open().artifacts.get(ref)
    rows = [("agent", found.agent), ("put", local_time(found.confirmed))]
    rows += (("depends on", dependency) for dependency in found.depends_on)
    report(found, [_line(found), *table((name, value and one_line(value)) for name, value in rows)])


@artifact.command()
@click.argument("query", nargs=-1, required=True)
@limit_option(8, name="top_k")
@namespace_option
@json_option
@pass_context
def search(context: Context, /, query: tuple[str, ...], **options: Any) -> None:
    """Find artifacts by name and summary."""
    found = context.open().artifacts.search(" ".join(query), **options)
    report(found, list(map(_line, found)) or "Nothing found.")


@artifact.command("list")
@namespace_option
@paging_options
@json_option
@pass_context
def list_artifacts(context: Context, /, **options: Any) -> None:
    """List artifacts, newest first, and say which are stale."""
    page = context.open().artifacts.list(**options)
    report_page("artifacts", page, map(_line, page))


@artifact.command()
@click.argument("ref")
@json_option
@pass_context
def forget(context: Context, ref: str) -> None:
    """Erase an artifact for good."""
    context.open().artifacts.forget(ref)
    report({"erased": ref}, f"Erased {one_line(ref)}.")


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
    if found.total.fresh:
        saved = f"{counted(found.total.fresh, 'run')} and {found.total.reused_bytes:,} bytes of results"
        lines.append(f"Reuse saved {saved}.")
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
