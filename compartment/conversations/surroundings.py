"""What was said before and after a passage."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from compartment.conversations.reading import in_order, sharing_a_thread
from compartment.search.arrays import Mask, Rows
from compartment.search.index import Index

#: Stands for a neighbour beyond the start or the end of a conversation.
NOTHING = -1


class Surroundings:
    """The order of the conversations that some passages are in. Only `kept` turns count as neighbours."""

    def __init__(self, index: Index, kept: Mask, passages: Rows) -> None:
        self._owners = index.owners
        self._threads = index.catalogue["thread"]
        self._line = in_order(
            index.catalogue, kept & sharing_a_thread(index.catalogue, self._owners[passages])
        )
        self._places = np.empty(len(kept), np.intp)
        self._places[self._line] = np.arange(len(self._line))

    def turns_beside(self, turns: Rows, step: int) -> Rows:
        """Return the turn before (-1) or after (1) each of these."""
        places = self._places[turns] + step
        beside = self._line.take(places, mode="clip")
        return np.where((beside != turns) & (self._threads[beside] == self._threads[turns]), beside, NOTHING)

    def beside(self, passages: Rows, step: int) -> Rows:
        """Return the passage before (-1) or after (1) each of these, in its own turn or the next one."""
        found = np.full(len(passages), NOTHING)
        real = passages != NOTHING
        rows = passages[real]
        turns = self._owners[rows]
        adjacent = (rows + step).clip(0, len(self._owners) - 1)
        others = self.turns_beside(turns, step).astype(self._owners.dtype)
        if step > 0:
            edges: NDArray[np.intp] = np.searchsorted(self._owners, others)
        else:
            edges = np.searchsorted(self._owners, others, side="right") - 1
        within = (adjacent != rows) & (self._owners[adjacent] == turns)
        found[real] = np.where(within, adjacent, np.where(others == NOTHING, NOTHING, edges))
        return found
