"""The bytes of each kind of artifact, from what a caller gives and back. Clients import this."""

from __future__ import annotations

import csv
import io
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from compartment.artifacts.records import ArtifactKind
from compartment.dependencies.names import strict_json
from compartment.errors import InvalidInput, TooLarge
from compartment.text.cleaning import decode_text

MAX_BYTES = 32 << 20
MAX_NESTING = 100
NPY_MAGIC = b"\x93NUMPY"

_KINDS_BY_SUFFIX: dict[str, ArtifactKind] = {
    ".json": "json",
    ".csv": "table",
    ".tsv": "table",
    ".jsonl": "table",
    ".ndjson": "table",
    ".npy": "vectors",
}
_NAMES_IN_SHAPE = 12


def kind_of_file(suffix: str) -> ArtifactKind:
    return _KINDS_BY_SUFFIX.get(suffix.lower(), "text")


def as_file(content: Any) -> tuple[bytes, ArtifactKind]:
    """Return a Python value as the bytes of a file that would hold it, and the kind that it looks like."""
    kind: ArtifactKind
    if isinstance(content, bytes | bytearray):
        data, kind = bytes(content), "vectors" if content.startswith(NPY_MAGIC) else "text"
    elif isinstance(content, str):
        require_size(len(content))
        with _refusing("text"):
            # The mark is taken off again, so a text that begins with one of its own keeps that.
            data, kind = content.encode("utf-8-sig" if content.startswith("\ufeff") else "utf-8"), "text"
    elif getattr(content, "ndim", 0):
        from compartment.artifacts.matrices import to_npy

        with _refusing("vectors"):
            data, kind = to_npy(content), "vectors"
    else:
        data, kind = strict_json(content, "The content").encode(), "json"
    require_size(len(data))
    return data, kind


def require_size(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLarge(f"An artifact may take up to {MAX_BYTES >> 20} MB.", "Put it in several parts.")


def parse(data: bytes, kind: ArtifactKind) -> tuple[bytes, str]:
    """Return a file's content in the form that the vault keeps, and its shape in a few words."""
    with _refusing(kind):
        if kind == "vectors":
            from compartment.artifacts import matrices

            matrix = matrices.from_npy(data) if data.startswith(NPY_MAGIC) else _matrix(_text(data))
            stored, shape = matrices.pack(matrix), "{:,} x {:,}".format(*matrix.values.shape)
        elif kind == "text":
            stored, shape = (text := _text(data)).encode(), f"{_counted(len(lines_of(text)), 'line')}"
        else:
            value, shape = {"json": _document, "table": _table, "graph": _graph}[kind](_text(data))
            stored = strict_json(value, "The content").encode()
    require_size(len(stored))
    return stored, shape


def value_of(stored: bytes, kind: ArtifactKind) -> Any:
    """Return stored content as a Python value."""
    if kind == "text":
        return stored.decode()
    if kind == "vectors":
        from compartment.artifacts.matrices import unpack

        matrix = unpack(stored)
        return dict(zip(matrix.rows, matrix.values, strict=True)) if matrix.rows else matrix.values
    value = json.loads(stored)
    if kind == "table":
        return [dict(zip(value["columns"], row, strict=True)) for row in value["rows"]]
    return value


def lines_of(text: str) -> list[str]:
    """Split as grep and editors count. `splitlines` also breaks at form feeds and their like."""
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def number_in(cell: Any) -> int | float | None:
    """Return the number that a cell holds or spells."""
    if type(cell) in (int, float):
        number: int | float = cell
        return number
    if not isinstance(cell, str) or "_" in cell:
        return None
    try:
        return (
            int(cell) if cell.lstrip("-").isdigit() else real if math.isfinite(real := float(cell)) else None
        )
    except ValueError:
        return None


@contextmanager
def _refusing(kind: ArtifactKind) -> Iterator[None]:
    try:
        yield
    except InvalidInput:
        raise
    except UnicodeError:
        raise InvalidInput("The content is not UTF-8 text.", "Save it as UTF-8.") from None
    except (ValueError, TypeError, OverflowError, RecursionError, csv.Error) as error:
        raise InvalidInput(
            f"The content is not of the kind {kind!r}: {str(error)[:200].rstrip('.')}.",
            "Correct it, or put it as another kind.",
        ) from None


def _text(data: bytes) -> str:
    return decode_text(data, "The content")


def _json(text: str) -> Any:
    value = json.loads(text)
    level = [value]
    for _ in range(MAX_NESTING):
        inner = (
            item.values() if isinstance(item, dict) else item for item in level if type(item) in (dict, list)
        )
        if not (level := [child for children in inner for child in children if type(child) in (dict, list)]):
            return value
    raise ValueError(f"it is nested over {MAX_NESTING} levels deep")


def _document(text: str) -> tuple[Any, str]:
    value = _json(text)
    if isinstance(value, dict):
        return value, f"{_counted(len(value), 'key')}: {_listed(list(value))}"
    return value, f"{_counted(len(value), 'item')}" if isinstance(value, list) else "one value"


def _table(text: str) -> tuple[Any, str]:
    if (start := text.lstrip()[:1]) in ("[", "{"):
        records = _json(text) if start == "[" else [_json(line) for line in lines_of(text) if line.strip()]
        if not all(isinstance(record, dict) for record in records):
            raise ValueError("each row must be an object")
        columns = list(dict.fromkeys(name for record in records for name in record))
        require_size(2 * len(columns) * len(records))
        rows = [[record.get(name) for name in columns] for record in records]
    else:
        columns, *rows = _delimited(text) or [[]]
        columns = [name.strip() for name in columns]
        if len(set(columns)) < len(columns):
            raise ValueError("two columns have the same name")
    return {"columns": columns, "rows": rows}, f"{_counted(len(rows), 'row')}: {_listed(columns)}"


def _delimited(text: str) -> list[list[str]]:
    """Cells stay text, so that 007 and 1.10 are kept as written."""
    text = text.removeprefix("\ufeff")
    first = text.lstrip("\r\n").partition("\n")[0]
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=max(",\t;", key=first.count))
    rows: list[list[str]] = []
    for row in filter(None, reader):
        if rows and len(row) != len(rows[0]):
            raise ValueError(f"line {reader.line_num} has {len(row)} cells, and the first {len(rows[0])}")
        rows.append(row)
    return rows


