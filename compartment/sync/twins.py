"""What two vaults' memories need once they are together. Every vault settles alike, stamps included.

Each stamp moves by the least amount, so whatever a person decides elsewhere meanwhile wins a later merge.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from compartment.core.scope import TABLE as PROJECTS
from compartment.core.scope import KnownProjects
from compartment.core.session import Session
from compartment.memory import erased_texts, keys
from compartment.memory.erased_texts import ErasedTexts, stored_at
from compartment.memory.judgements import contest, reconcile
from compartment.memory.table import TABLE, is_live
from compartment.memory.twins import ended_at, holders, is_folded, told_at
from compartment.storage.changes import changed_after
from compartment.storage.connection import Row
from compartment.storage.stamps import Record, Stamps, worded_at
from compartment.storage.transactions import Snapshot, Transaction
from compartment.text.cleaning import normalise

_BATCH = 200
_FOLDED = "twin_of IS NOT NULL AND twin_of = superseded_by"
#: The fields that a memory does not simply take from the twin that decided them last.
_OWN_RULES = frozenset({"project", "pieces", "quarantined", "expires", "confirmed"})


def settle(session: Session, action: str, since: int = 0) -> int:
    """Leave at most one live memory for each text, and return how many went into a twin's history."""
    _break_rings(session, action)
    _unfold(session, action)
    _bin_forgotten_texts(session, action, since)
    with session.read() as snapshot:
        among = changed_after(snapshot.db, since, TABLE, PROJECTS)
        repeated = snapshot.db.execute(
            f"SELECT digest FROM {TABLE} WHERE digest IN (SELECT digest FROM {TABLE} WHERE {among}) "
            "GROUP BY digest HAVING count(*) > count(DISTINCT namespace)"
        ).fetchall()
    folded = 0
    for start in range(0, len(repeated), _BATCH):
        with session.write() as transaction:
            projects = KnownProjects(transaction)
            for (digest,) in repeated[start : start + _BATCH]:
                folded += sum(_fold(transaction, it, action) for it in _twins(transaction, projects, digest))
    _bin_followers(session, action)
    _one_in_each_slot(session, action, since)
    with session.write() as transaction:
        reconcile(transaction)
    return folded


def _one_in_each_slot(session: Session, action: str, since: int) -> None:
    """Where two vaults each stored under a key, the later value holds until a person chooses."""
    with session.read() as snapshot:
        among = changed_after(snapshot.db, since, TABLE, PROJECTS)
        crowded = snapshot.db.execute(
            f"SELECT namespace, slot, project FROM {TABLE} AS one WHERE {among} AND slot IS NOT NULL AND "
            f"superseded_by IS NULL AND EXISTS (SELECT 1 FROM {TABLE} WHERE slot = one.slot AND "
            "namespace = one.namespace AND superseded_by IS NULL AND key != one.key)"
        ).fetchall()
    for place in set(map(tuple, crowded)):
        with session.write() as transaction:
            rows = sorted(holders(transaction, *place), key=lambda row: row["quarantined"])
            for row in rows[1:]:
                winner = rows[0]["id"]
                if row["quarantined"]:
                    _set_state(transaction, row, action, superseded_by=winner)
                else:
                    _set_state(transaction, row, action, superseded_by=winner, revision_of=winner)
                    contest(transaction, row, rows[0])


def _unfold(session: Session, action: str) -> None:
    with session.read() as snapshot:
        keys = [row["key"] for row in snapshot.select(TABLE, _FOLDED) if _stands_alone(snapshot, row)]
    for key in keys:
        with session.write() as transaction:
            for row in filter(is_folded, transaction.by_keys(TABLE, [key])):
                _set_state(transaction, row, action, superseded_by=None, twin_of=None, forgotten=None)


def _stands_alone(snapshot: Snapshot, twin: Row) -> bool:
    """Say whether another vault has stored or trusted a folded twin since its memory lost that standing."""
    if (leader := _leader(snapshot, twin)) is None:
        return True
    if leader["digest"] != twin["digest"] and stored_at(twin) > worded_at(leader):
        return True
    if end := ended_at(snapshot, leader):
        return stored_at(twin) > max(end, stored_at(leader))
    trust, doubt = (Stamps(dict(row)).of("quarantined") for row in (twin, leader))
    return bool(leader["quarantined"] and not twin["quarantined"] and trust > doubt)


def _leader(snapshot: Snapshot, twin: Row) -> Row | None:
    """Return the memory that a twin was folded into in the end, unless that is gone."""
    return next((row for row in _successors(snapshot, twin) if not is_folded(row)), None)


def _successors(snapshot: Snapshot, row: Row) -> Iterator[Row]:
    seen = {None, row["id"]}
    while row["superseded_by"] not in seen:
        if not (found := snapshot.select(TABLE, "id = ?", [row["superseded_by"]])):
            return
        row = found[0]
        seen.add(row["id"])
        yield row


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
                _set_state(transaction, row, action, superseded_by=None, revision_of=None, twin_of=None)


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


