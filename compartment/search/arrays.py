"""Arrays that grow at the end, and the few things that every index does with them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Scores = NDArray[np.floating[Any]]


class Growing:
    """An array with room to spare. The spare room costs no memory until it is written."""

    def __init__(self, dtype: DTypeLike, *width: int) -> None:
        self._buffer: NDArray[Any] = np.empty((0, *width), dtype)
        self.values = self._buffer

    def reserve(self, extra: int) -> None:
        size = len(self.values)
        if size + extra > len(self._buffer):
            self._buffer = np.empty((2 * (size + extra), *self._buffer.shape[1:]), self._buffer.dtype)
            self._buffer[:size] = self.values
            self.values = self._buffer[:size]

    def extend(self, values: ArrayLike) -> None:
        added = np.asarray(values, self._buffer.dtype)
        size = len(self.values)
        self.reserve(len(added))
        self._buffer[size : size + len(added)] = added
        self.values = self._buffer[: size + len(added)]


def best(scores: Scores, count: int) -> Rows:
    """Return the positions of the `count` highest scores, in no order."""
    if len(scores) <= count:
        return np.arange(len(scores))
    return np.argpartition(scores, -count)[-count:]


def among(rows: Rows, ordered: Rows) -> Mask:
    """Return which rows are in an ordered list, without a pass over that list."""
    if not len(ordered):
        return np.zeros(rows.shape, np.bool_)
    found: Mask = ordered.take(np.searchsorted(ordered, rows.astype(ordered.dtype)), mode="clip") == rows
    return found
