"""Rival values: those that two vaults stored under one key, each without knowing of the other.

The later one holds. The other becomes an earlier wording of it, so that a person chooses between them as
between two rewordings.
"""

from __future__ import annotations

from contextlib import suppress

from compartment.core.session import Session
from compartment.errors import NotFound
from compartment.memory import judgements
from compartment.memory.api import Memories
from compartment.memory.table import TABLE, to_memory
from compartment.memory.twins import followers
from compartment.records import Memory
from compartment.storage.connection import Row
from compartment.storage.transactions import Transaction


def differ(one: Row, other: Row) -> bool:
    """Say whether two memories with one text are two values of a key all the same."""
    both = one["metadata"], other["metadata"]
    return one["slot"] is not None and None not in both and both[0] != both[1]


def close_questions(transaction: Transaction, replaced: Row) -> None:
    """A new value leaves nothing to choose among those before it."""
    line = {row["id"]: row for row in (replaced, *followers(transaction, replaced))}
    for lost in line.values():
        winner = line.get(lost["revision_of"])
        verdict = winner and judgements.verdict_on(transaction, lost["id"], winner["id"])
        if winner and verdict and verdict["verdict"] == "rival":
            judgements.decide(transaction, lost, winner, yes=True)


def prefer_older(session: Session, question: str, memories: Memories) -> Memory | None:
    """If a question is about a key's values, store the one that lost again, with its own metadata."""
    rows = []
    with session.read() as snapshot, suppress(NotFound):
        verdict = snapshot.find(judgements.JUDGEMENTS, question, "question")
        # A mere rewording shares its memory's instant of creation, and is brought back by an edit.
        lost = (
            "id = ?1 AND revision_of = ?2 AND slot IS NOT NULL "
            f"AND created != (SELECT created FROM {TABLE} WHERE id = ?2)"
        )
        rows = snapshot.select(TABLE, lost, [verdict["older"], verdict["newer"]])
    if not rows:
        return None
    older = to_memory(rows[0])
    stored = memories.store(
        older.text,
        source=older.source,
        kind=older.kind,
        tags=older.tags,
        namespace=older.namespace,
        importance=older.importance,
        expires=older.expires,
        project=older.project,
        key=older.key,
        metadata=older.metadata,
    )
    # Storing closes the question only where the key still held its newer side.
    with session.write() as transaction:
        for newer in transaction.select(TABLE, "id = ?", [rows[0]["revision_of"]]):
            judgements.decide(transaction, rows[0], newer, yes=True)
    return stored.memory
