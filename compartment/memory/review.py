"""The guesses that wait for a person's word, and the memories that wait for the judge."""

from __future__ import annotations

import time
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta

from compartment.arguments import cursor_parts, require_between
from compartment.core.operations import Progress
from compartment.core.scope import Scope
from compartment.core.session import Session
from compartment.errors import AmbiguousId, Conflict, Forbidden, InvalidInput, NotFound, VaultError
from compartment.memory import judgements, suggestions
from compartment.memory.api import Memories
from compartment.memory.rivals import Subject, judge_in_turn
from compartment.memory.table import TABLE, find_memory, refuse_reference, to_memory
from compartment.memory.twins import holders, live_twins
from compartment.records import Judged, Memory, Page, Question
from compartment.storage.connection import Row
from compartment.storage.instants import from_micros, to_micros
from compartment.storage.transactions import Snapshot, Transaction

RECENT_DAYS = 30
#: A write of more memories than this leaves them to a scan.
AT_ONCE = 100

_BETWEEN_COMMITS = 50
_CURSOR = r"([012])\.(\d{1,18})"
_OPEN = (
    "SELECT v.*, o.project, iif(o.superseded_by IS NOT NULL AND v.verdict != 'rival', 2, 0) AS turn "
    f"FROM {judgements.PAIRS} WHERE {judgements.UNSETTLED} "
    "OR o.superseded_by = v.newer AND v.verdict = 'sure' "
    "AND n.key IS NOT NULL AND v.created > :recently AND o.forgotten IS NULL "
    "AND coalesce(o.expires > :now, 1)"
)


def questions(
    session: Session, namespace: str | None, scope: Scope | None, limit: int | None, cursor: str | None
) -> Page[Question]:
    """Return the unsure pairs, the suggestions, then the recent sure pairs, each with the latest first."""
    require_between("limit", limit, 1, 10**9)
    turn, key = map(int, cursor_parts(cursor, _CURSOR).groups()) if cursor else (-1, 0)
    with session.read() as snapshot:
        recently = to_micros(snapshot.now - timedelta(days=RECENT_DAYS))
        pairs = snapshot.db.execute(_OPEN, {"now": snapshot.micros, "recently": recently})
        queue = sorted(
            (place, -row["key"], row)
            for place, row in [
                *((it["turn"], it) for it in pairs),
                *((1, it) for it in suggestions.waiting(snapshot)),
            ]
            if (snapshot.namespaces is None or row["namespace"] in snapshot.namespaces)
            and namespace in (None, row["namespace"])
            and (scope is None or scope.covers(row["project"], row["namespace"]) != scope.inverted)
        )
        rest = [entry for entry in queue if entry[:2] > (turn, -key)]
        shown = rest[:limit]
        following = f"{shown[-1][0]}.{-shown[-1][1]}" if len(rest) > len(shown) else None
        page = (
            suggestions.as_question(row) if place == 1 else _question(snapshot, row)
            for place, _, row in shown
        )
        return Page(page, len(queue), following)


def unsure(snapshot: Snapshot) -> int:
    query = f"SELECT v.namespace, count(*) FROM {judgements.PAIRS} WHERE {judgements.UNSETTLED} GROUP BY 1"
    counts = snapshot.db.execute(query, {"now": snapshot.micros})
    pairs = sum(count for name, count in counts if snapshot.namespaces is None or name in snapshot.namespaces)
    return int(pairs) + len(suggestions.waiting(snapshot))


def _question(snapshot: Snapshot, verdict: Row) -> Question:
    rows = (snapshot.select(TABLE, "id = ?", [verdict[side]])[0] for side in ("older", "newer"))
    older, newer = judgements.with_newer(snapshot, list(map(to_memory, rows)))
    sure = older.superseded_by is not None
    asked, rival = from_micros(verdict["created"]), verdict["verdict"] == "rival"
    return Question(verdict["id"], older, newer, sure, verdict["confidence"], asked, rival)


def answer(session: Session, id: str, yes: bool, memories: Memories) -> Memory:
    """Some answers are a store or an edit, which `memories` makes."""
    id = _question_id(session, id)
    with session.read() as snapshot:
        suggested = [
            row
            for row in suggestions.waiting(snapshot)
            if id.strip("[] ") and row["id"].startswith(id.strip("[] "))
        ]
    if len(suggested) == 1:
        return _answer_suggestion(session, suggested[0], yes, memories)
    with session.write() as transaction:
        try:
            verdict = transaction.find(judgements.JUDGEMENTS, id, "question")
        except NotFound as error:
            error.remedy = "`compartment review` lists the questions, each with an id of its own."
            raise
        older, newer = (find_memory(transaction, verdict[side]) for side in ("older", "newer"))
        if older["revision_of"] == newer["id"]:
            judgements.decide(transaction, older, newer, yes=True)
        elif yes:
            _replace(transaction, older, newer)
        else:
            if older["superseded_by"] == newer["id"]:
                refuse_twin(transaction, older)
            judgements.reject(transaction, older, newer)
        if yes or older["revision_of"] != newer["id"]:
            return as_it_is(transaction, older)
    return memories.edit(newer["id"], older["text"])


def _question_id(session: Session, id: str) -> str:
    """A memory's id stands for its question, if it is in just one."""
    start = id.strip("[] ").lower()
    with session.read() as snapshot:
        for table in (judgements.JUDGEMENTS, suggestions.SUGGESTIONS):
            with suppress(NotFound):
                snapshot.find(table, id, "question")
                return start
        try:
            memory = find_memory(snapshot, id)["id"]
        except NotFound:
            return id
    asked = [
        it.id
        for it in questions(session, None, None, None, None)
        if it.older and memory in (it.older.id, it.newer.id)
    ]
    if not asked:
        raise NotFound(f"Memory {memory[:8]} is in no open question.", "`compartment review` lists them.")
    if len(asked) > 1:
        named = ", ".join(it[:8] for it in asked[:10])
        raise AmbiguousId(
            f"Memory {memory[:8]} is in {len(asked)} questions.", f"Answer one by its id: {named}."
        )
    return asked[0]


