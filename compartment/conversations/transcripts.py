"""Reading without a question: pages of conversations, their turns, and those around a passage."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from compartment.arguments import cursor_parts, require_between
from compartment.conversations.records import Conversation, Turn
from compartment.conversations.table import (
    IN_CONVERSATION,
    TABLE,
    TURNS,
    Filter,
    kept_since,
    namespace_of,
    to_turn,
)
from compartment.core.session import Session
from compartment.errors import NotFound
from compartment.records import Page
from compartment.search.arrays import Mask, Rows
from compartment.search.catalogue import Catalogue
from compartment.search.index import Index
from compartment.storage.connection import Row
from compartment.storage.instants import from_micros
from compartment.storage.transactions import Snapshot

MAX_LIMIT = 10**9

_CURSOR = r"(-?\d{1,18})\.([0-9a-f]{1,12})"
# The plus keeps the planner from choosing the index on `at`.
_KEPT = f"{IN_CONVERSATION} AND +at >= ?"

#: Stands for a neighbour beyond the start or the end of a conversation.
NOTHING = -1


def read(
    session: Session,
    conversation: str,
    namespace: str | None,
    around: str | None,
    limit: int,
    cursor: str | None,
) -> Page[Turn]:
    require_between("limit", limit, 1, MAX_LIMIT)
    with session.read() as snapshot:
        since = kept_since(snapshot)
        kept = (conversation, namespace_of(snapshot, conversation, namespace, since), since)
        if cursor is not None:
            after = _parse(cursor)
        else:
            after = (-1, 0) if around is None else _start_around(snapshot, kept, around, (limit - 1) // 2)
        rows = snapshot.select(
            TABLE,
            f"{_KEPT} AND (position, key) > (?, ?)",
            [*kept, *after],
            f"ORDER BY position, key LIMIT {limit + 1}",
        )
        (total,) = snapshot.db.execute(f"SELECT count(*) FROM {TABLE} WHERE {_KEPT}", kept).fetchone()
    following = _cursor(rows[-2]["position"], rows[-2]["key"]) if len(rows) > limit else None
    return Page(map(to_turn, rows[:limit]), total, following)


def _start_around(snapshot: Snapshot, kept: Sequence[object], name: str, lead: int) -> tuple[int, int]:
    """Return the place after which a page begins that has `lead` turns before the named one."""
    if not (named := snapshot.select(TABLE, f"{_KEPT} AND name = ?", [*kept, name])):
        raise NotFound(f"This conversation has no turn with the id {name[:64]!r}.")
    before = snapshot.select(
        TABLE,
        f"{_KEPT} AND (position, key) < (?, ?)",
        [*kept, named[0]["position"], named[0]["key"]],
        f"ORDER BY position DESC, key DESC LIMIT 1 OFFSET {lead}",
    )
    return (before[0]["position"], before[0]["key"]) if before else (-1, 0)


def list_conversations(
    session: Session, chosen: Filter, limit: int | None, cursor: str | None
) -> Page[Conversation]:
    require_between("limit", limit, 1, MAX_LIMIT)
    with session.browse(TURNS) as (catalogue, snapshot):
        kept = Filter().mask(catalogue, snapshot)
        rows = in_order(catalogue, kept & sharing_a_thread(catalogue, chosen.mask(catalogue, snapshot)))
        starts = np.flatnonzero(np.diff(catalogue["thread"][rows], prepend=-1))
        sizes = np.diff(starts, append=len(rows))
        started, ended = (
            extreme.reduceat(catalogue["at"][rows], starts) for extreme in (np.minimum, np.maximum)
        )
        last_keys = catalogue["key"][rows[starts + sizes - 1]]
        order = np.lexsort((-last_keys, -ended))
        if cursor is not None:
            at, key = _parse(cursor)
            order = order[((ended < at) | ((ended == at) & (last_keys < key)))[order]]
        page = order[:limit]
        lasts = snapshot.by_keys(TABLE, last_keys[page].tolist())
    following = _cursor(ended[page[-1]], last_keys[page[-1]]) if len(page) < len(order) else None
    summaries = map(_to_conversation, lasts, *(column[page].tolist() for column in (started, ended, sizes)))
    return Page(summaries, len(starts), following)


def sharing_a_thread(catalogue: Catalogue, turns: Mask | Rows) -> Mask:
    """Return which turns are in the same conversation as one of these."""
    threads = catalogue["thread"]
    chosen = np.zeros(len(threads), np.bool_)
    chosen[threads[turns]] = True
    mask: Mask = chosen[threads]
    return mask


def in_order(catalogue: Catalogue, turns: Mask) -> Rows:
    """Return the rows of these turns, conversation by conversation, as they were spoken."""
    rows = np.flatnonzero(turns)
    places = catalogue["thread"][rows].astype(np.int64) << 32 | catalogue["position"][rows]
    return rows[np.argsort(places, kind="stable")]


def _to_conversation(last: Row, started: int, ended: int, size: int) -> Conversation:
    return Conversation(
        id=last["conversation"],
        title=last["title"],
        agent=last["agent"],
        project=last["project"],
        namespace=last["namespace"],
        started=from_micros(started),
        ended=from_micros(ended),
        turns=size,
        last_turn=to_turn(last),
    )


def _cursor(value: int, key: int) -> str:
    return f"{value}.{key:x}"


def _parse(cursor: str) -> tuple[int, int]:
    parts = cursor_parts(cursor, _CURSOR)
    return int(parts[1]), int(parts[2], 16)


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
