"""Which memory outdates which: the judge's guesses, people's decisions, and the state that follows.

A guess is only a record of what the judge thought. Whether it has any force is worked out from the two
memories as they are now, so it lapses when the newer one goes, and every copy of a vault comes to one result.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Literal

from compartment.core.scope import labels_of
from compartment.memory.table import TABLE, is_binned
from compartment.memory.twins import live_twins
from compartment.records import Memory
from compartment.storage.connection import Row
from compartment.storage.stamps import Stamps
from compartment.storage.transactions import Snapshot, Transaction, is_erased

JUDGEMENTS = "judgements"
Guess = Literal["sure", "unsure", "withdrawn"]

#: Each verdict as `v`, with its older memory as `o` and its newer, if that is still there, as `n`.
PAIRS = f"{JUDGEMENTS} AS v JOIN {TABLE} AS o ON o.id = v.older LEFT JOIN {TABLE} AS n ON n.id = v.newer"
_IN_FORCE = (
    "v.verdict IN ('sure', 'unsure', 'rival') AND n.key IS NOT NULL AND n.forgotten IS NULL "
    "AND NOT n.quarantined"
)
#: The guess casts doubt on a live memory at the instant `:now`.
MARKS = (
    f"{_IN_FORCE} AND o.superseded_by IS NULL AND o.forgotten IS NULL "
    "AND coalesce(o.expires > :now, 1) AND coalesce(n.expires > :now, 1)"
)
#: The pair waits for a person: it is marked, or its older memory is a wording that lost to a rival.
UNSETTLED = f"({MARKS} OR {_IN_FORCE} AND v.verdict = 'rival' AND o.revision_of = v.newer)"
# What will expire first only marks the other, which so needs no write to be back when the time comes.
_RETIRES = (
    f"{_IN_FORCE} AND v.verdict = 'sure' AND (n.expires IS NULL OR coalesce(n.expires >= o.expires, 0))"
)
# Above the stamp of any guess, and below that of any decision.
_RIVAL_STAMP = 10**9
# Passing a pin moves its stamp by a microsecond, and a person's pin has the time of day.
_PASSED_PIN = 100
_AMONG = "v.older IN (SELECT value FROM json_each(:ids))"


def pair_id(one: str, other: str) -> str:
    return hashlib.sha256(":".join(sorted((one, other))).encode()).hexdigest()[:32]


def reaches(snapshot: Snapshot, newer: str | None, older: str | None) -> bool:
    """Say whether what is said in one project may outdate, and be shown with, what was said in another."""
    return newer in (None, older) or newer in labels_of(snapshot, older)


def verdict_on(snapshot: Snapshot, one: str, other: str) -> Row | None:
    return next(iter(snapshot.select(JUDGEMENTS, "id = ?", [pair_id(one, other)])), None)


def is_guess(verdict: Row | None) -> bool:
    return verdict is not None and verdict["verdict"] not in ("yes", "no", "rival")


def is_retired_by_guess(snapshot: Snapshot, row: Row) -> bool:
    successor = row["superseded_by"]
    return bool(successor and not row["revision_of"] and is_guess(verdict_on(snapshot, row["id"], successor)))


def guessed_partners(snapshot: Snapshot, id: str) -> list[Row]:
    """Return the memories that a guess pairs with this one."""
    paired = (
        f"id IN (SELECT iif(older = ?1, newer, older) FROM {JUDGEMENTS} "
        "WHERE (older = ?1 OR newer = ?1) AND verdict IN ('sure', 'unsure'))"
    )
    return snapshot.select(TABLE, paired, [id])


def guess(transaction: Transaction, older: Row, newer: Row, verdict: Guess, confidence: float) -> None:
    """Keep what the judge thought, unless a person has decided on the pair."""
    held = verdict_on(transaction, older["id"], newer["id"])
    if held is None:
        if verdict != "withdrawn":
            _put(transaction, held, older, newer, verdict, confidence, 1)
    elif is_guess(held) and (held["verdict"], held["older"]) != (verdict, older["id"]):
        _put(transaction, held, older, newer, verdict, confidence, held["changed"] + 1)


def contest(transaction: Transaction, older: Row, newer: Row) -> None:
    """Keep two rival changes for a person to choose between, unless one has."""
    held = verdict_on(transaction, older["id"], newer["id"])
    if held is None or is_guess(held):
        _put(transaction, held, older, newer, "rival", 0.5, _RIVAL_STAMP)


def decide(transaction: Transaction, older: Row, newer: Row, yes: bool) -> None:
    """Keep a person's word on a pair, which the judge then leaves alone."""
    held = verdict_on(transaction, older["id"], newer["id"])
    stamp = max(transaction.micros, held["changed"] + 1 if held else 0)
    _put(transaction, held, older, newer, "yes" if yes else "no", float(yes), stamp)