def _bin_forgotten_texts(session: Session, action: str, since: int) -> None:
    """A memory that was forgotten and swept takes along the twins that had been learned by then."""
    with session.read() as snapshot:
        erased = ErasedTexts(snapshot)
        among = changed_after(snapshot.db, since, TABLE, erased_texts.TABLE, PROJECTS)
        query = f"SELECT * FROM {TABLE} WHERE {among} AND coalesce(superseded_by, forgotten, pack) IS NULL"
        due = [
            (row, forgotten)
            for row in (snapshot.db.execute(query) if erased else ())
            if (forgotten := erased.latest(row, shredded=False)) and told_at(row) < forgotten
        ]
    for row, forgotten in due:
        with session.write() as transaction:
            if transaction.by_keys(TABLE, [row["key"]]) == [row]:
                _set_state(transaction, row, action, forgotten=forgotten)


def _bin_followers(session: Session, action: str) -> None:
    """A memory that one vault forgot takes along the wordings and twins that only the other knew."""
    query = (
        f"SELECT follower.*, memory.forgotten AS due FROM {TABLE} AS memory JOIN {TABLE} AS follower "
        "ON follower.superseded_by = memory.id AND memory.id IN (follower.revision_of, follower.twin_of) "
        f"WHERE follower.forgotten IS NULL AND memory.forgotten IS NOT NULL LIMIT {_BATCH}"
    )
    while True:
        with session.write() as transaction:
            rows = transaction.db.execute(query).fetchall()
            for row in rows:
                _set_state(transaction, row, action, forgotten=row["due"])
        if not rows:
            return


def _twins(snapshot: Snapshot, projects: KnownProjects, digest: int) -> list[list[Row]]:
    groups = defaultdict(list)
    order = "ORDER BY quarantined, created, id"
    for row in snapshot.select(TABLE, "digest = ? AND revision_of IS NULL", [digest], order):
        project = row["project"] and projects.with_label(row["project"]).label
        groups[row["namespace"], project, row["pack"], normalise(row["text"])].append(row)
    return [twins for twins in groups.values() if len(twins) > 1]


def _fold(transaction: Transaction, twins: list[Row], action: str) -> int:
    """What ended one twin ends those told before it. Of the rest, the first trusted telling stays."""
    # What a twin has gained may bring an expired memory back to life.
    twins = _gather(transaction, twins, action)
    ended = sorted(twins, key=lambda twin: (ended_at(transaction, twin), twin["id"]), reverse=True)
    kept: list[Row] = []
    folded = 0
    for twin in (twin for twin in twins if is_live(twin, transaction)):
        alike = (other for other in ended if _ends(transaction, other, twin))
        if leader := next((other for other in (*alike, *kept) if not keys.differ(other, twin)), None):
            _set_state(transaction, twin, action, superseded_by=leader["id"], twin_of=leader["id"])
            folded += 1
        else:
            kept.append(twin)
    if folded:
        _gather(transaction, transaction.by_keys(TABLE, [twin["key"] for twin in twins]), action)
    return folded


def _gather(transaction: Transaction, twins: list[Row], action: str) -> list[Row]:
    """Give each memory that has not been ended the terms of the twins folded into it. Return them all."""
    folded = [(_leader(transaction, twin), dict(twin)) for twin in twins if is_folded(twin)]
    rows = []
    for row in twins:
        own = [twin for leader, twin in folded if leader == row]
        record = transaction.tables[TABLE].record(row)
        is_open = own and row["superseded_by"] is None and row["forgotten"] is None
        gathered = _gathered(record, own) if is_open else record
        rows.append(row if gathered == record else transaction.update(TABLE, row, gathered, action))
    return rows


def _ends(snapshot: Snapshot, ended: Row, twin: Row) -> bool:
    return (
        told_at(twin) < ended_at(snapshot, ended)
        and ended["quarantined"] <= twin["quarantined"]
        and twin["id"] not in (row["id"] for row in _successors(snapshot, ended))
    )


def _gathered(first: Record, twins: list[Record]) -> Record:
    """Return a memory with its twins' terms: their storing counts as a repeat, and their edits as its own."""
    memory, stamps = dict(first), Stamps(first)
    noted = [(twin, Stamps(twin)) for twin in twins]
    for twin, theirs in noted:
        if twin["quarantined"] and theirs.fields.get("quarantined", 0) > stamps.of("quarantined"):
            memory["quarantined"], stamps.fields["quarantined"] = 1, theirs.of("quarantined")
    peers = [(twin, theirs) for twin, theirs in noted if twin["quarantined"] <= memory["quarantined"]]
    edited = max(it.fields.get("expires", 0) for it in (stamps, *(theirs for _, theirs in peers)))
    stamps.fields["expires"] = max(edited, stamps.of("expires"))
    lives = (life for _, theirs in peers for life in theirs.lives)
    stamps.lengthen([(max(at, stamps.of("expires")), end) for at, end in lives if at >= edited])
    for twin, theirs in peers:
        stamps.take_tags(theirs)
        memory["confirmed"] = max(memory["confirmed"], twin["confirmed"])
        stamps.fields["confirmed"] = max(stamps.of("confirmed"), stored_at(twin))
        if "importance" not in stamps.fields:
            memory["importance"] = max(memory["importance"], twin["importance"])
        for field in (theirs.fields.keys() & memory.keys()) - _OWN_RULES:
            if theirs.of(field) > stamps.of(field):
                memory[field], stamps.fields[field] = twin[field], theirs.of(field)
    return memory | stamps.columns(memory)


def _set_state(transaction: Transaction, row: Row, action: str, **values: Any) -> None:
    transaction.update(TABLE, row, {**values, "state_changed": row["state_changed"] + 1}, action)
