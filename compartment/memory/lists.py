"""Reading memories without a question: pages of them, one memory's history, and the vault in numbers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import date
from itertools import compress
from typing import Literal

import numpy as np

from compartment.arguments import cursor_parts, require_between
from compartment.core.engine import Engine, embedder_for, model_in_use
from compartment.core.scope import KnownProjects
from compartment.core.session import Session
from compartment.errors import ModelMismatch, ModelUnavailable
from compartment.memory import readings, review
from compartment.memory.sources import checked, stale_among
from compartment.memory.table import (
    MEMORIES,
    TABLE,
    Filter,
    find_memory,
    in_state,
    is_binned,
    tags_in,
    to_memory,
)
from compartment.records import Memory, Page, Stats, Status
from compartment.search.arrays import Mask, Rows
from compartment.search.catalogue import Catalogue
from compartment.storage import changes
from compartment.storage.connection import Row
from compartment.storage.header import PAGE_BYTES
from compartment.storage.migrations import format_of
from compartment.storage.sync_state import SyncState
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
    if chosen.entity is not None:
        readings.catch_up(session, in_part=True)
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


def status(session: Session) -> Status:
    with session.browse(MEMORIES) as (catalogue, snapshot):
        db = snapshot.db
        visible = catalogue.within(snapshot.namespaces)
        own = visible & ~catalogue["reference"]
        model = model_in_use(db)
        # The size of the file and its number of changes would tell a confined caller of other namespaces.
        whole = snapshot.namespaces is None
        graph = session.engine.index(MEMORIES)[0].vectors.graph
        return Status(
            path=session.engine.database.path,
            vault_id=db.execute("SELECT id FROM vault").fetchone()[0],
            format=format_of(db),
            size=db.execute("PRAGMA page_count").fetchone()[0] * PAGE_BYTES if whole else 0,
            model=model["name"],
            model_sha256=model["sha256"],
            model_problem=_problem_with(model),
            memories=int(np.count_nonzero(own & in_state(catalogue, snapshot, "live"))),
            reference_facts=int(np.count_nonzero(visible & catalogue["reference"])),
            superseded=int(np.count_nonzero(own & in_state(catalogue, snapshot, "superseded"))),
            in_bin=int(np.count_nonzero(own & in_state(catalogue, snapshot, "bin"))),
            revision=changes.revision(db) if whole else 0,
            index="hnsw" if graph and graph.ready else "scan",
            index_progress=graph.progress if graph and whole else None,
            to_review=review.unsure(snapshot),
            unjudged=review.unjudged(snapshot) if whole else 0,
            unread=readings.backlog(snapshot) if whole else 0,
            problems=tuple(_problems(session.engine)) if whole else (),
            sync=SyncState.load(db).status(session.engine.last_round) if whole else None,
        )


def stats(session: Session, namespace: str | None) -> Stats:
    with session.browse(MEMORIES) as (catalogue, snapshot):
        live = own_live(catalogue, snapshot, namespace)
        tags: Counter[str] = Counter()
        for label, count in catalogue.counts("tags", live).items():
            for tag in tags_in(label):
                tags[tag] += count
        known, projects = KnownProjects(snapshot), Counter[str]()
        for label, count in catalogue.counts("project", live).items():
            projects[known.with_label(label).label] += count
        days, counts = np.unique(catalogue["day"][live], return_counts=True)
        return Stats(
            total=int(np.count_nonzero(live)),
            quarantined=int(np.count_nonzero(live & catalogue["quarantined"])),
            kinds=_largest_first(catalogue.counts("kind", live)),
            agents=_largest_first(catalogue.counts("agent", live)),
            namespaces=_largest_first(catalogue.counts("namespace", live)),
            projects=_largest_first(projects),
            tags=_largest_first(tags),
            days=list(zip(map(date.fromordinal, days.tolist()), counts.tolist(), strict=True)),
        )


def own_live(catalogue: Catalogue, snapshot: Snapshot, namespace: str | None) -> Mask:
    own: Mask = ~catalogue["reference"]
    return Filter(namespace=namespace).mask(catalogue, snapshot) & in_state(catalogue, snapshot, "live") & own


def _largest_first(counts: Mapping[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _problems(engine: Engine) -> Iterator[str]:
    yield from map(str, engine.database.receipt.losses())
    if fault := engine.database.checkpoint_fault:
        yield f"The latest changes are only in the vault's log (-wal). {fault}"
    for name, fault in sorted(engine.failing_chores.copy().items()):
        yield f"The keeper's {name} chore is failing. {fault}"


def _problem_with(model: Row) -> str | None:
    try:
        embedder_for(model)
    except (ModelMismatch, ModelUnavailable) as error:
        return str(error)
    return None
