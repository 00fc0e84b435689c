"""The bin, the way back out of it, and erasing for good."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from datetime import timedelta

from compartment.errors import Conflict, InvalidInput
from compartment.memory.filters import Filter, in_state
from compartment.memory.shredding import finish_shred
from compartment.memory.table import MEMORIES, TABLE, is_binned, is_live, to_memory
from compartment.memory.writing import live_twins, refuse_reference
from compartment.records import Memory
from compartment.session import Session
from compartment.storage.connection import Row
from compartment.storage.instants import to_micros
from compartment.storage.transactions import Snapshot, Transaction

BIN_DAYS = 30
_SWEEP_BATCH = 500


def forget(session: Session, id: str, shred: bool) -> Memory:
    with session.write() as transaction:
        row = transaction.find(TABLE, id, "memory")
        refuse_reference(row)
        row = _discard(transaction, row, shred)
    if shred:
        finish_shred(session)
    return to_memory(row)


def forget_many(session: Session, chosen: Filter, shred: bool, dry_run: bool) -> int:
    if chosen.is_empty():
        raise InvalidInput("An empty filter would forget everything.", "Name a namespace, a tag or a date.")
    with session.browse(MEMORIES) as (catalogue, snapshot):
        mask = replace(chosen, added_tags=False).mask(catalogue, snapshot) & ~catalogue["reference"]
        keys = catalogue["key"][mask if shred else mask & in_state(catalogue, snapshot, "kept")].tolist()
    with session.write() as transaction:
        rows = transaction.by_keys(TABLE, keys)
        ids = {row["id"] for row in rows}
        # Earlier wordings go with their memory.
        rows = [row for row in rows if row["revision_of"] not in ids]
        for row in () if dry_run else rows:
            _discard(transaction, row, shred)
    if shred and not dry_run:
        finish_shred(session)
    return len(rows)


def restore(session: Session, id: str) -> Memory:
    with session.write() as transaction:
        row = transaction.find(TABLE, id, "memory")
        short = row["id"][:8]
        if is_live(row, transaction):
            raise Conflict(
                f"Memory {short} is neither in the bin nor replaced.", "There is nothing to restore."
            )
        binned = is_binned(row, transaction)
        comes_alive = not binned or row["superseded_by"] is None
        if comes_alive and (twins := live_twins(transaction, row["namespace"], row["text"])):
            raise Conflict(f"Memory {twins[0]['id'][:8]} already says the same as {short}.", "Use that one.")
        if not binned:
            return to_memory(
                transaction.update(TABLE, row, {"superseded_by": None, "revision_of": None}, "restore")
            )
        for wording in _earlier_wordings(transaction, row):
            if wording["forgotten"] == row["forgotten"]:
                _take_out_of_bin(transaction, wording)
        return to_memory(_take_out_of_bin(transaction, row))


def sweep(session: Session) -> int:
    """Erase all records that have waited out their time in the bin, and return how many were memories."""
    erased: Counter[str] = Counter()
    for table in (name for name, layout in session.engine.tables.items() if "forgotten" in layout.columns):
        # Looking first spares the usual case, that nothing is due, a wait for the write lock.
        while _is_anything_due(session, table):
            with session.write() as transaction:
                for row in _due(transaction, table, _SWEEP_BATCH):
                    transaction.erase(table, row)
                    erased[table] += 1
    if erased:
        session.engine.database.checkpoint(wait=False)
    return erased[TABLE]


def _discard(transaction: Transaction, row: Row, shred: bool) -> Row:
    if shred:
        transaction.erase(TABLE, row, "shred")
        return row
    for record in (*_earlier_wordings(transaction, row), row):
        if record["forgotten"] is None:
            record = transaction.update(TABLE, record, {"forgotten": transaction.micros}, "forget")
    return record


def _take_out_of_bin(transaction: Transaction, row: Row) -> Row:
    expired = row["expires"] is not None and row["expires"] <= transaction.micros
    return transaction.update(
        TABLE, row, {"forgotten": None, **({"expires": None} if expired else {})}, "restore"
    )


def _earlier_wordings(snapshot: Snapshot, row: Row) -> list[Row]:
    return snapshot.select(TABLE, "revision_of = ?", [row["id"]])


def _is_anything_due(session: Session, table: str) -> bool:
    with session.read() as snapshot:
        return bool(_due(snapshot, table, 1))


def _due(snapshot: Snapshot, table: str, limit: int) -> list[Row]:
    cutoff = to_micros(snapshot.now - timedelta(days=BIN_DAYS))
    condition = "forgotten <= ?1 OR expires <= ?1" if table == TABLE else "forgotten <= ?1"
    return snapshot.select(table, condition, [cutoff], f"LIMIT {limit}")
