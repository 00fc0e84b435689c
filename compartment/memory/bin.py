"""The bin, the way back out of it, and erasing for good."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from compartment.core.session import Session
from compartment.errors import Conflict, InvalidInput, NotFound
from compartment.memory import judgements, review
from compartment.memory.erased_texts import ErasedTexts
from compartment.memory.shred import finish_shred, shred_memory
from compartment.memory.table import (
    MEMORIES,
    TABLE,
    Filter,
    in_state,
    is_binned,
    is_live,
    refuse_reference,
    to_memory,
)
from compartment.memory.twins import ended_at, followers, is_folded, next_stamp, spare, told_at
from compartment.records import BIN_DAYS, Memory
from compartment.storage.bin import Wait
from compartment.storage.connection import Row
from compartment.storage.instants import to_micros
from compartment.storage.transactions import Snapshot, Transaction


def forget(session: Session, id: str, shred: bool) -> Memory:
    with session.write() as transaction:
        row = transaction.find(TABLE, id, "memory")
        refuse_reference(row)
        row = _discard(transaction, row, shred)
        back = judgements.reconcile(transaction)
    review.judge_now(session, back)
    if shred:
        finish_shred(session)
    return to_memory(row)


def forget_many(session: Session, ids: Sequence[str], chosen: Filter, shred: bool, dry_run: bool) -> int:
    keys = _keys_meeting(session, ids, chosen, shred)
    with session.write() as transaction:
        rows = _to_forget(transaction, ids, keys, shred)
        for key in () if dry_run else [row["key"] for row in rows]:
            # Read anew: one may have gone with another.
            for row in transaction.by_keys(TABLE, [key]):
                _discard(transaction, row, shred)
        back = [] if dry_run else judgements.reconcile(transaction)
    review.judge_now(session, back)
    if shred and not dry_run:
        finish_shred(session)
    return len(rows)


def would_forget(session: Session, ids: Sequence[str], chosen: Filter, shred: bool) -> list[Memory]:
    keys = _keys_meeting(session, ids, chosen, shred)
    with session.read() as snapshot:
        return [*map(to_memory, _to_forget(snapshot, ids, keys, shred))]


def undo_forget(session: Session, id: str | None) -> list[Memory]:
    """What one call put in the bin has one instant in `forgotten`."""
    with session.write() as transaction:
        if id is None:
            last = transaction.select(TABLE, "forgotten IS NOT NULL", tail="ORDER BY forgotten DESC LIMIT 1")
            if not last:
                raise NotFound("Nothing that was forgotten is in the bin.", "There is nothing to restore.")
            instant = last[0]["forgotten"]
        elif (instant := transaction.find(TABLE, id, "memory")["forgotten"]) is None:
            raise Conflict(f"Memory {id[:8]} was not forgotten.", "Name one that was.")
        restored = []
        for row in _leading(transaction.select(TABLE, "forgotten = ?", [instant], "ORDER BY key")):
            # What was stored again since is back already.
            with suppress(Conflict):
                restored.append(to_memory(_restore(transaction, row)))
        judgements.reconcile(transaction)
    return restored


def _keys_meeting(session: Session, ids: Sequence[str], chosen: Filter, shred: bool) -> list[int]:
    if ids:
        if not chosen.is_empty():
            raise InvalidInput("Both ids and a filter were given.", "Give one or the other.")
        return []
    if chosen.is_empty():
        raise InvalidInput(
            "An empty filter would forget everything.", "Name ids, a namespace, a tag or a date."
        )
    with session.browse(MEMORIES) as (catalogue, snapshot):
        mask = replace(chosen, added_tags=False).mask(catalogue, snapshot) & ~catalogue["reference"]
        keys: list[int] = catalogue["key"][
            mask if shred else mask & in_state(catalogue, snapshot, "kept")
        ].tolist()
    return keys


def _to_forget(snapshot: Snapshot, ids: Sequence[str], keys: list[int], shred: bool) -> list[Row]:
    named = {(row := snapshot.find(TABLE, id, "memory"))["key"]: row for id in ids}.values()
    for row in named:
        refuse_reference(row)
    rows = [*named, *snapshot.by_keys(TABLE, keys)]
    return _leading([row for row in rows if shred or row["forgotten"] is None])


def _leading(rows: list[Row]) -> list[Row]:
    """Leave out the earlier wordings and folded twins that go with one of the others."""
    ids = {row["id"] for row in rows}
    return [row for row in rows if (row["twin_of"] if is_folded(row) else row["revision_of"]) not in ids]


def restore(session: Session, id: str) -> Memory:
    with session.write() as transaction:
        row = transaction.find(TABLE, id, "memory")
        doubted = judgements.doubts(transaction, [row["id"]])
        if doubted or (row["superseded_by"] and not is_binned(row, transaction)):
            judgements.vouch_for(transaction, row)
        if not doubted:
            _restore(transaction, row)
        judgements.reconcile(transaction)
        return review.as_it_is(transaction, row)


def _restore(transaction: Transaction, row: Row) -> Row:
    short = row["id"][:8]
    if is_live(row, transaction):
        raise Conflict(
            f"Memory {short} is not in the bin, replaced or outdated.", "There is nothing to restore."
        )
    binned = is_binned(row, transaction)
    comes_alive = not binned or row["superseded_by"] is None
    if comes_alive:
        review.refuse_twin(transaction, row)
    stamp = {"state_changed": max(next_stamp(transaction, dict(row)), row["state_changed"] + 1)}
    if binned:
        for follower in followers(transaction, row):
            if follower["forgotten"] == row["forgotten"]:
                _take_out_of_bin(transaction, follower, _following(follower))
        row = _take_out_of_bin(transaction, row, stamp)
        spare(transaction, row, row["state_changed"])
    else:
        alive = dict.fromkeys(("superseded_by", "revision_of", "twin_of"))
        replaced, row = row, transaction.update(TABLE, row, alive | stamp, "restore")
        if not (replaced["revision_of"] or is_folded(replaced)):
            judgements.take_pin_back(transaction, replaced)
    return row


def sweep(session: Session, *, asked: bool = False) -> int:
    """Erase all records that have waited out their time in the bin, and return how many were memories."""
    now = to_micros(session.now())
    for table, layout in session.engine.tables.items():
        if "forgotten" in layout.columns and table != TABLE:
            wait = Wait(table, "forgotten IS NOT NULL", now, BIN_DAYS)
            session.sweep(wait, partial(_sweep_record, table), asked=asked)
    wait = Wait(TABLE, "forgotten IS NOT NULL OR expires <= :until", now, BIN_DAYS)
    return session.sweep(wait, _sweep_memory, asked=asked)


def _sweep_record(table: str, transaction: Transaction, row: Row) -> None:
    transaction.sweep(table, row)


def _sweep_memory(transaction: Transaction, row: Row) -> None:
    erased, line = ErasedTexts(transaction), [row, *followers(transaction, row)]
    for told in line:
        if told["forgotten"] is not None:
            erased.add(transaction, told, ended_at(transaction, told), shredded=False)
    for told in reversed(line):
        transaction.sweep(TABLE, told)


def _discard(transaction: Transaction, row: Row, shred: bool) -> Row:
    if shred:
        shred_memory(transaction, row)
        return row
    binned = {"forgotten": transaction.micros}
    for follower in followers(transaction, row):
        if follower["forgotten"] is None:
            transaction.update(TABLE, follower, binned | _following(follower), "forget")
    if row["forgotten"] is not None:
        return row
    # Later than its last storing, whatever the clock says, or a twin in another vault would outlive it.
    stamp = max(transaction.micros, row["state_changed"] + 1, told_at(row) + 1)
    return transaction.update(TABLE, row, binned | {"state_changed": stamp}, "forget")


def _following(row: Row) -> dict[str, int]:
    """A twin only follows its memory, which must not outweigh its rewording in another vault."""
    return {"state_changed": row["state_changed"] + 1} if is_folded(row) else {}


def _take_out_of_bin(transaction: Transaction, row: Row, stamp: dict[str, int]) -> Row:
    expired = row["expires"] is not None and row["expires"] <= transaction.micros
    return transaction.update(
        TABLE, row, {"forgotten": None, **stamp, **({"expires": None} if expired else {})}, "restore"
    )
