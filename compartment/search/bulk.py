"""Reading whole columns. One value that joins thousands crosses into Python far faster than rows do."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from compartment.storage.connection import Connection, Row

_AHEAD = 3


def numbers(joined: str | None, dtype: DTypeLike = np.int64) -> NDArray[Any]:
    """Take apart what `group_concat` has joined."""
    return np.fromstring(joined or "", dtype, sep=",")


def read_spans(db: Connection, query: str, spans: Sequence[Sequence[object]]) -> Generator[Row]:
    """Yield a query's one row for each set of values. Close this before the connection is used again.

    The next row is decrypted in another thread while the caller takes in the last.
    """

    def read(values: Sequence[object]) -> Row:
        row: Row = db.execute(query, values).fetchone()
        return row

    if len(spans) < 2:
        yield from map(read, spans)
        return
    with ThreadPoolExecutor(1) as pool:
        # With work always waiting, the thread need not win the GIL back from the caller to begin it.
        coming = deque(pool.submit(read, values) for values in spans[:_AHEAD])
        for values in spans[_AHEAD:]:
            yield coming.popleft().result()
            coming.append(pool.submit(read, values))
        yield from (row.result() for row in coming)
