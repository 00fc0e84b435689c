"""Reading without a question: pages of conversations, and pages of one conversation's turns."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from compartment.arguments import cursor_parts, require_between
from compartment.conversations.filters import Filter
from compartment.conversations.records import Conversation, Turn
from compartment.conversations.table import IN_CONVERSATION, TABLE, TURNS, kept_since, namespace_of, to_turn
from compartment.errors import NotFound
from compartment.records import Page
from compartment.search.arrays import Mask, Rows
from compartment.search.catalogue import Catalogue
from compartment.session import Session
from compartment.storage.connection import Row
from compartment.storage.instants import from_micros
from compartment.storage.transactions import Snapshot

MAX_LIMIT = 10**9

_CURSOR = r"(-?\d{1,18})\.([0-9a-f]{1,12})"
# The plus keeps the planner from choosing the index on `at`.
_KEPT = f"{IN_CONVERSATION} AND +at >= ?"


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