def _put(
    transaction: Transaction,
    held: Row | None,
    older: Row,
    newer: Row,
    verdict: str,
    confidence: float,
    stamp: int,
) -> None:
    action = "review" if verdict in ("yes", "no") else "judge"
    values = {
        "older": older["id"],
        "newer": newer["id"],
        "verdict": verdict,
        "confidence": round(confidence, 3),
        "created": transaction.micros,
        "changed": stamp,
    }
    if held:
        transaction.update(JUDGEMENTS, held, values, action)
    elif not is_erased(transaction.db, JUDGEMENTS, id := pair_id(older["id"], newer["id"])):
        transaction.insert(JUDGEMENTS, {**values, "id": id, "namespace": older["namespace"]}, action)


def supersede(transaction: Transaction, older: Row, newer: Row) -> Row:
    """Replace a memory on someone's word, which stands whatever becomes of the newer one."""
    # Even with no guess here, another copy of the vault may have one.
    if not older["slot"]:
        decide(transaction, older, newer, yes=True)
    _pass_pin(transaction, older, newer["id"])
    return transaction.update(TABLE, older, {"superseded_by": newer["id"]}, "supersede")


def reject(transaction: Transaction, older: Row, newer: Row) -> None:
    """Let both stand, on someone's word."""
    decide(transaction, older, newer, yes=False)
    for row in transaction.select(TABLE, "id = ? AND superseded_by = ?", [older["id"], newer["id"]]):
        transaction.update(TABLE, row, {"superseded_by": None}, "restore")
        take_pin_back(transaction, row)


def vouch_for(transaction: Transaction, row: Row) -> None:
    """Take someone's word that a memory holds, against all that replaced it or was guessed to."""
    doubted = "older = ? AND verdict IN ('sure', 'unsure', 'rival')"
    guessed = transaction.select(JUDGEMENTS, doubted, [row["id"]])
    starts = [row["superseded_by"], *(verdict["newer"] for verdict in guessed)]
    for newer in {later["id"]: later for id in starts for later in line_from(transaction, id)}.values():
        if newer["id"] != row["id"]:
            decide(transaction, row, newer, yes=False)


def reconcile(transaction: Transaction, ids: Collection[str] | None = None) -> list[int]:
    """Retire what sure guesses retire, and bring back what they no longer do: of these memories, or of all.

    Return the keys of those that came back. Later news may outdate them, so they await the judge.
    """
    among = {"ids": json.dumps(list(ids or ())), "reach": json.dumps(sorted(transaction.namespaces or ()))}
    scope = "1" if ids is None else _AMONG
    if transaction.namespaces is not None:
        scope += " AND v.namespace IN (SELECT value FROM json_each(:reach))"
    # A pair that was turned round has its retired memory as the newer.
    lapsed = (
        f"SELECT o.* FROM {PAIRS} WHERE {scope} AND o.superseded_by = v.newer AND o.revision_of IS NULL "
        f"AND v.verdict NOT IN ('yes', 'no') AND NOT ({_RETIRES}) "
        f"UNION SELECT n.* FROM {PAIRS} WHERE {scope} AND n.superseded_by = v.older "
        "AND n.revision_of IS NULL AND v.verdict NOT IN ('yes', 'no')"
    )
    back = []
    for row in transaction.db.execute(lapsed, among).fetchall():
        if twins := live_twins(transaction, row):
            if twins[0]["id"] != row["superseded_by"]:
                _set_successor(transaction, row, twins[0]["id"])
        else:
            _set_successor(transaction, row, None)
            back.append(row["key"])
    mark_unjudged(transaction, back)
    due = (
        f"SELECT o.*, v.newer, max(v.confidence) FROM {PAIRS} WHERE {scope} AND o.superseded_by IS NULL "
        f"AND o.forgotten IS NULL AND {_RETIRES} GROUP BY o.key"
    )
    for row in transaction.db.execute(due, among).fetchall():
        # Someone may have put the older one back in the newer one's place.
        if row["id"] not in (later["id"] for later in line_from(transaction, row["newer"])):
            _set_successor(transaction, row, row["newer"])
    _fill_gaps(transaction, scope, among)
    return back


def _fill_gaps(transaction: Transaction, scope: str, among: dict[str, str]) -> None:
    """A note that comes late takes its place in the line, so that each memory ends when the next began."""
    sooner = (
        f"SELECT o.*, v.newer FROM {PAIRS} JOIN {TABLE} AS s ON s.id = o.superseded_by "
        f"WHERE {scope} AND {_RETIRES} AND o.discovered <= n.discovered AND n.discovered < s.discovered "
        "ORDER BY n.discovered DESC, n.id"
    )
    for found in transaction.db.execute(sooner, among).fetchall():
        (row,) = transaction.by_keys(TABLE, [found["key"]])
        line, held = ([it["id"] for it in line_from(transaction, id)] for id in (found["newer"], row["id"]))
        if is_retired_by_guess(transaction, row) and row["id"] not in line and line[-1] == held[-1]:
            _set_successor(transaction, row, found["newer"])


