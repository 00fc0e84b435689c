"""Arrays that grow at the end, and reading whole columns into them, which is far faster than rows."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from compartment.storage.connection import Connection, Row
from compartment.storage.database import Database
from compartment.threads import Threads, usable_cores

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Scores = NDArray[np.floating[Any]]

_FEW = 8


class Growing:
    """An array with room to spare. The spare room costs no memory until it is written."""

    def __init__(self, dtype: DTypeLike, *width: int) -> None:
        self._buffer: NDArray[Any] = np.empty((0, *width), dtype)
        self.values = self._buffer

    @classmethod
    def of(cls, values: NDArray[Any]) -> Growing:
        made = cls.__new__(cls)
        made._buffer = made.values = values
        return made

    def reserve(self, extra: int) -> None:
        size = len(self.values)
        if size + extra > len(self._buffer):
            self._buffer = np.empty((2 * (size + extra), *self._buffer.shape[1:]), self._buffer.dtype)
            self._buffer[:size] = self.values
            self.values = self._buffer[:size]

    def extend(self, values: Sequence[Any] | NDArray[Any]) -> None:
        start, stop = len(self.values), len(self.values) + len(values)
        if stop > len(self._buffer):
            self.reserve(stop - start)
        self._buffer[start:stop] = values
        self.values = self._buffer[:stop]


def best(scores: NDArray[Any], count: int) -> Rows:
    """Return the positions of the `count` highest scores, in no order. Of equals, the later ones win."""
    if len(scores) <= count:
        return np.arange(len(scores))
    # Several times faster than `argpartition`, since only values are moved.
    ordered = scores.copy()
    ordered.partition(-count)
    rows: Rows = (scores >= ordered[-count]).nonzero()[0]
    return rows if len(rows) == count else rows[scores[rows].argsort(kind="stable")[-count:]]


def union(groups: Iterable[Rows]) -> Rows:
    """Return the rows of a few short lists, each once and in order. At this size a set beats `np.unique`."""
    return np.array(sorted({row for rows in groups for row in rows.tolist()}), np.intp)


def among(rows: Rows, ordered: Rows) -> Mask:
    """Return which rows are in an ordered list, without a pass over that list."""
    if not len(ordered):
        return np.zeros(rows.shape, np.bool_)
    found: Mask = ordered.take(ordered.searchsorted(rows.astype(ordered.dtype)), mode="clip") == rows
    return found


def numbers(joined: str | None, dtype: DTypeLike = np.int64) -> NDArray[Any]:
    """Take apart what `group_concat` has joined."""
    return np.fromstring(joined or "", dtype, sep=",")


def read_spans(
    database: Database, db: Connection, query: str, spans: Sequence[Sequence[object]]
) -> Generator[Row]:
    """Yield a query's one row for each set of values. Close this before `db` is used again.

    If there are many, the coming rows are decrypted on every core while the caller takes in the last.
    """

    def read(db: Connection, values: Sequence[object]) -> Row:
        row: Row = db.execute(query, values).fetchone()
        return row

    if len(spans) <= _FEW:
        yield from (read(db, values) for values in spans)
        return
    with database.alongside(db, usable_cores()) as connections, ExitStack() as stack:
        readers = [(stack.enter_context(Threads(1)), each) for each in connections]
        coming: deque[Future[Row]] = deque()
        for (thread, connection), values in zip(cycle(readers), spans, strict=False):
            coming.append(thread.submit(read, connection, values))
            # With work always waiting, a thread need not win the GIL back from the caller to begin it.
            if len(coming) > 2 * len(readers):
                yield coming.popleft().result()
        yield from (row.result() for row in coming)