def _answer_suggestion(session: Session, row: Row, yes: bool, memories: Memories) -> Memory:
    memory = suggestions.as_question(row).newer
    if yes:
        terms = {
            name: getattr(memory, name) for name in ("source", "kind", "namespace", "project", "discovered")
        }
        memory = memories.store(memory.text, **terms).memory
    with session.write() as transaction:
        for held in transaction.by_keys(suggestions.SUGGESTIONS, [row["key"]]):
            transaction.erase(suggestions.SUGGESTIONS, held, "review")
    return memory


def replace(session: Session, old_id: str, new_id: str) -> Memory:
    with session.write() as transaction:
        older, newer = find_memory(transaction, old_id), find_memory(transaction, new_id)
        _replace(transaction, older, newer)
        return as_it_is(transaction, older)


def _replace(transaction: Transaction, older: Row, newer: Row) -> None:
    refuse_reference(newer)
    if older["key"] == newer["key"]:
        raise InvalidInput("A memory cannot replace itself.", "Give the old memory's id, then the new one's.")
    require_replaceable(transaction, older, newer["namespace"], newer["quarantined"], [newer["id"]])
    if newer["superseded_by"] == older["id"] and judgements.is_retired_by_guess(transaction, newer):
        judgements.reject(transaction, newer, older)
    elif older["id"] in (later["id"] for later in judgements.line_from(transaction, newer["id"])):
        raise Conflict(
            f"Memory {newer['id'][:8]} was itself replaced by {older['id'][:8]}.",
            f"Run `compartment restore {newer['id'][:8]}` first.",
        )
    judgements.supersede(transaction, older, newer)


def require_replaceable(
    snapshot: Snapshot, old: Row, namespace: str, quarantined: bool, successors: list[str]
) -> None:
    """Refuse a replacement that cannot be. To name one of `successors` again is no conflict."""
    short = old["id"][:8]
    refuse_reference(old)
    if old["namespace"] != namespace:
        raise InvalidInput(
            f"Memory {short} is in the namespace {old['namespace']!r}, not {namespace!r}.",
            "Store its replacement in the same namespace.",
        )
    if quarantined and not old["quarantined"]:
        raise Forbidden(
            f"A quarantined memory cannot replace the trusted memory {short}.",
            "Keep both, or have the user trust the new one first.",
        )
    if old["superseded_by"] not in (None, *successors) and not judgements.is_retired_by_guess(snapshot, old):
        raise Conflict(
            f"Memory {short} was already replaced by {old['superseded_by'][:8]}.",
            "Read that one, and supersede it if it is out of date too.",
        )


def refuse_twin(snapshot: Snapshot, row: Row) -> None:
    """Refuse to bring back a memory whose text is live already."""
    if twins := live_twins(snapshot, row):
        raise Conflict(
            f"Memory {twins[0]['id'][:8]} already says the same as {row['id'][:8]}.", "Use that one."
        )
    if row["slot"] and (held := holders(snapshot, row["namespace"], row["slot"], row["project"])):
        raise Conflict(f"Its key holds memory {held[0]['id'][:8]} now.", "Store it under the key again.")


def as_it_is(snapshot: Snapshot, row: Row) -> Memory:
    return judgements.with_newer(snapshot, [to_memory(*snapshot.by_keys(TABLE, [row["key"]]))])[0]


def unjudged(snapshot: Snapshot) -> int:
    found: int = snapshot.db.execute("SELECT count(*) FROM unjudged").fetchone()[0]
    return found


def scan(session: Session, progress: Progress | None = None, seconds: float | None = None) -> Judged:
    """Judge the memories that wait, oldest first. What was done before an interruption stays done."""
    with session.read() as snapshot:
        keys = [key for (key,) in snapshot.db.execute("SELECT key FROM unjudged ORDER BY key")]
    began, done, unread = time.monotonic(), 0, 0
    outdated: set[int] = set()
    for done, findings in enumerate(judge_in_turn(session, [Subject(key) for key in keys]), 1):
        unread += not findings.readable
        outdated.update(row["key"] for row in findings.older)
        outdated.update([findings.subject["key"]] if findings.subject else [])
        late = seconds is not None and time.monotonic() - began > seconds
        if late or done == len(keys) or done % _BETWEEN_COMMITS == 0:
            with session.write() as transaction:
                judgements.mark_judged(transaction, keys[max(0, done - _BETWEEN_COMMITS) : done])
            if progress:
                progress(done, len(keys))
        if late:
            break
    with session.read() as snapshot:
        rows = snapshot.by_keys(TABLE, list(outdated))
        marked = judgements.doubts(snapshot, (row["id"] for row in rows))
    return Judged(done - unread, sum(row["superseded_by"] is not None for row in rows), len(marked), unread)


def judge_now(session: Session, keys: Collection[int]) -> None:
    """Judge a few waiting memories after a write. If that fails, the write stands and they go on waiting."""
    if 0 < len(keys) <= AT_ONCE:
        with suppress(VaultError):
            for _ in judge_in_turn(session, [Subject(key) for key in sorted(keys)]):
                pass
            with session.write() as transaction:
                judgements.mark_judged(transaction, list(keys))
