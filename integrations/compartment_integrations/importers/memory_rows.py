"""Rows with a `text` field, from a table or from JSON."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from compartment.transfer.export_format import edited_cells
from compartment.transfer.records import ImportedMemory

from .fields import Fields, clean
from .json_rows import Row
from .records import Record
from .written_dates import DateOrder

_OWN_COLUMNS = ("id", "namespace", "discovered", "confirmed", "quarantined")
_LITERAL_COLUMNS = ("text", "source", "project", "tags", "depends_on")


def matches(fields: Fields) -> bool:
    """Chat logs and posts have a `text` too, so JSON rows must look like arguments to `store`."""
    return fields.has("text") and not any(map(fields.has, ("role", "speaker", "sender", "user", "author")))


def reader(dates: DateOrder | None) -> Callable[[Row], Iterator[Record]]:
    """Return a function that reads the rows of one file."""
    return partial(_read, dates=dates, seen=set())


def _read(row: Row, dates: DateOrder | None, seen: set[str]) -> Iterator[Record]:
    if row.wrapper:
        return
    fields = Fields(row.fields, dates)
    memory = ImportedMemory(
        line=row.line,
        id=fields.unique_id(),
        text=fields.text("text", "memory", "claim"),
        kind=fields.kind(),
        source=fields.label("source"),
        agent=fields.label("agent"),
        namespace=fields.label("namespace"),
        project=fields.label("project"),
        tags=fields.tags("tags", "tag"),
        importance=fields.fraction("importance"),
        discovered=fields.day("discovered", "date"),
        created=fields.instant("created", "created_at"),
        confirmed=fields.instant("confirmed"),
        expires=fields.deadline("expires", "expiry", "expires_at"),
        quarantined=fields.flag("quarantined"),
        superseded_by=fields.label("superseded_by"),
    )
    yield _as_exported(memory, fields, seen) if fields.has(*_OWN_COLUMNS) else memory
    yield from fields.left_out()


def _as_exported(memory: ImportedMemory, fields: Fields, seen: set[str]) -> ImportedMemory:
    """In a table that we wrote, a cell means just what it says, even `n/a`."""
    cells = {name: clean(fields.raw(name)) or None for name in _LITERAL_COLUMNS}
    memory = replace(
        memory,
        text=cells["text"] or memory.text,
        source=cells["source"],
        project=cells["project"],
        tags=_exact_tags(cells["tags"] or "") or memory.tags,
        depends_on=cells["depends_on"],
    )
    check = fields.raw("check")
    # A row that was copied to make another memory still has the id of the first.
    if memory.id is None or memory.id in seen:
        return replace(memory, id=None)
    seen.add(memory.id)
    edited = edited_cells(memory, check)
    # A column that was deleted whole is no edit of every row.
    return replace(memory, exported=True, edited=edited and tuple(filter(fields.has, edited)))


def _exact_tags(cell: str) -> tuple[str, ...]:
    """Read a JSON list, or one word, as it stands. Return nothing for any other cell."""
    try:
        tags = json.loads(cell) if cell.startswith("[") else [cell] if cell.isalpha() else []
    except (ValueError, RecursionError):
        return ()
    return tuple(filter(None, map(clean, tags)))
