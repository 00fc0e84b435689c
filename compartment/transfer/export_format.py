"""The lines of a full export: a header, then a row for each record."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Mapping
from typing import Any

NAME = "compartment-export"
VERSION = 1
MARKDOWN_MARK = f"<!-- {NAME} -->"
TOMBSTONES = "tombstones"


def to_row(table: str, columns: Mapping[str, Any]) -> dict[str, Any]:
    row: dict[str, Any] = {"table": table}
    for name, value in columns.items():
        row[name] = {"base64": base64.b64encode(value).decode()} if isinstance(value, bytes) else value
    return {**row, "check": _check(row)}


def columns_of(row: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: base64.b64decode(value["base64"]) if isinstance(value, dict) else value
        for name, value in row.items()
        if name not in ("table", "check")
    }


def is_unchanged(row: Mapping[str, Any]) -> bool:
    """Say whether a row is as it was exported. This catches accidents, not forgeries."""
    return row.get("check") == _check(row)


def _check(row: Mapping[str, Any]) -> str:
    # Tools that rewrite JSON reorder keys and turn 1.0 into 1.
    values = {
        name: int(value) if isinstance(value, float) and value.is_integer() else value
        for name, value in row.items()
        if name != "check"
    }
    return f"{zlib.crc32(json.dumps(values, sort_keys=True).encode()):08x}"
