"""The `handoffs` table as the rest of this package sees it."""

from __future__ import annotations

import json
from collections.abc import Iterable

from compartment.errors import Conflict, InvalidInput
from compartment.handoffs.evidence import evidence_names
from compartment.handoffs.records import Handoff
from compartment.storage.connection import Row
from compartment.storage.instants import from_micros, from_optional_micros
from compartment.storage.transactions import Snapshot

TABLE = "handoffs"
UNFINISHED = ("open", "claimed")


def to_handoff(snapshot: Snapshot, row: Row) -> Handoff:
    return Handoff(
        id=row["id"],
        title=row["title"],
        details=row["details"],
        state=row["state"],
        sender=row["sender"],
        to=row["receiver"],
        claimed_by=row["claimant"],
        due=from_optional_micros(row["due"]),
        overdue=row["state"] in UNFINISHED and row["due"] is not None and row["due"] < snapshot.micros,
        inputs=tuple(json.loads(row["inputs"])),
        after=tuple(json.loads(row["prerequisites"])),
        blocked_by=blockers(snapshot, row) if row["state"] in UNFINISHED else (),
        evidence=evidence_names(row),
        note=row["note"],
        source=row["source"],
        project=row["project"],
        namespace=row["namespace"],
        created=from_micros(row["created"]),
        claimed=from_optional_micros(row["claimed"]),
        closed=from_optional_micros(row["closed"]),
    )


def blockers(snapshot: Snapshot, row: Row) -> tuple[str, ...]:
    """A cancelled prerequisite blocks too: what was waiting for it will not get what it needs."""
    return tuple(other["id"] for other in _prerequisites(snapshot, row) if other["state"] != "closed")


def prerequisite_ids(snapshot: Snapshot, namespace: str, after: Iterable[str]) -> str:
    """Return the `prerequisites` column for these ids."""
    rows = [snapshot.find(TABLE, id, "handoff") for id in after]
    if any(row["namespace"] != namespace for row in rows):
        raise InvalidInput(f"A prerequisite must be in the same namespace, {namespace!r}.")
    return json.dumps(list(dict.fromkeys(row["id"] for row in rows)))


def refuse_cycle(snapshot: Snapshot, row: Row) -> None:
    pending, seen = [row], set()
    while pending:
        waiting = pending.pop()
        for other in _prerequisites(snapshot, waiting):
            if other["id"] == row["id"]:
                raise Conflict(
                    f"{row['title']!r} would wait for itself, through {waiting['title']!r}.",
                    "Take one of the prerequisites away.",
                )
            if other["id"] not in seen:
                seen.add(other["id"])
                pending.append(other)


def _prerequisites(snapshot: Snapshot, row: Row) -> list[Row]:
    if row["prerequisites"] == "[]":
        return []
    return snapshot.select(
        TABLE, "id IN (SELECT value FROM json_each(?))", [row["prerequisites"]], "ORDER BY key"
    )