def _graph(text: str) -> tuple[Any, str]:
    value = _json(text)
    if isinstance(value, list):
        nodes, edges = [], value
    elif isinstance(value, dict) and all(isinstance(targets, list) for targets in value.values()):
        if any(isinstance(edge, list) for edge in value.get("edges", ())):
            nodes, edges = value.get("nodes", []), value["edges"]
        else:
            nodes, edges = list(value), [[node, target] for node in value for target in value[node]]
    else:
        raise ValueError("give {node: [nodes]}, or a list of [from, to]")
    if not all(isinstance(edge, list) and len(edge) == 2 for edge in edges):
        raise ValueError("an edge is [from, to]")
    graph: dict[str, dict[str, None]] = {_node(node): {} for node in nodes}
    for source, target in edges:
        graph.setdefault(_node(source), {})[_node(target)] = None
        graph.setdefault(_node(target), {})
    shape = f"{_counted(len(graph), 'node')}, {_counted(sum(map(len, graph.values())), 'edge')}"
    return {node: list(targets) for node, targets in graph.items()}, shape


def _node(name: Any) -> str:
    if type(name) not in (str, int):
        raise ValueError("a node's name is text or a whole number")
    return str(name)


def _matrix(text: str) -> Any:
    from compartment.artifacts.matrices import matrix_of

    if text.lstrip().startswith(("[", "{")):
        value = _json(text)
        return matrix_of(list(value.values()), list(value)) if isinstance(value, dict) else matrix_of(value)
    rows = _delimited(text)
    start = int(bool(rows) and number_in(rows[-1][0]) is None)
    columns = rows.pop(0)[start:] if rows and (not rows[0][0] or number_in(rows[0][-1]) is None) else []
    values = [[float(cell) for cell in row[start:]] for row in rows]
    return matrix_of(values, [row[0] for row in rows] if start else [], columns)


def _listed(names: list[str]) -> str:
    shown = ", ".join(name[:40] for name in names[:_NAMES_IN_SHAPE])
    return shown + (", …" if len(names) > _NAMES_IN_SHAPE else "")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
