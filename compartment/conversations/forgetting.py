"""Erasing conversations: on request, and when the retention period is over. They have no bin."""

from __future__ import annotations

from compartment.conversations.table import IN_CONVERSATION, TABLE, kept_since, namespace_of
from compartment.memory.shredding import finish_shred
from compartment.session import Session
from compartment.storage.bin import GRACE_DAYS, Wait


def forget(session: Session, conversation: str, namespace: str | None) -> int:
    with session.write() as transaction:
        place = (conversation, namespace_of(transaction, conversation, namespace))
        rows = transaction.select(TABLE, IN_CONVERSATION, place)
        for row in rows:
            transaction.erase(TABLE, row, "shred")
    finish_shred(session)
    return len(rows)


def sweep(session: Session, *, asked: bool = False) -> int:
    """Erase the turns that are past the retention period, and return how many that was."""
    with session.read() as snapshot:
        wait = Wait(TABLE, "at < :until", kept_since(snapshot), 0 if asked else GRACE_DAYS)
    # No tombstones: another copy of the vault may have been told to keep turns longer.
    return session.sweep(wait, lambda transaction, row: transaction.drop(TABLE, row, "erase"), asked=asked)
