"""What two vaults' memories need once they are together. Every vault settles alike, stamps included.

Each stamp moves by the least amount, so whatever a person decides elsewhere meanwhile wins a later merge.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from compartment.memory.table import TABLE, encode_tags, is_live
from compartment.session import Session
from compartment.storage.connection import Row
from compartment.storage.transactions import Snapshot, Transaction
from compartment.text.cleaning import normalise

_BATCH = 200


def settle(session: Session, action: str) -> int:
    """Leave one live memory for each text, and return how many repeats went into its history."""
    _break_rings(session, action)
    _bin_wordings(session, action)
    with session.read() as snapshot:
        repeated = snapshot.db.execute(
            f"SELECT digest FROM {TABLE} WHERE superseded_by IS NULL AND forgotten IS NULL "
            "GROUP BY digest HAVING count(*) > count(DISTINCT namespace)"
        ).fetchall()
    folded = 0
    for start in range(0, len(repeated), _BATCH):
        with session.write() as transaction:
            for (digest,) in repeated[start : start + _BATCH]:
                folded += sum(_fold(transaction, twins, action) for twins in _twins(transaction, digest))
    return folded


def _break_rings(session: Session, action: str) -> None:
    """Where each vault replaced the other's choice, none would be live. The latest choice holds."""
    with session.read() as snapshot:
        rings = list(_rings(snapshot))
    for ring in rings:
        with session.write() as transaction:
            rows = transaction.select(
                TABLE, "id IN (SELECT value FROM json_each(?))", [json.dumps(list(ring))]
            )
            if {row["id"]: row["superseded_by"] for row in rows} == ring:
                chosen = ring[max(rows, key=lambda row: (row["state_changed"], row["id"]))["id"]]
                (row,) = (row for row in rows if row["id"] == chosen)
                _set_state(transaction, row, action, superseded_by=None, revision_of=None)


def _rings(snapshot: Snapshot) -> Iterator[dict[str, str]]:
    # One that names itself is no ring: it went into history with nothing to take its place.
    query = f"SELECT id, superseded_by FROM {TABLE} WHERE superseded_by IS NOT NULL AND superseded_by != id"
    successors: dict[str, str] = dict(map(tuple, snapshot.db.execute(query)))
    for id in list(successors):
        line: dict[str, str] = {}
        while id in successors:
            line[id] = successors.pop(id)
            id = line[id]
        if id in line:
            yield dict(list(line.items())[list(line).index(id) :])


def _bin_wordings(session: Session, action: str) -> None:
    """A memory that one vault forgot takes along the wordings that only the other knew."""
    query = (
        f"SELECT wording.*, memory.forgotten AS due FROM {TABLE} AS wording "
        f"JOIN {TABLE} AS memory ON memory.id = wording.revision_of "
        f"WHERE wording.forgotten IS NULL AND memory.forgotten IS NOT NULL LIMIT {_BATCH}"
    )
    while True:
        with session.write() as transaction:
            rows = transaction.db.execute(query).fetchall()
            for row in rows:
                _set_state(transaction, row, action, forgotten=row["due"])
        if not rows:
            return


def _twins(snapshot: Snapshot, digest: int) -> list[list[Row]]:
    groups = defaultdict(list)
    for row in snapshot.select(TABLE, "digest = ?", [digest], "ORDER BY quarantined, created, id"):
        if is_live(row, snapshot):
            groups[row["namespace"], row["pack"], normalise(row["text"])].append(row)
    return [twins for twins in groups.values() if len(twins) > 1]


def _fold(transaction: Transaction, twins: list[Row], action: str) -> int:
    """The first trusted telling stays. As its earlier wordings, the others are also shredded with it."""
    first, *others = twins
    peers = [twin for twin in twins if twin["quarantined"] == first["quarantined"]]
    expiries = [peer["expires"] for peer in peers]
    gathered = {
        "tags": encode_tags(list(dict.fromkeys(tag for peer in peers for tag in json.loads(peer["tags"])))),
        "confirmed": max(peer["confirmed"] for peer in peers),
        "importance": max(peer["importance"] for peer in peers),
        "expires": None if None in expiries else max(expiries),
    }
    if any(first[column] != value for column, value in gathered.items()):
        transaction.update(TABLE, first, {**gathered, "changed": first["changed"] + 1}, action)
    for other in others:
        _set_state(transaction, other, action, superseded_by=first["id"], revision_of=first["id"])
    return len(others)


def _set_state(transaction: Transaction, row: Row, action: str, **values: Any) -> None:
    transaction.update(TABLE, row, {**values, "state_changed": row["state_changed"] + 1}, action)
