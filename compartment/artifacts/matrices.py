"""Matrices of float32, kept as a line of JSON and the bare numbers. Nothing is ever unpickled."""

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
