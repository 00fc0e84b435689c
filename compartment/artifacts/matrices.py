"""Matrices of float32: their bytes, which are never a pickle, and queries for cells or nearest rows."""

from __future__ import annotations

import io
import json
import math
from collections.abc import Sequence
from tokenize import TokenError
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from compartment.artifacts.queries import Found, missing
from compartment.errors import InvalidInput


class Matrix(NamedTuple):
    """`rows` and `columns` are their names, or empty."""

    values: NDArray[np.float32]
    rows: Sequence[str]
    columns: Sequence[str]


def matrix_of(numbers: Any, rows: Sequence[str] = (), columns: Sequence[str] = ()) -> Matrix:
    array = np.asarray(numbers)
    if array.ndim != 2 or not array.size or array.dtype.kind not in "fiub":
        raise ValueError("give one or more rows of numbers, all of one length")
    if len(set(rows)) < len(rows):
        raise ValueError("two rows have the same name")
    with np.errstate(over="ignore"):
        values = array.astype("<f4")
    if not np.isfinite(values).all():
        raise ValueError("it holds NaN, or a number beyond float32")
    return Matrix(values, rows, columns)


def to_npy(numbers: Any) -> bytes:
    file = io.BytesIO()
    np.save(file, matrix_of(numbers).values, allow_pickle=False)
    return file.getvalue()


def from_npy(data: bytes) -> Matrix:
    """`numpy.load` would set aside whatever room a header claims."""
    file = io.BytesIO(data)
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    try:
        shape, by_column, dtype = read_header(file)
    except (SyntaxError, TokenError):
        raise ValueError("its header is damaged") from None
    if dtype.kind not in "fiub":
        raise ValueError("it holds something other than numbers")
    numbers = np.frombuffer(data, dtype, math.prod(shape), file.tell())
    return matrix_of(numbers.reshape(shape, order="F" if by_column else "C"))


def pack(matrix: Matrix) -> bytes:
    header = {"shape": matrix.values.shape, "rows": matrix.rows, "columns": matrix.columns}
    return json.dumps(header).encode() + b"\n" + matrix.values.tobytes()


def unpack(stored: bytes) -> Matrix:
    line, _, numbers = stored.partition(b"\n")
    header = json.loads(line)
    values = np.frombuffer(numbers, "<f4").reshape(header["shape"]).copy()
    return Matrix(values, header["rows"], header["columns"])


def ask_vectors(
    stored: bytes,
    room: int,
    above: float | None = None,
    below: float | None = None,
    near: int | str | Sequence[float] | None = None,
    metric: str = "cosine",
    count: bool = False,
) -> Found:
    """With `near`, the thresholds apply to the similarity or distance of each row."""
    matrix = unpack(stored)
    if near is not None:
        found = _nearest(matrix, near, metric, above, below)
    elif above is not None or below is not None:
        found = _cells(matrix, above, below)
    else:
        rows = ((_name(matrix.rows, at), list(map(_short, row))) for at, row in enumerate(matrix.values))
        found = Found(rows, len(matrix.values), keyed=True)
    return Found([found.total], 1, single=True) if count else found


def _cells(matrix: Matrix, above: float | None, below: float | None) -> Found:
    rows, columns = np.nonzero(_between(matrix.values, above, below))
    values = matrix.values[rows, columns]
    cells = (
        {
            "row": _name(matrix.rows, rows[at]),
            "column": _name(matrix.columns, columns[at]),
            "value": _short(values[at]),
        }
        for at in np.argsort(values if above is None else -values, kind="stable")
    )
    return Found(cells, len(values))


def _nearest(
    matrix: Matrix, near: int | str | Sequence[float], metric: str, above: float | None, below: float | None
) -> Found:
    values = matrix.values.astype(np.float64)
    others = np.ones(len(values), bool)
    if isinstance(near, int | str):
        own = _row(matrix, str(near))
        vector, others[own] = values[own], False
    elif (vector := np.array(near, np.float64)).shape != values.shape[1:]:
        raise InvalidInput(f"`near` has {len(vector):,} numbers, and a row has {values.shape[1]:,}.")
    if metric == "euclidean":
        measure, scores = "distance", np.linalg.norm(values - vector, axis=1)
    else:
        lengths = np.linalg.norm(values, axis=1) * np.linalg.norm(vector)
        measure, scores = "cosine", values @ vector / np.where(lengths > 0, lengths, 1)
    order = np.argsort(scores if metric == "euclidean" else -scores, kind="stable")
    order = order[(others & _between(scores, above, below))[order]]
    rows = ({"row": _name(matrix.rows, at), measure: float(f"{scores[at]:.6g}")} for at in order)
    return Found(rows, len(order))


def _between(values: Any, above: float | None, below: float | None) -> Any:
    return (values > (-np.inf if above is None else above)) & (values < (np.inf if below is None else below))


def _row(matrix: Matrix, name: str) -> int:
    if name in matrix.rows:
        return matrix.rows.index(name)
    if name.isdecimal() and len(name) < 12 and int(name) < len(matrix.values):
        return int(name)
    raise missing("row", name, matrix.rows or ["0", str(len(matrix.values) - 1)])


def _name(names: Sequence[str], position: Any) -> Any:
    return names[position] if names else int(position)


def _short(number: Any) -> float:
    """Return a float32 with no more digits than tell it from its neighbours."""
    return float(str(number))
