"""Compartment's own full export."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from compartment import FormatTooNew, Skipped
from compartment.transfer import formats
from compartment_integrations.importers.fields import Fields
from compartment_integrations.importers.json_rows import Row
from compartment_integrations.importers.records import ExportedRow, Notice, Record

NAME = "Compartment export"


def matches(fields: Fields) -> bool:
    """A part of an export, cut out with `grep` or `jq`, has no header."""
    return fields.get("format") == formats.NAME or fields.has("table", "id", "check")


def read(rows: Iterable[Row | Skipped], name: str) -> Iterator[Record]:
    promised = found = 0
    for row in rows:
        if isinstance(row, Skipped):
            yield row
        elif row.fields.get("format") == formats.NAME and "table" not in row.fields:
            _require_known_version(row, name)
            promised += count if isinstance(count := row.fields.get("records"), int) else 0
        else:
            found += 1
            yield ExportedRow(row.line, row.fields)
    if found < promised:
        yield Notice(f"It was written with {promised:,} records, and only {found:,} are there.")


def _require_known_version(header: Row, name: str) -> None:
    version = Fields(header.fields).label("version") or ""
    if version.partition(".")[0] != str(formats.VERSION):
        raise FormatTooNew(
            f"{name} is an export of version {version[:20]!r}, which this program cannot read.",
            "Upgrade Compartment.",
        )
