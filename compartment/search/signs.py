"""One bit for each dimension of a vector: an eighth of the bytes to scan, and enough to shortlist."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from compartment.search.arrays import Mask, Rows

# Small enough for a block and what is computed from it to stay in the processor's cache.
_BLOCK = 8192
_SAMPLE = 4096


class Signs:
    """Blocks hold each 64-bit word of their rows side by side, so that numpy can count bits with SIMD."""

    def __init__(self) -> None:
        self._blocks: list[NDArray[np.uint64]] = []
        self._size = 0

    def append(self, vectors: NDArray[np.int8]) -> None:
        words = _words(vectors).T
        while words.size:
            if not (start := self._size % _BLOCK):
                self._blocks.append(np.zeros((len(words), _BLOCK), np.uint64))
            count = min(words.shape[1], _BLOCK - start)
            self._blocks[-1][:, start : start + count] = words[:, :count]
            self._size += count
            words = words[:, count:]

    def clear(self, rows: Rows) -> None:
        for row in rows.tolist():
            self._blocks[row // _BLOCK][:, row % _BLOCK] = 0

    def closest(self, vector: NDArray[np.int8], allowed: Mask, share: float) -> Rows:
        """Return about this share of the allowed rows: those whose signs agree most with a vector's."""
        ours = _words(vector[None]).T
        distances = np.empty(self._size, np.uint16)
        for start, block in zip(range(0, self._size, _BLOCK), self._blocks, strict=True):
            differing = np.bitwise_count(block[:, : self._size - start] ^ ours)
            np.add.reduce(differing, axis=0, dtype=np.uint16, out=distances[start : start + _BLOCK])
        step = 1 + self._size // _SAMPLE
        sample = distances[::step][allowed[::step]]
        if len(sample) * share < 40:
            sample = distances[allowed]
        place = int(len(sample) * share)
        furthest = int(np.bincount(sample).cumsum().searchsorted(place))
        rows: Rows = ((distances <= furthest) & allowed).nonzero()[0]
        return rows


def _words(vectors: NDArray[np.int8]) -> NDArray[np.uint64]:
    """Dimensions beyond the last whole word are left out."""
    return np.packbits(vectors[:, : vectors.shape[1] // 64 * 64] > 0, axis=1).view(np.uint64)
