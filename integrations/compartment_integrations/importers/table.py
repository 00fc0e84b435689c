"""CSV and TSV, as spreadsheets save them."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product

from compartment.transfer.cells import unguard
from compartment.transfer.records import Skipped

from . import limits
from .decoding import Text
from .fields import plain_key
from .json_rows import Row

_DELIMITERS = ",;\t|"
_TEXT_COLUMNS = frozenset({"text", "memory", "claim"})
_OTHER_COLUMNS = frozenset({"source", "kind", "tags", "discovered", "expires", "id", "date", "namespace"})
_LINES_ABOVE_HEADER = 30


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
