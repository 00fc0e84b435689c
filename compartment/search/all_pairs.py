"""Finding the neighbours of every row, by the graph for as long as it proves good at that.

How many of a stored row's neighbours the graph reaches depends on the vault: it loses its way among hundreds
of rows that are all equally near. So spot checks compare it with the scan.
"""

from __future__ import annotations

from collections import deque
from statistics import fmean

import numpy as np

from compartment.embedding.embedder import Vector
from compartment.search.arrays import Mask, Rows
from compartment.search.vectors import Vectors

_ROWS_PER_CHECK = 20
_CHECKS = 100
_LEAST_AGREEMENT = 0.98


class AllPairs:
    """One job's searches. A short job never gets to use the graph, and would gain little."""

    def __init__(self) -> None:
        self._asked = 0
        self._agreement: deque[float] = deque(maxlen=_CHECKS)
        self._trusted = False

    def nearest(self, vectors: Vectors, direction: Vector, allowed: Mask, count: int) -> Rows:
        self._asked += 1
        if self._asked % _ROWS_PER_CHECK:
            return vectors.nearest(direction, allowed, count, by="any" if self._trusted else "scan")
        scanned = vectors.nearest(direction, allowed, count, by="scan")
        if len(scanned) and vectors.graph and vectors.graph.ready:
            self._agreement.append(np.isin(scanned, vectors.nearest(direction, allowed, count)).mean())
            self._trusted = len(self._agreement) == _CHECKS and fmean(self._agreement) >= _LEAST_AGREEMENT
        return scanned
