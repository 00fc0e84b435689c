"""How commands report: lines for people, or JSON for programs."""

from __future__ import annotations

import errno
import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import click

from compartment.errors import DiskFull, InvalidInput, NotOneClaim, VaultError
from compartment.records import Hit, Machine, Memory, Stored
from compartment.text.display import one_line, whole_or_part

if TYPE_CHECKING:
    from compartment.briefing.records import Told
    from compartment.records import Page

_JSON = "compartment.json"
_PIECES_SHOWN = 12

json_option = click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=lambda ctx, _option, wanted: ctx.meta.update({_JSON: wanted}),
    help="Print JSON for programs.",
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get(_JSON))


def report(result: Any, lines: str | Iterable[str]) -> None:
    """Print `result` under `--json`, and otherwise `lines`, in which stored text needs `one_line`."""
    if wants_json():
        from compartment.records import plain

        lines = json.dumps(plain(result), ensure_ascii=False, indent=2)
    for line in [lines] if isinstance(lines, str) else lines:
        _print(line)


def _print(line: str) -> None:
    try:
        click.echo(line)
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        # What is still in the buffer would fail once more at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise DiskFull(
            "There is no room to write the output.", "The command did its work. Send its output elsewhere."
        ) from error


def report_page(name: str, page: Page[Any], shown: Iterable[str], if_empty: str | None = None) -> None:
    """Report a page of things, which are called `name`, and say how to get the next."""
    lines = list(shown)
    if page.cursor:
        lines.append(dim(f"{len(page):,} of {page.total:,}. For more, add --cursor {page.cursor}"))
    report({name: page, "total": page.total, "cursor": page.cursor}, lines or if_empty or f"No {name}.")


def report_error(error: VaultError) -> None:
    from compartment.text.display import one_line

    lines = [f"Error: {one_line(error.message)}", error.remedy]
    if isinstance(error, NotOneClaim) and error.fit:
        lines += [f"  - {one_line(piece)}" for piece in error.pieces[:_PIECES_SHOWN]]
        if len(error.pieces) > _PIECES_SHOWN:
            lines.append(f"  and {len(error.pieces) - _PIECES_SHOWN} more")
    click.echo("\n".join(lines), err=True)
    report(_error_json(error), ())


def expect_json(ctx: click.Context, arguments: list[str]) -> None:
    """Look for `--json` before the arguments are parsed, since that may fail."""
    ctx.meta[_JSON] = "--json" in takewhile("--".__ne__, arguments)


@contextmanager
def usage_errors_as_json() -> Iterator[None]:
    try:
        yield
    except click.UsageError as error:
        command = (error.ctx or click.get_current_context()).command_path
        report(_error_json(InvalidInput(error.format_message(), f"See `{command} --help`.")), ())
        raise


def _error_json(error: VaultError) -> dict[str, Any]:
    return {"error": {"code": error.code, **vars(error), "remedy": error.remedy}}


def dim(text: str) -> str:
    return click.style(text, dim=True)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def table(rows: Iterable[tuple[str, object]]) -> list[str]:
    """Return aligned lines of names and values, leaving out names that have none."""
    kept = [(name, value) for name, value in rows if value not in (None, "")]
    width = max((len(name) for name, _ in kept), default=0)
    return [f"{dim(name.ljust(width))}  {value}" for name, value in kept]


@contextmanager
def progress_line(label: str) -> Iterator[Callable[[int, int | None], None]]:
    """Yield a `progress` argument that keeps one line up to date, if there is a terminal to show it."""
    shown = 0.0

    def show(done: int, total: int | None) -> None:
        nonlocal shown
        if sys.stderr.isatty() and time.monotonic() - shown > 0.1:
            shown = time.monotonic()
            amount = f"{done:,} of {total:,} ({done / total:.0%})" if total else f"{done:,}"
            click.echo(f"\r\x1b[K{label}: {amount}", nl=False, err=True)

    try:
        yield show
    finally:
        if shown:
            click.echo("\r\x1b[K", nl=False, err=True)


def local_time(instant: datetime | None) -> str | None:
    """Return an instant in the user's zone; the end of a day as that day."""
    if instant is None:
        return None
    local = instant.astimezone()
    return f"{local:%Y-%m-%d}" if f"{local:%H%M%S}" == "235959" else f"{local:%Y-%m-%d %H:%M}"


def machine_line(machine: Machine) -> str:
    state = "this machine" if machine.own else "up to date" if machine.up_to_date else "behind"
    when = f"last sync {local_time(machine.last_sync)}" if machine.last_sync else "never synced"
    problem = f" {machine.problem}" if machine.problem and not machine.own else ""
    return one_line(f"{machine.name} ({machine.id[:8]}): {state}, {when}.{problem}")


