"""Bringing the handoffs that Markdown files state into the vault, as often as one likes."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from compartment.errors import VaultError
from compartment.handoffs.contracts import UNDONE, terms
from compartment.handoffs.evidence import record_evidence
from compartment.handoffs.naming import named_evidence
from compartment.handoffs.records import Scanned, Task
from compartment.handoffs.table import TABLE, refuse_cycle
from compartment.session import Session
from compartment.storage.transactions import Transaction
from compartment.text.cleaning import clean_label, normalise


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
