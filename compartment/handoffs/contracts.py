"""The life of a handoff, from a call or a file. A step is one transaction: a race has one winner."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from compartment.core.session import Session
from compartment.dependencies.records import Dependency, Value
from compartment.errors import Conflict, InvalidInput, TooLarge, VaultError
from compartment.handoffs.evidence import record_evidence
from compartment.handoffs.records import Commit, Handoff, Scanned, Task
from compartment.handoffs.references import MAX_ITEMS, named_evidence
from compartment.handoffs.table import TABLE, UNFINISHED, blockers, prerequisite_ids, refuse_cycle, to_handoff
from compartment.records import DateLike
from compartment.storage.connection import Row
from compartment.storage.instants import micros_of, to_micros
from compartment.storage.transactions import Transaction
from compartment.text.cleaning import clean_label, clean_text, normalise
from compartment.text.dates import end_of_day, resolve_expiry

_MAX_DETAIL_CHARS = 20_000
_MAX_INPUT_CHARS = 4096

#: What reopening or releasing takes away.
UNDONE: dict[str, Any] = {
    "state": "open",
    **dict.fromkeys(("claimant", "claimed", "closed", "evidence")),
    "citations": "[]",
}


def terms(
    session: Session,
    *,
    title: str | None = None,
    details: str | None = None,
    to: str | None = None,
    due: DateLike | timedelta | None = None,
    inputs: Sequence[str] | None = None,
    project: str | None = None,
) -> dict[str, Any]:
    """Return the columns for the terms that are given. An empty text takes a term away."""
    if title is not None and not title.strip():
        raise InvalidInput("The title is empty.", "Say in a line what is asked for.")
    given = {
        "title": (title, clean_label(title, "title")),
        "details": (details, _long_text(details)),
        "receiver": (to, clean_label(to, "receiver")),
        "due": (due, _deadline(due, session.now()) if due else None),
        "inputs": (inputs, json.dumps([clean_text(item, _MAX_INPUT_CHARS) for item in inputs or ()])),
        "project": (project, clean_label(project, "project")),
    }
    return {column: value for column, (argument, value) in given.items() if argument is not None}


def open_handoff(
    session: Session, columns: dict[str, Any], after: Sequence[str], namespace: str | None
) -> Handoff:
    namespace = session.namespace_to_write(namespace)
    with session.write() as transaction:
        columns |= {"namespace": namespace, "sender": transaction.agent, "created": transaction.micros}
        columns["prerequisites"] = _prerequisites(transaction, namespace, after)
        return to_handoff(transaction, transaction.insert(TABLE, columns, "open"))


def edit(session: Session, id: str, columns: dict[str, Any], after: Sequence[str] | None) -> Handoff:
    if not columns and after is None:
        raise InvalidInput(
            "There is nothing to change.", "Give a title, a receiver, a date or prerequisites."
        )
    with session.write() as transaction:
        row = _unfinished(transaction, id)
        if after is not None:
            columns["prerequisites"] = _prerequisites(transaction, row["namespace"], after)
        row = transaction.update(TABLE, row, columns, "edit")
        refuse_cycle(transaction, row)
        return to_handoff(transaction, row)


def claim(session: Session, id: str) -> Handoff:
    if session.caller.agent is None:
        raise InvalidInput("A claim needs the name of an agent.", "Open the vault with `agent=`.")
    with session.write() as transaction:
        row = _workable(transaction, id)
        if row["state"] == "open":
            changes = {"state": "claimed", "claimant": transaction.agent, "claimed": transaction.micros}
            row = transaction.update(TABLE, row, changes, "claim")
        return to_handoff(transaction, row)


def close(
    session: Session, id: str, evidence: Sequence[Dependency | Commit | str], note: str | None
) -> Handoff:
    if all(isinstance(item, Value) for item in evidence):
        raise InvalidInput(
            "Closing needs evidence that can be checked, which a value alone cannot.",
            "Name a file, a commit, a memory or an artifact.",
        )
    changes = {**record_evidence(session, evidence), "state": "closed", "note": _long_text(note)}
    with session.write() as transaction:
        row = _workable(transaction, id)
        changes |= {"closed": transaction.micros, "claimant": transaction.agent}
        return to_handoff(transaction, transaction.update(TABLE, row, changes, "close"))


def release(session: Session, id: str) -> Handoff:
    with session.write() as transaction:
        row = _unfinished(transaction, id)
        if row["state"] == "claimed":
            row = transaction.update(TABLE, row, UNDONE, "release")
        return to_handoff(transaction, row)


def cancel(session: Session, id: str, note: str | None) -> Handoff:
    with session.write() as transaction:
        changes = {"state": "cancelled", "closed": transaction.micros, "note": _long_text(note)}
        return to_handoff(
            transaction, transaction.update(TABLE, _unfinished(transaction, id), changes, "cancel")
        )


def reopen(session: Session, id: str) -> Handoff:
    with session.write() as transaction:
        row = transaction.find(TABLE, id, "handoff")
        if row["state"] in UNFINISHED:
            raise Conflict(f"Handoff {row['id'][:8]} is still {row['state']}.", "There is nothing to reopen.")
        return to_handoff(transaction, transaction.update(TABLE, row, UNDONE, "reopen"))


def _unfinished(transaction: Transaction, id: str) -> Row:
    row = transaction.find(TABLE, id, "handoff")
    if row["state"] not in UNFINISHED:
        raise Conflict(f"Handoff {row['id'][:8]} is already {row['state']}.", "Open a new one, or reopen it.")
    return row


def _workable(transaction: Transaction, id: str) -> Row:
    """Return a handoff that this agent may work on now."""
    row = _unfinished(transaction, id)
    short, holder = row["id"][:8], row["claimant"] or row["receiver"]
    if holder is not None and holder.casefold() != (transaction.agent or "").casefold():
        if row["claimant"]:
            raise Conflict(
                f"Handoff {short} is claimed by {holder}.", "If that claim is abandoned, release it."
            )
        raise Conflict(f"Handoff {short} is for {holder}.", "Leave it to them, or have its receiver changed.")
    if waiting := blockers(transaction, row):
        names = ", ".join(other[:8] for other in waiting)
        raise Conflict(f"Handoff {short} waits for {names}.", "Those must be closed first.")
    return row


def _prerequisites(transaction: Transaction, namespace: str, after: Sequence[str]) -> str:
    if len(after) > MAX_ITEMS:
        raise TooLarge(f"A handoff has at most {MAX_ITEMS} prerequisites.", "Gather them in stages.")
    return prerequisite_ids(transaction, namespace, after)


def _deadline(due: DateLike | timedelta, now: datetime) -> int:
    """Unlike an expiry, a deadline may have passed already."""
    if not isinstance(due, timedelta):
        with suppress(InvalidInput):
            return micros_of(due, now, end_of_day)
    return to_micros(resolve_expiry(due, now, "deadline"))


def _long_text(text: str | None) -> str | None:
    return clean_text(text, _MAX_DETAIL_CHARS) if text and text.strip() else None


class _Rehearsal(Exception):
    """Rolls a dry run back."""


def take_in(session: Session, tasks: Sequence[Task], namespace: str | None, dry_run: bool) -> Scanned:
    namespace = session.namespace_to_write(namespace)
    by_id = dict(_identified(tasks, namespace))
    by_source: dict[str, list[str]] = {}
    for id, task in by_id.items():
        by_source.setdefault(task.source, []).append(id)
    stated, proofs, skipped = {}, {}, []
    for id, task in by_id.items():
        try:
            stated[id] = _statement(session, task, by_source)
            named = [named_evidence(item, Path(task.source).parent) for item in task.evidence if task.done]
            proofs[id] = record_evidence(session, named, strict=False)
        except VaultError as error:
            stated.pop(id, None)
            skipped.append(f"{task.title[:80]!r} in {task.source}: {error}")
    outcomes: Counter[str] = Counter()
    try:
        with session.write() as transaction:
            outcomes.update(
                _apply(transaction, id, namespace, by_id[id], stated[id], proofs[id]) for id in stated
            )
            for row in transaction.select(
                TABLE, "id IN (SELECT value FROM json_each(?))", [json.dumps([*stated])]
            ):
                refuse_cycle(transaction, row)
            if dry_run:
                raise _Rehearsal
    except _Rehearsal:
        pass
    return Scanned(outcomes["added"], outcomes["updated"], outcomes["unchanged"], tuple(skipped))


def _identified(tasks: Sequence[Task], namespace: str) -> Iterator[tuple[str, Task]]:
    """A file may ask the same of several agents, so a repeat is known by how many came before it."""
    seen: Counter[tuple[str, str]] = Counter()
    for task in tasks:
        words = (task.source, normalise(task.title))
        yield hashlib.sha256(json.dumps([namespace, *words, seen[words]]).encode()).hexdigest()[:32], task
        seen[words] += 1


def _statement(session: Session, task: Task, by_source: dict[str, list[str]]) -> dict[str, Any]:
    """Return each thing that the file says, under a name, as it is written and as columns."""
    after = [id for source in task.after for id in by_source.get(source, ())]
    return {
        "title": (task.title, terms(session, title=task.title)),
        "sender": (task.sender, {"sender": clean_label(task.sender, "sender")}),
        "to": (task.to, terms(session, to=task.to or "")),
        "due": (task.due, terms(session, due=task.due or "")),
        "inputs": (list(task.inputs), terms(session, inputs=task.inputs)),
        "after": (after, {"prerequisites": json.dumps(after)}),
    }


def _apply(
    transaction: Transaction,
    id: str,
    namespace: str,
    task: Task,
    stated: dict[str, Any],
    proof: dict[str, Any],
) -> str:
    """Apply only what the file has changed since the last scan, so that work done in the vault stands."""
    row = next(iter(transaction.select(TABLE, "id = ?", [id])), None)
    before = json.loads(row["scanned"] or "{}") if row else {}
    written = {**{name: text for name, (text, _) in stated.items()}, "done": [task.done, list(task.evidence)]}
    if written == before:
        return "unchanged"
    columns: dict[str, Any] = {"scanned": json.dumps(written)}
    for name, (text, values) in stated.items():
        if name not in before or before[name] != text:
            columns |= values
    was_done = before.get("done", [False])[0]
    if (
        task.done
        and written["done"] != before.get("done")
        and (was_done or not row or row["state"] != "closed")
    ):
        columns |= {**proof, "state": "closed", "closed": transaction.micros}
    elif was_done and not task.done:
        columns |= UNDONE
    if row:
        transaction.update(TABLE, row, columns, "scan")
        return "updated"
    origin = {"id": id, "namespace": namespace, "source": task.source, "created": transaction.micros}
    transaction.insert(TABLE, {**columns, **origin}, "scan")
    return "added"
