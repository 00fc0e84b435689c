"""One bit for each dimension of a vector: an eighth of the bytes to scan, and enough to shortlist."""

from __future__ import annotations

import math
from typing import Any

import numkong
import numpy as np
from numpy.typing import NDArray

from compartment.cores import usable_cores
from compartment.search.arrays import Growing, Mask, Rows
from compartment.threads import Crew

_BLOCK = 8192
# A packed block cannot grow. So the newest rows are shortlisted unseen, until there are this many.
_MAX_UNPACKED = 64
_BLOCKS_FOR_A_THREAD = 16
# The cut is found in a sample, of which about this many rows make the shortlist.
_SAMPLED = 40
# Chance moves a row's distance by √dimensions / 2 bits. The shortlist reaches this many times that beyond
# the row at this place, which makes it longer only where no rows stand out.
_REACH, _PLACE = 2.7, 10


class Signs:
    """The signs of a matrix's rows, in the blocks that numkong scans fastest."""

    def __init__(self, matrix: Growing) -> None:
        self._matrix = matrix
        self._blocks: list[Any] = []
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

    def _distances(self, ours: NDArray[np.uint8]) -> NDArray[np.uint16]:
        size = len(self._matrix.values)
        if size - self._packed > _MAX_UNPACKED:
            whole = self._packed // _BLOCK
            self._blocks[whole:] = [self._pack(start, size) for start in range(whole * _BLOCK, size, _BLOCK)]
            # Last, so that an interrupt leaves no row counted that has no block.
            self._packed = size
        distances = np.zeros(size, np.uint16)
        worthwhile = len(self._blocks) // _BLOCKS_FOR_A_THREAD
        threads = min(usable_cores(), worthwhile) if worthwhile > 1 else 1

        def scan(first: int) -> None:
            for block in range(first, len(self._blocks), threads):
                found = np.asarray(numkong.hammings_packed(ours, self._blocks[block]))[0]
                distances[block * _BLOCK : block * _BLOCK + len(found)] = found

        if threads == 1:
            scan(0)
        else:
            with Crew(threads - 1) as pool:
                others = pool.map(scan, range(1, threads))
                scan(0)
                list(others)
        return distances

    def _pack(self, start: int, size: int) -> Any:
        rows = self._matrix.values[start : min(start + _BLOCK, size)]
        return numkong.hammings_pack(_bits(rows), dtype="uint1")


def _bits(vectors: NDArray[np.int8]) -> NDArray[np.uint8]:
    return np.packbits(vectors > 0, axis=1)
