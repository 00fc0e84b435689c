"""Reading whole columns. One value that joins thousands crosses into Python far faster than rows do."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from compartment.cores import usable_cores
from compartment.storage.connection import Connection, Row
from compartment.storage.database import Database
from compartment.threads import Crew

_FEW = 8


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
        readers = [(stack.enter_context(Crew(1)), each) for each in connections]
        coming: deque[Future[Row]] = deque()
        for (thread, connection), values in zip(cycle(readers), spans, strict=False):
            coming.append(thread.submit(read, connection, values))
            # With work always waiting, a thread need not win the GIL back from the caller to begin it.
            if len(coming) > 2 * len(readers):
                yield coming.popleft().result()
        yield from (row.result() for row in coming)
