"""Erasing conversations: on request, and when the retention period is over. They have no bin."""

from __future__ import annotations

from compartment.conversations.table import IN_CONVERSATION, TABLE, kept_since, namespace_of
from compartment.memory.shredding import finish_shred
from compartment.session import Session
from compartment.storage.connection import Row
from compartment.storage.transactions import Snapshot

_SWEEP_BATCH = 200


def forget(session: Session, conversation: str, namespace: str | None) -> int:
    with session.write() as transaction:
        place = (conversation, namespace_of(transaction, conversation, namespace))
        rows = transaction.select(TABLE, IN_CONVERSATION, place)
        for row in rows:
            transaction.erase(TABLE, row, "shred")
    finish_shred(session)
    return len(rows)


def sweep(session: Session) -> int:
    """Erase the turns that are past the retention period, and return how many that was."""
    with session.read() as snapshot:
        # Looking first spares the usual case, that nothing is due, a wait for the write lock.
        due = _due(snapshot, 1)
    erased = 0
    while due:
        with session.write() as transaction:
            due = _due(transaction, _SWEEP_BATCH)
            for row in due:
                transaction.erase(TABLE, row)
        erased += len(due)
    if erased:
        session.engine.database.checkpoint(wait=False)
    return erased


def _due(snapshot: Snapshot, limit: int) -> list[Row]:
    return snapshot.select(TABLE, "at < ?", [kept_since(snapshot)], f"LIMIT {limit}")