def withdraw_out_of_reach(transaction: Transaction, row: Row) -> None:
    """After a move to another project, take back the guesses that now cross from one to another."""
    for other in guessed_partners(transaction, row["id"]):
        held = verdict_on(transaction, row["id"], other["id"])
        older, newer = (row, other) if held and held["older"] == row["id"] else (other, row)
        if not reaches(transaction, newer["project"], older["project"]):
            guess(transaction, older, newer, "withdrawn", 0)


def mark_unjudged(transaction: Transaction, keys: list[int]) -> None:
    transaction.db.executemany("INSERT OR IGNORE INTO unjudged VALUES (?)", [(key,) for key in keys])


def mark_judged(transaction: Transaction, keys: list[int]) -> None:
    transaction.db.executemany("DELETE FROM unjudged WHERE key = ?", [(key,) for key in keys])


def _set_successor(transaction: Transaction, row: Row, successor: str | None) -> None:
    """The stamp moves by the least amount, so whatever a person decides elsewhere wins a merge."""
    values = {"superseded_by": successor, "state_changed": row["state_changed"] + 1}
    transaction.update(TABLE, row, values, "supersede" if successor else "restore")
    if successor:
        _pass_pin(transaction, row, successor)
    else:
        take_pin_back(transaction, row)


def _pass_pin(transaction: Transaction, row: Row, successor: str) -> None:
    """Who pinned a fact wants it told as it is now."""
    for newer in transaction.select(TABLE, "id = ? AND NOT pinned", [successor]) if row["pinned"] else ():
        transaction.update(TABLE, newer, {"pinned": True, "changed": 0}, "edit")


def take_pin_back(transaction: Transaction, row: Row) -> None:
    """Unpin what had its pin only from a memory that is back. `row` is that memory as it was before."""
    for newer in line_from(transaction, row["superseded_by"] if row["pinned"] else None):
        stamps = Stamps(dict(newer))
        is_own = stamps.of("pinned") - stamps.base > _PASSED_PIN
        others = transaction.select(
            TABLE, "superseded_by = ? AND pinned AND revision_of IS NULL", [newer["id"]]
        )
        if not newer["pinned"] or is_own or others or newer["id"] == row["id"]:
            return
        transaction.update(TABLE, newer, {"pinned": False, "changed": 0}, "edit")


def line_from(snapshot: Snapshot, id: str | None) -> Iterator[Row]:
    """Yield a memory, then what replaced it, then what replaced that."""
    seen: set[str | None] = {None}
    while id not in seen and (found := snapshot.select(TABLE, "id = ?", [id])):
        seen.add(id)
        yield found[0]
        id = found[0]["superseded_by"]


def line_up_to(snapshot: Snapshot, id: str) -> list[Row]:
    """Return all that a memory replaced, directly or not, but for earlier wordings and what is in the bin."""
    earlier = (
        f"id IN (WITH RECURSIVE line(id) AS (SELECT ?1 UNION SELECT m.id FROM {TABLE} AS m JOIN line "
        "ON m.superseded_by = line.id) SELECT id FROM line) AND id != ?1 AND revision_of IS NULL"
    )
    return [row for row in snapshot.select(TABLE, earlier, [id]) if not is_binned(row, snapshot)]


def current(snapshot: Snapshot, id: str | None) -> Row | None:
    """Return the live, trusted memory that stands for this one today."""
    *_, last = None, *line_from(snapshot, id)
    if last is None or last["superseded_by"] or last["quarantined"] or is_binned(last, snapshot):
        return None
    return last


def doubts(snapshot: Snapshot, ids: Iterable[str]) -> dict[str, str]:
    """Map each of these memories that a guess marks to the newer one that the judge is surest of."""
    query = f"SELECT v.older, v.newer FROM {PAIRS} WHERE {_AMONG} AND {MARKS} ORDER BY v.confidence"
    found = snapshot.db.execute(query, {"ids": json.dumps(list(ids)), "now": snapshot.micros})
    return dict(map(tuple, found))


def with_newer(snapshot: Snapshot, memories: list[Memory]) -> list[Memory]:
    """Return the memories with `outdated_by` and `newer_text` filled in."""
    marked = doubts(snapshot, (memory.id for memory in memories))

    def completed(memory: Memory) -> Memory:
        successor = memory.superseded_by or marked.get(memory.id)
        if not (newer := successor and current(snapshot, successor)) or newer["id"] == memory.id:
            return memory
        if not reaches(snapshot, newer["project"], memory.project):
            return memory
        outdated_by = None if memory.superseded_by else newer["id"]
        return replace(memory, outdated_by=outdated_by, newer_text=newer["text"])

    return list(map(completed, memories))
