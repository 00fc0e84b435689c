"""What a user said that may be worth keeping. It waits in review, where no search or recall finds it."""

from __future__ import annotations

import hashlib
from datetime import timedelta

from compartment.core.session import Session
from compartment.memory.erased_texts import ErasedTexts
from compartment.memory.twins import same_text_in
from compartment.records import Kind, Memory, Question
from compartment.storage.connection import Row
from compartment.storage.instants import from_micros, to_micros
from compartment.storage.transactions import Snapshot, is_erased, is_held
from compartment.text.cleaning import as_retyped, digest
from compartment.text.dates import local_day
from compartment.text.importance import importance_of

SUGGESTIONS = "suggestions"
SOURCE = "the user, in a prompt"
KEPT_DAYS = 30


def suggest(
    session: Session,
    text: str,
    kind: Kind,
    confidence: float,
    *,
    namespace: str,
    project: str | None,
    conversation: str | None,
) -> bool:
    """Return whether it is news. What is known, was erased or was declined is not suggested."""
    place = {"namespace": namespace, "project": project}
    with session.write() as transaction:
        id = hashlib.sha256(f"{namespace}:{project}:{digest(as_retyped(text))}".encode()).hexdigest()[:32]
        if (
            is_held(transaction.db, SUGGESTIONS, id)
            or is_erased(transaction.db, SUGGESTIONS, id)
            or same_text_in(transaction, namespace, text, project)
            or ErasedTexts(transaction).bars(place | {"digest": digest(text)})
        ):
            return False
        said = {"text": text, "kind": kind, "agent": transaction.agent, "conversation": conversation}
        transaction.insert(
            SUGGESTIONS, {"id": id, **place, **said, "confidence": round(confidence, 3)}, "suggest"
        )
    return True


def waiting(snapshot: Snapshot) -> list[Row]:
    """What has become a memory by another way since is no question any more."""
    rows = snapshot.select(SUGGESTIONS, "changed > ?", [_oldest(snapshot)], "ORDER BY key DESC")
    return [it for it in rows if not same_text_in(snapshot, it["namespace"], it["text"], it["project"])]


def drop_unanswered(session: Session) -> None:
    with session.read() as snapshot:
        due = snapshot.select(SUGGESTIONS, "changed <= ?", [_oldest(snapshot)], "LIMIT 1")
    if due:
        with session.write() as transaction:
            for row in transaction.select(SUGGESTIONS, "changed <= ?", [_oldest(transaction)]):
                transaction.remove(SUGGESTIONS, row, "expire")


def _oldest(snapshot: Snapshot) -> int:
    return to_micros(snapshot.now - timedelta(days=KEPT_DAYS))


def as_question(row: Row) -> Question:
    said = from_micros(row["changed"])
    memory = Memory(
        **{name: row[name] for name in ("id", "text", "kind", "agent", "namespace", "project")},
        expires=None,
        superseded_by=None,
        forgotten=None,
        pack=None,
        stale=None,
        source=SOURCE,
        tags=(),
        auto_tags=(),
        importance=importance_of(row["text"], row["kind"]),
        discovered=local_day(said),
        created=said,
        confirmed=said,
        quarantined=False,
    )
    return Question(row["id"], None, memory, False, row["confidence"], said)
