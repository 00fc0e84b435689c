"""Rival changes: two rewordings, or two replacements, of one fact, each made without knowing of the other.

The merge picks one, alike in every vault. This puts the pair before a person.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from compartment.core.session import Session
from compartment.memory import judgements, review
from compartment.memory.table import TABLE, is_live
from compartment.records import Question
from compartment.storage.changes import changed_after
from compartment.storage.connection import Row
from compartment.storage.stamps import Record
from compartment.storage.transactions import Snapshot


def note_replacements(session: Session, arriving: Sequence[Record]) -> None:
    """Call this before the records are joined, after which each names one successor."""
    theirs = {row["id"]: row["superseded_by"] for row in arriving if _is_replaced(row)}
    if not theirs:
        return
    with session.read() as snapshot:
        ours = snapshot.select(TABLE, "id IN (SELECT value FROM json_each(?))", [json.dumps(list(theirs))])
    pairs = [(row["superseded_by"], theirs[row["id"]]) for row in ours if _is_replaced(row)]
    if pairs := [(one, other) for one, other in pairs if one != other]:
        with session.write() as transaction:
            transaction.db.executemany("INSERT OR IGNORE INTO rival_successors VALUES (?, ?)", pairs)


def _is_replaced(row: Row | Record) -> bool:
    return row["superseded_by"] not in (None, row["id"], row["revision_of"], row["twin_of"])


def raise_questions(session: Session, since: int) -> None:
    with session.write() as transaction:
        pairs = [*_replacements(transaction), *_rewordings(transaction, since)]
        for older, newer in pairs:
            judgements.contest(transaction, older, newer)
        transaction.db.execute("DELETE FROM rival_successors")
        judgements.reconcile(transaction, [row["id"] for pair in pairs for row in pair])


def _replacements(snapshot: Snapshot) -> Iterator[tuple[Row, Row]]:
    for ids in snapshot.db.execute("SELECT one, other FROM rival_successors").fetchall():
        one, other = (judgements.current(snapshot, id) for id in ids)
        if one and other and one["digest"] != other["digest"]:
            older, newer = sorted((one, other), key=lambda it: (it["discovered"], it["created"], it["id"]))
            yield older, newer


def _rewordings(snapshot: Snapshot, since: int) -> Iterator[tuple[Row, Row]]:
    among = changed_after(snapshot.db, since, TABLE)
    reworded = f"id IN (SELECT revision_of FROM {TABLE} WHERE revision_of IS NOT NULL AND {among})"
    for memory in snapshot.select(TABLE, reworded):
        if is_live(memory, snapshot):
            earlier = snapshot.select(TABLE, "revision_of = ?", [memory["id"]])
            yield from ((lost, memory) for lost in _dead_ends(memory, earlier))


def _dead_ends(memory: Row, earlier: list[Row]) -> Iterator[Row]:
    """Yield the last wording of each line of edits that branched off from the one that holds."""
    parents = dict(row["wording"].split("<") for row in (memory, *earlier) if "<" in row["wording"])
    children = Counter(parents.values())
    for row in earlier:
        name = row["wording"].partition("<")[0]
        if name in children or row["digest"] == memory["digest"]:
            continue
        # A wording that was shredded leaves a gap in a line, which is no branch.
        for _ in parents:
            if name in parents and children[name := parents[name]] > 1:
                yield row
                break


def raised_after(session: Session, since: int) -> tuple[Question, ...]:
    """Return the open questions about rivals that this vault has come to have after a revision."""
    with session.read() as snapshot:
        among = changed_after(snapshot.db, since, judgements.JUDGEMENTS)
        ids = {row["id"] for row in snapshot.select(judgements.JUDGEMENTS, f"verdict = 'rival' AND {among}")}
    questions = review.questions(session, None, None, None, None) if ids else ()
    return tuple(question for question in questions if question.id in ids)
