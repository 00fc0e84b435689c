"""The lines and cells of our own exports."""

from __future__ import annotations

import base64
import json
import re
import zlib
from collections.abc import Mapping
from typing import Any

from compartment.storage.instants import to_micros
from compartment.transfer.records import ImportedMemory

# A spreadsheet that is set to split at semicolons or tabs starts a cell there too.
_CELL_START = r"(^|[;\t\r\n])"
# Apostrophes already in front count, so that `unguard` can undo `guard` for any text.
_FORMULA = r"""(?=['" ]*[=+\-@＝＋－＠])"""

NAME = "compartment-export"
VERSION = 1
MARKDOWN_MARK = f"<!-- {NAME} -->"
TOMBSTONES = "tombstones"
#: A memory's `check` ends in a mark for each of these columns, which shows the ones that the user edited.
EDITABLE = (
    *("text", "source", "kind", "tags", "discovered", "expires", "project", "importance", "quarantined"),
    "depends_on",
)


def guard(cell: str) -> str:
    return re.sub(_CELL_START + _FORMULA, r"\1'", cell)


def unguard(cell: str) -> str:
    return re.sub(f"{_CELL_START}'{_FORMULA}", r"\1", cell)


def to_row(table: str, columns: Mapping[str, Any]) -> dict[str, Any]:
    row: dict[str, Any] = {"table": table}
    for name, value in columns.items():
        row[name] = {"base64": base64.b64encode(value).decode()} if isinstance(value, bytes) else value
    return {**row, "check": _check(row) + (marks_of(columns) if table == "memories" else "")}


def columns_of(row: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: base64.b64decode(value["base64"]) if isinstance(value, dict) else value
        for name, value in row.items()
        if name not in ("table", "check")
    }


def is_unchanged(row: Mapping[str, Any]) -> bool:
    """Say whether a row is as it was exported. This catches accidents, not forgeries."""
    return str(row.get("check")).partition(".")[0] == _check(row)


def marks_of(memory: Mapping[str, Any]) -> str:
    values = (json.dumps(comparable(name, memory[name])).encode() for name in EDITABLE)
    return "".join(f".{zlib.crc32(value):08x}" for value in values)


def edited_columns(memory: Mapping[str, Any], check: object) -> tuple[str, ...] | None:
    """Name the columns that are not as they were exported, or return None if `check` does not say."""
    then, now = (str(marks).split(".")[1:] for marks in (check, marks_of(memory)))
    if len(then) != len(now):
        return None
    return tuple(name for name, old, new in zip(EDITABLE, then, now, strict=True) if old != new)


def edited_cells(memory: ImportedMemory, check: object) -> tuple[str, ...] | None:
    """Do the same for a row of a CSV export."""
    columns = {name: getattr(memory, name) for name in EDITABLE} | {
        "tags": json.dumps(memory.tags),
        "discovered": str(memory.discovered),
        "expires": to_micros(memory.expires) if memory.expires else None,
        "importance": -1 if memory.importance is None else memory.importance,
    }
    return edited_columns(columns, check)


def comparable(name: str, value: Any) -> Any:
    """Return a column's value without what tools change when they only save a file again."""
    if name == "tags":
        return sorted(json.loads(value))
    if name in ("importance", "quarantined"):
        return round(float(value), 6)
    return "\n".join(value.splitlines()) if isinstance(value, str) else value


def _check(row: Mapping[str, Any]) -> str:
    # Tools that rewrite JSON reorder keys and turn 1.0 into 1.
    values = {
        name: int(value) if isinstance(value, float) and value.is_integer() else value
        for name, value in row.items()
        if name != "check"
    }
    return f"{zlib.crc32(json.dumps(values, sort_keys=True).encode()):08x}"
