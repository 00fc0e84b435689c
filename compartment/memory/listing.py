"""Reading memories without a question: pages of them, and one memory's history."""

from __future__ import annotations

from itertools import compress
from typing import Literal

import numpy as np

from compartment.arguments import cursor_parts, require_between
from compartment.memory.filters import Filter, in_state
from compartment.memory.staleness import checked, stale_among
from compartment.memory.table import MEMORIES, TABLE, find_memory, is_binned, to_memory
from compartment.records import Memory, Page
from compartment.search.arrays import Mask, Rows
from compartment.search.catalogue import Catalogue
from compartment.session import Session
from compartment.storage.connection import Row
from compartment.storage.transactions import Snapshot

_State = Literal["live", "superseded", "bin"]
_CURSOR = r"(-?\d{1,19})\.([0-9a-f]{1,12})"


def list_memories(
    session: Session,
    chosen: Filter,
    state: _State,
    order: Literal["newest", "expiring"],
    limit: int | None,
    cursor: str | None,
    stale: bool,
) -> Page[Memory]:
    require_between("limit", limit, 1, 10**9)
    stale_keys = _stale_keys(session, chosen, state) if stale else None
    with session.browse(MEMORIES) as (catalogue, snapshot):
        mask = _listed(catalogue, snapshot, chosen, state)
        if stale_keys is not None:
            mask &= np.isin(catalogue["key"], stale_keys)
        column, sign = ("created", -1) if order == "newest" else ("until", 1)
        if order == "expiring":
            mask &= catalogue["until"] < np.iinfo(np.int64).max
        total = int(np.count_nonzero(mask))
        if cursor is not None:
            mask &= _after(cursor, catalogue, column, sign)
        rows = first_by(catalogue, mask, column, sign, limit)
        following = None
        if len(rows) < np.count_nonzero(mask):
            following = f"{catalogue[column][rows[-1]]}.{catalogue['key'][rows[-1]]:x}"
        records = snapshot.by_keys(TABLE, catalogue["key"][rows].tolist())
    return Page(checked(session, map(to_memory, records)), total, following)


def _listed(catalogue: Catalogue, snapshot: Snapshot, chosen: Filter, state: _State) -> Mask:
    own: Mask = ~catalogue["reference"]
    return chosen.mask(catalogue, snapshot) & in_state(catalogue, snapshot, state) & own


def _stale_keys(session: Session, chosen: Filter, state: _State) -> list[int]:
    with session.read() as snapshot:
        rows = snapshot.select(TABLE, "depends_on IS NOT NULL")
    with session.browse(MEMORIES) as (catalogue, snapshot):
        keys = catalogue["key"][_listed(catalogue, snapshot, chosen, state)]
    wanted = np.isin([row["key"] for row in rows], keys)
    return stale_among(session, compress(rows, wanted))


def first_by(catalogue: Catalogue, mask: Mask, column: str, sign: int, limit: int | None) -> Rows:
    """Return the chosen rows in the order of `sign * column`; of equals, the one stored later first."""
    rows = np.flatnonzero(mask)[::-1]
    values = sign * catalogue[column][rows]
    if limit is not None and limit < len(rows):
        leading = values <= np.partition(values, limit - 1)[limit - 1]
        rows, values = rows[leading], values[leading]
    return rows[np.argsort(values, kind="stable")[:limit]]


def _after(cursor: str, catalogue: Catalogue, column: str, sign: int) -> Mask:
    """A cursor names a place in the order, so writes between two pages neither repeat nor hide a memory."""
    parts = cursor_parts(cursor, _CURSOR)
    values, last = sign * catalogue[column], sign * int(parts[1])
    later: Mask = (values > last) | ((values == last) & (catalogue["key"] < int(parts[2], 16)))
    return later


def history(session: Session, id: str) -> list[Memory]:
    with session.read() as snapshot:
        line = _line_of(snapshot, find_memory(snapshot, id))
        memories = [to_memory(row) for row in line if not is_binned(row, snapshot)]
    return checked(session, memories)


def _line_of(snapshot: Snapshot, row: Row) -> list[Row]:
    """Return all that the latest successor of a memory has replaced, oldest first, and that successor."""
    seen = {row["id"]}
    while row["superseded_by"] not in (None, *seen):
        if not (successor := snapshot.select(TABLE, "id = ?", [row["superseded_by"]])):
            break
        row = successor[0]
        seen.add(row["id"])
    line, seen = [row], {row["id"]}
    for newer in line:
        older = snapshot.select(TABLE, "superseded_by = ?", [newer["id"]], "ORDER BY created DESC, key DESC")
        line += [record for record in older if record["id"] not in seen]
        seen.update(record["id"] for record in older)
    return line[::-1]