def memory_line(memory: Memory, passage: str | None = None, *notes: str, with_newer: bool = True) -> str:
    details = [
        str(memory.discovered),
        "opinion" if memory.kind == "opinion" else "",
        memory.namespace if memory.namespace != "main" else "",
        f"project {memory.project}" if memory.project else "",
        "pinned" if memory.pinned else "",
        f"key {memory.key}" if memory.key else "",
        memory.source or "",
        " ".join(f"#{tag}" for tag in memory.tags),
        f"until {local_time(memory.expires)}" if memory.expires else "",
        f"replaced by {memory.superseded_by[:8]}" if memory.superseded_by else "",
        *notes,
    ]
    warnings = [
        "quarantined" if memory.quarantined else "",
        "may be outdated" if memory.outdated_by else "",
        f"stale: {memory.stale}" if memory.stale else "",
    ]
    return (
        f"{click.style(memory.id[:8], fg='cyan')}  "
        + "".join(click.style(f"[{one_line(warning)}] ", fg="yellow") for warning in warnings if warning)
        + _told(memory, passage)
        + dim(f"  ({one_line(', '.join(filter(None, details)))})")
        + (dim(f"\n{'':8}  newer: {_newer(memory)}") if memory.outdated_by and with_newer else "")
    )


def memory_lines(memories: Iterable[Memory]) -> list[str]:
    listed = list(memories)
    return [memory_line(memory, None, by) for memory, by in zip(listed, _bylines(listed), strict=True)]


def _bylines(memories: list[Memory]) -> list[str]:
    """Who stored a memory is worth the room only beside another agent's."""
    several = len({memory.agent for memory in memories}) > 1
    return [f"by {memory.agent}" if several and memory.agent else "" for memory in memories]


def _newer(memory: Memory) -> str | None:
    if not (memory.outdated_by and memory.newer_text):
        return None
    short = memory.outdated_by[:8]
    return f"{short}  {whole_or_part(memory.newer_text, None, f'`compartment get {short}`')}"


def _told(memory: Memory, passage: str | None = None) -> str:
    return whole_or_part(memory.text, passage, f"`compartment get {memory.id[:8]}`")


def hit_lines(hits: list[Hit], *, explain: bool = False) -> Iterator[str]:
    for hit, by in zip(hits, _bylines([hit.memory for hit in hits]), strict=True):
        yield memory_line(hit.memory, hit.passage, by, "" if hit.strong else "weak match")
        if explain:
            yield dim(f"{'':8}  {_why(hit)}")


def _why(hit: Hit) -> str:
    shares = ", ".join(f"{channel} {share:.0%}" for channel, share in hit.why.items() if share >= 0.005)
    return f"score {hit.score:.2f}, relevance {hit.relevance:.2f}: {shares or 'the filter alone'}"


def stored_lines(stored: Stored) -> Iterator[str]:
    yield f"{'Stored' if stored.status == 'stored' else 'Already known'}: {memory_line(stored.memory)}"
    for old in stored.replaced:
        yield f"  replaces {old.id[:8]}  {_told(old)}"
    for other in stored.related:
        if other in stored.outdated:
            yield f"  may outdate {other.id[:8]}  {_told(other)}"
        else:
            yield f"  {'repeats' if other in stored.repeats else 'related'}: {memory_line(other)}"


def next_steps(results: list[Stored]) -> Iterator[str]:
    """Say how to settle what the judge left open."""
    if any(stored.outdated for stored in results):
        yield "Both are kept. `compartment review` settles it."
    elif len(results) == 1 and results[0].related and not results[0].repeats:
        yield f"If this outdates one of those: compartment replace ID {results[0].memory.id[:8]}"


def told_when(told: Told) -> str:
    occasion = "in its brief" if told.occasion == "brief" else "with a prompt"
    return one_line(f"{local_time(told.at)}, to {told.agent or 'an agent'} {occasion}")


def memory_card(memory: Memory, told: Page[Told]) -> list[str]:
    fields = [
        ("id", memory.id),
        ("kind", memory.kind),
        ("source", memory.source),
        ("agent", memory.agent),
        ("namespace", memory.namespace),
        ("project", memory.project),
        ("key", memory.key),
        ("metadata", memory.metadata and json.dumps(memory.metadata, ensure_ascii=False)),
        ("pinned", "yes: it opens every brief" if memory.pinned else None),
        ("pack", memory.pack),
        ("tags", ", ".join(memory.tags)),
        ("added tags", ", ".join(memory.auto_tags)),
        ("importance", f"{memory.importance:.2f}"),
        ("discovered", str(memory.discovered)),
        ("saved", local_time(memory.created)),
        ("confirmed", local_time(memory.confirmed) if memory.confirmed != memory.created else None),
        ("expires", local_time(memory.expires)),
        ("replaced by", memory.superseded_by),
        ("may be outdated by", _newer(memory)),
        ("quarantined", "yes: it comes from an untrusted source" if memory.quarantined else None),
        ("depends on", ", ".join(memory.depends_on)),
        ("stale", memory.stale),
        *(("told", told_when(each)) for each in told),
        ("told", f"{told.total:,} times in all: `compartment told {memory.id[:8]}`" if told.cursor else None),
    ]
    text = [one_line(line) for line in memory.text.splitlines()]
    return [*text, "", *table((name, one_line(value) if value else None) for name, value in fields)]
