"""The meaning channel: a SIMD scan of int8 vectors, one per passage, of a shortlist if that pays."""

from __future__ import annotations

from typing import Literal

import numkong
import numpy as np
from numpy.typing import NDArray

from compartment.embedding.embedder import Vector, quantise
from compartment.search.arrays import Growing, Mask, Rows, Scores, best
from compartment.search.hnsw import Hnsw
from compartment.search.signs import Signs

# The mean of a few vectors is mostly those vectors themselves, so it is shrunk as if by this many zeros.
_MEAN_SHRINKAGE = 20
# The one-bit scan hands on this many rows for each one wanted and a few more, and at least this share of all.
_SHORTLIST_FACTOR = 8
_SHORTLIST_SLACK = 5
_SHORTLIST_SHARE = 0.004
# Picking rows out costs about this many times as much as scanning them where they lie.
_PICKING_COST = 4
# Their floats stay in the processor's cache.
_ROWS_AT_ONCE = 512
# To overwrite a row of the graph costs as much as to add ten, so beyond this share it is built anew.
_MAX_CLEARED_SHARE = 0.1


class Vectors:
    def __init__(self, dimensions: int) -> None:
        self.dimensions = dimensions
        self._matrix = Growing(np.int8, dimensions)
        #: What turns a row into a unit vector; 0 for a passage that has none.
        self._scales = Growing(np.float32)
        self._signs = Signs(self._matrix)
        self.graph: Hnsw | None = None
        self._sum = np.zeros(dimensions, np.float64)
        self._count = 0
        self._partial_means: dict[frozenset[str], Vector] = {}

    def reserve(self, extra: int) -> None:
        self._matrix.reserve(extra)

    def append(self, joined: bytes) -> None:
        """Add rows, which are all zeros for a passage that has no vector."""
        matrix = np.frombuffer(joined, np.int8).reshape(-1, self.dimensions)
        for start in range(0, len(matrix), _ROWS_AT_ONCE):
            self._take_in(matrix[start : start + _ROWS_AT_ONCE])

    def _take_in(self, matrix: NDArray[np.int8]) -> None:
        floats = matrix.astype(np.float32)
        norms = np.sqrt(np.vecdot(floats, floats))
        scales = (norms > 0) / np.maximum(norms, 1)
        self._partial_means.clear()
        self._matrix.extend(matrix)
        self._scales.extend(scales)
        self._sum += np.einsum("i,ij->j", scales, floats)
        self._count += int(np.count_nonzero(scales))

    def clear(self, rows: Rows) -> None:
        self._partial_means.clear()
        self._sum -= self.unit(rows).sum(axis=0)
        self._count -= int(np.count_nonzero(self._scales.values[rows]))
        self._matrix.values[rows] = 0
        self._scales.values[rows] = 0
        self._signs.refresh(rows)
        if len(rows) > _MAX_CLEARED_SHARE * len(self._scales.values):
            self.drop_graph()
        elif self.graph:
            self.graph.clear(rows)

    def keep_graph(self, least: int) -> None:
        """Have a graph built and kept up, if there are at least this many rows. 0 means never."""
        size = len(self._scales.values)
        if 0 < least <= size:
            self.graph = self.graph or Hnsw(self.dimensions, self.unit)
            self.graph.keep_up(size)
        else:
            self.drop_graph()

    def drop_graph(self) -> None:
        graph, self.graph = self.graph, None
        if graph:
            graph.stop()

    @property
    def mean(self) -> Vector:
        """What all passages have in common. Taking it away leaves what tells them apart."""
        return (self._sum / (self._count + _MEAN_SHRINKAGE)).astype(np.float32)

    def mean_within(self, namespaces: frozenset[str], passages: Mask) -> Vector:
        """Return the mean of the passages of some namespaces. The whole mean would tell of the others."""
        if namespaces not in self._partial_means:
            scales = self._scales.values * passages
            total = np.einsum("i,ij->j", scales, self._matrix.values)
            self._partial_means[namespaces] = total / np.float32(np.count_nonzero(scales) + _MEAN_SHRINKAGE)
        return self._partial_means[namespaces]

    def unit(self, rows: Rows) -> NDArray[np.float32]:
        """Return these passages' unit vectors; all zeros for one that the model could not read."""
        vectors: NDArray[np.float32] = self._matrix.values.take(rows, 0).astype(np.float32)
        vectors *= self._scales.values[rows][:, None]
        return vectors

    def readable(self, rows: Rows) -> Mask:
        mask: Mask = self._scales.values[rows] > 0
        return mask

    def nearest(
        self, direction: Vector, allowed: Mask, count: int, *, by: Literal["any", "scan", "exact"] = "any"
    ) -> Rows:
        """Return the allowed passages that reach furthest in a direction, in no order.

        `by` rules out shortcuts: the graph misses some rows, and the one-bit scan hardly any.
        """
        ours, population = quantise(direction), int(np.count_nonzero(allowed))
        length = max((count + _SHORTLIST_SLACK) * _SHORTLIST_FACTOR, population * _SHORTLIST_SHARE)
        rows = None
        if by != "exact" and population > 2 * _PICKING_COST * length:
            if by == "any" and self.graph:
                rows = self.graph.shortlist(direction, allowed, count, population)
            if rows is None:
                rows = self._signs.closest(ours, allowed, round(length), population)
        if rows is None and population * _PICKING_COST <= len(allowed):
            rows = allowed.nonzero()[0]
        if rows is not None:
            scores = _dots(ours, self._matrix.values.take(rows, 0)) * self._scales.values[rows]
            return rows[best(scores, count)]
        scores = _dots(ours, self._matrix.values) * self._scales.values
        if population < len(allowed):
            scores[~allowed] = -np.inf
        rows = best(scores, count)
        return rows[allowed[rows]]


def _dots(vector: NDArray[np.int8], matrix: NDArray[np.int8]) -> Scores:
    if not len(matrix):
        return np.zeros(0, np.float32)
    dots: Scores = np.asarray(numkong.cdist(vector[None], matrix, metric="dot"))[0].astype(np.float32)
    return dots
