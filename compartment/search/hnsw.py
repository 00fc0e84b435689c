"""An hnswlib graph over an index's vectors, for large vaults. It is built in the background, in RAM only."""

from __future__ import annotations

import importlib.util
import math
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from compartment.embedding.embedder import Vector
from compartment.search.arrays import Mask, Rows
from compartment.threads import usable_cores

_LINKS = 16
_BUILD_EFFORT = 100
# A search visits this many rows for each one wanted, and a few more.
_EFFORT_FACTOR = 8
_EFFORT_SLACK = 15
# Closing the vault waits for one batch.
_BATCH = 256
# Newer rows are scanned, until there are this many.
_MAX_UNLINKED = 1024
# The graph knows no filter. Below this share of allowed rows, a scan is quicker than an equally good search.
_LEAST_SHARE = 0.5
# The graph misses many of the nearest rows when even the row at this place has a lower cosine than this.
_PLACE, _LEAST_COSINE = 10, 0.4


@cache
def is_installed() -> bool:
    return importlib.util.find_spec("hnswlib") is not None


class Hnsw:
    """hnswlib cannot search while it adds, so the graph belongs either to its builder or to searches."""

    def __init__(self, dimensions: int, unit: Callable[[Rows], NDArray[np.float32]]) -> None:
        self._dimensions = dimensions
        self._unit = unit
        self._graph: Any = None
        self._builder: threading.Thread | None = None
        self._linked = self._goal = 0
        self._cleared: list[int] = []
        self._given_up = False

    @property
    def ready(self) -> bool:
        return self._linked > 0 and not self._given_up and not self._building

    @property
    def progress(self) -> float | None:
        """How far the building has come, or None if none is under way."""
        return self._linked / self._goal if self._building else None

    def keep_up(self, size: int) -> None:
        """Set the builder to work, if rows were cleared or enough were added."""
        behind = size - self._linked > _MAX_UNLINKED or self._cleared or not self._linked
        if behind and self._wanted and not self._building:
            self._goal = size
            # No daemon: a process that ends while hnswlib works in another thread can crash.
            self._builder = threading.Thread(target=self._build, name="hnsw", daemon=False)
            self._builder.start()

    def clear(self, rows: Rows) -> None:
        """Have the graph's copies of these rows overwritten, as they were in the index."""
        self._cleared += rows.tolist()

    def stop(self) -> None:
        self._given_up = True
        if self._builder:
            self._builder.join()
        self._graph = None

    def shortlist(self, direction: Vector, allowed: Mask, count: int, population: int) -> Rows | None:
        """Return allowed rows among which the `count` nearest are, or None if a scan must find them."""
        share = population / len(allowed)
        wanted = math.ceil(_EFFORT_FACTOR * (count + _EFFORT_SLACK) / share**2)
        if not self.ready or share < _LEAST_SHARE or wanted > self._linked:
            return None
        try:
            (found,), (distances,) = self._graph.knn_query(direction, k=wanted, num_threads=1)
        except RuntimeError:  # It could not reach that many.
            return None
        kept = allowed[found]
        found, leading = found[kept][: 2 * count].astype(np.intp), distances[kept][:_PLACE]
        if len(found) < count or 1 - leading[-1] < _LEAST_COSINE * np.linalg.norm(direction):
            return None
        return np.concatenate([found, self._linked + allowed[self._linked :].nonzero()[0]])

    @property
    def _wanted(self) -> bool:
        return not self._given_up and threading.main_thread().is_alive()

    @property
    def _building(self) -> bool:
        return self._builder is not None and self._builder.is_alive()

    def _build(self) -> None:
        size = self._goal
        try:
            self._make_room(size)
            while self._wanted:
                if self._cleared:
                    batch = self._cleared[:_BATCH]
                    del self._cleared[: len(batch)]
                    self._link(np.array([row for row in batch if row < self._linked], np.intp))
                elif self._linked < size:
                    stop = min(self._linked + _BATCH, size)
                    self._link(np.arange(self._linked, stop))
                    self._linked = stop
                else:
                    return
        except (ImportError, MemoryError, RuntimeError):
            # A broken build of hnswlib, or no memory for the graph. The scan serves, and `status` says so.
            pass
        self._given_up, self._graph = True, None

    def _make_room(self, size: int) -> None:
        import hnswlib

        capacity = size + size // 4
        if self._graph is None:
            self._graph = hnswlib.Index("ip", self._dimensions)
            self._graph.init_index(capacity, M=_LINKS, ef_construction=_BUILD_EFFORT)
        elif size > self._graph.get_max_elements():
            self._graph.resize_index(capacity)

    def _link(self, rows: Rows) -> None:
        if len(rows):
            # Half of the cores are left to the user.
            self._graph.add_items(self._unit(rows), rows, num_threads=usable_cores() // 2 or 1)
