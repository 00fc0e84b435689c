"""How commands report: lines for people, or JSON for programs."""

from __future__ import annotations

import errno
import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import click

from compartment.errors import DiskFull, InvalidInput, NotOneClaim, VaultError

if TYPE_CHECKING:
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
        from compartment.plain import plain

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
