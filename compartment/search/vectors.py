"""The meaning channel: one bit a dimension to shortlist, then a SIMD scan of the int8 vectors.

How many of a stored row's neighbours the graph reaches depends on the vault: it loses its way among hundreds
of rows that are all equally near. So spot checks compare it with the scan.
"""

from __future__ import annotations

import math
from collections import deque
from statistics import fmean
from typing import Literal

import numkong
import numpy as np
from numpy.typing import NDArray

from compartment.embedding.embedder import Vector, quantise
from compartment.search.arrays import Growing, Mask, Rows, Scores, best
from compartment.search.hnsw import Hnsw

_BLOCK = 8192
# A packed block cannot grow. So the newest rows are shortlisted unseen, until there are this many.
_MAX_UNPACKED = 64
# The cut is found in a sample, of which about this many rows make the shortlist.
_SAMPLED = 40
# Chance moves a row's distance by √dimensions / 2 bits. The shortlist reaches this many times that beyond
# the row at this place, which makes it longer only where no rows stand out.
_REACH, _PLACE = 2.7, 10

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

_ROWS_PER_CHECK = 20
_CHECKS = 100
_LEAST_AGREEMENT = 0.98


class BitIndex:
    """The signs of a matrix's rows, in blocks that fit the processor's cache.

    numkong's packed form takes three times the room and, on some processors, ten times as long.
    """

    def __init__(self, matrix: Growing) -> None:
        self._matrix = matrix
        self._blocks: list[NDArray[np.uint64]] = []
        self._packed = 0

    def refresh(self, rows: Rows) -> None:
        """Take note that these rows of the matrix have changed."""
        for block in set((rows[rows < self._packed] // _BLOCK).tolist()):
            self._blocks[block] = self._pack(block * _BLOCK, self._packed)

    def closest(self, vector: NDArray[np.int8], allowed: Mask, length: int, population: int) -> Rows:
        """Return `length` or more of the `population` allowed rows: those whose signs agree the most."""
        distances = self._distances(_bits(vector[None]))
        packed, among = distances[: self._packed], allowed[: self._packed]
        step, share = length // _SAMPLED or 1, length / population
        sample = packed[::step][among[::step]]
        if len(sample) * share < _SAMPLED / 2:
            sample = packed[among]
        furthest = int(np.bincount(sample).cumsum().searchsorted(int(len(sample) * share) + 1))
        rows: Rows = ((distances <= furthest) & allowed).nonzero()[0]
        leading = np.sort(packed[rows[rows < self._packed]])[:_PLACE]
        reach = int(leading[-1]) + round(_REACH * math.sqrt(len(vector)) / 2)
        return rows if reach <= furthest else ((distances <= reach) & allowed).nonzero()[0]

    def _distances(self, ours: NDArray[np.uint64]) -> NDArray[np.uint16]:
        size = len(self._matrix.values)
        if size - self._packed > _MAX_UNPACKED:
            whole = self._packed // _BLOCK
            self._blocks[whole:] = [self._pack(start, size) for start in range(whole * _BLOCK, size, _BLOCK)]
            # Last, so that an interrupt leaves no row counted that has no block.
            self._packed = size
        distances = np.zeros(size, np.uint16)
        for start, block in zip(range(0, size, _BLOCK), self._blocks, strict=False):
            differing = np.bitwise_count(block ^ ours)
            np.add.reduce(differing, 0, np.uint16, out=distances[start : start + block.shape[1]])
        return distances

    def _pack(self, start: int, size: int) -> NDArray[np.uint64]:
        return _bits(self._matrix.values[start : min(start + _BLOCK, size)])


def _bits(vectors: NDArray[np.int8]) -> NDArray[np.uint64]:
    """Return a column of 64-bit words for each vector."""
    signs = np.zeros((len(vectors), -(-vectors.shape[1] // 64) * 64), np.bool_)
    np.greater(vectors, 0, out=signs[:, : vectors.shape[1]])
    return np.packbits(signs, axis=1).view(np.uint64).T.copy()


class Vectors:
    def __init__(self, dimensions: int) -> None:
        self.dimensions = dimensions
        self._matrix = Growing(np.int8, dimensions)
        #: What turns a row into a unit vector; 0 for a passage that has none.
        self._scales = Growing(np.float32)
        self._bits = BitIndex(self._matrix)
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

    def part(self, rows: Rows) -> Vectors:
        part = Vectors(self.dimensions)
        part._take_in(self._matrix.values.take(rows, 0))
        return part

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
        self._bits.refresh(rows)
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
                rows = self._bits.closest(ours, allowed, round(length), population)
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
