"""CSV and TSV as spreadsheets save them, and rows with a `text` field, from a table or from JSON."""

from __future__ import annotations

import csv
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, product
from typing import TypeVar

from compartment import ImportedMemory, Skipped
from compartment.transfer.formats import edited_cells, unguard
from compartment_integrations.importers import limits
from compartment_integrations.importers.fields import DateOrder, Fields, clean, plain_key
from compartment_integrations.importers.json_rows import Row
from compartment_integrations.importers.records import LeftOut, Record
from compartment_integrations.importers.sources import Text

T = TypeVar("T")

_DELIMITERS = ",;\t|"
_TEXT_COLUMNS = frozenset({"text", "memory", "claim"})
_OTHER_COLUMNS = frozenset({"source", "kind", "tags", "discovered", "expires", "id", "date", "namespace"})
_LINES_ABOVE_HEADER = 30

_OWN_COLUMNS = ("id", "namespace", "discovered", "confirmed", "quarantined")
_LITERAL_COLUMNS = ("text", "source", "project", "tags", "depends_on", "key", "metadata")


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    columns: list[str]


def find_header(head: str, named_as_table: bool) -> Header | None:
    """Find the row that names a `text` column. Unless the file is named as a table, it must name another."""
    lines = head.split("\n", _LINES_ABOVE_HEADER)[:_LINES_ABOVE_HEADER]
    weak: list[Header] = []
    widest = dict.fromkeys(_DELIMITERS, 0)
    for (number, line), delimiter in product(enumerate(lines, 1), _DELIMITERS):
        cells = next(csv.reader([line[:4096]], delimiter=delimiter, skipinitialspace=True), [])
        header = Header(number, delimiter, [plain_key(cell) for cell in cells])
        width = sum(map(bool, header.columns))
        if _TEXT_COLUMNS.intersection(header.columns) and not line.lstrip().startswith("|"):
            if _OTHER_COLUMNS.intersection(header.columns) and (named_as_table or number == 1 or width > 2):
                return header
            # Below a row that is as wide, this is a cell that happens to say "text".
            if named_as_table and (width > widest[delimiter] or max(widest.values()) <= 1):
                weak.append(header)
        widest[delimiter] = max(widest[delimiter], width)
    # "Memory" can also be a title above the header.
    return max(weak, key=lambda header: "text" in header.columns, default=None)


def table_rows(text: Text, header: Header) -> Iterator[Row | Skipped]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_CHARS))
    lines = (line + "\n" for _, line in islice(text.lines(), header.line, None))
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    while True:
        line = header.line + reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            last = header.line + reader.line_num
            extent = f" It runs on to line {last}." if last > line else ""
            yield Skipped(line, f"Its quotation marks do not pair up.{extent}")
            continue
        if any(cell.strip(" \t`") for cell in cells) and list(map(plain_key, cells)) != header.columns:
            yield _row(line, cells, header)


def _row(line: int, cells: list[str], header: Header) -> Row | Skipped:
    if len(header.columns) == 1:
        cells = [f"{header.delimiter} ".join(cells)]
    if any(cell.strip() for cell in cells[len(header.columns) :]):
        return Skipped(
            line, f"It has more cells than the header. Quote text that holds {header.delimiter!r}."
        )
    return Row(line, {column: unguard(cell) for column, cell in zip(header.columns, cells, strict=False)})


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
    if fields.has(*_OWN_COLUMNS):
        memory = _as_exported(memory, fields, seen)
        if memory.metadata is None and fields.get("metadata"):
            yield LeftOut("`metadata` that is no JSON object")
    yield memory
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
        key=_decoded(cells["key"], str) or cells["key"],
        metadata=_decoded(cells["metadata"], dict),
        pinned=fields.flag("pinned"),
    )
    check = fields.raw("check")
    # A row that was copied to make another memory still has the id of the first.
    if memory.id is None or memory.id in seen:
        return replace(memory, id=None)
    seen.add(memory.id)
    edited = edited_cells(memory, check)
    # A column that was deleted whole is no edit of every row.
    return replace(memory, exported=True, edited=edited and tuple(filter(fields.has, edited)))


def _decoded(cell: str | None, kind: type[T]) -> T | None:
    try:
        value = json.loads(cell or "")
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, kind) else None


def _exact_tags(cell: str) -> tuple[str, ...]:
    """Read a JSON list, or one word, as it stands. Return nothing for any other cell."""
    try:
        tags = json.loads(cell) if cell.startswith("[") else [cell] if cell.isalpha() else []
    except (ValueError, RecursionError):
        return ()
    return tuple(filter(None, map(clean, tags)))
