"""Compartment's own full export."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from compartment.errors import FormatTooNew
from compartment.transfer import export_format
from compartment.transfer.records import Skipped

from .fields import Fields
from .json_rows import Row
from .records import ExportedRow, Notice, Record

NAME = "Compartment export"


def matches(fields: Fields) -> bool:
    """A part of an export, cut out with `grep` or `jq`, has no header."""
    return fields.get("format") == export_format.NAME or fields.has("table", "id", "check")


def read(rows: Iterable[Row | Skipped], name: str) -> Iterator[Record]:
    promised = found = 0
    for row in rows:
        if isinstance(row, Skipped):
            yield row
        elif row.fields.get("format") == export_format.NAME and "table" not in row.fields:
            _require_known_version(row, name)
            promised += count if isinstance(count := row.fields.get("records"), int) else 0
        else:
            found += 1
            yield ExportedRow(row.line, row.fields)
    if found < promised:
        yield Notice(f"It was written with {promised:,} records, and only {found:,} are there.")


def _require_known_version(header: Row, name: str) -> None:
    version = Fields(header.fields).label("version") or ""
    if version.partition(".")[0] != str(export_format.VERSION):
        raise FormatTooNew(
            f"{name} is an export of version {version[:20]!r}, which this program cannot read.",
            "Upgrade Compartment.",
        )
