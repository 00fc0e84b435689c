"""Twins: memories of one namespace, project and key that have the same text."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from compartment.core.scope import KnownProjects
from compartment.memory.erased_texts import ErasedTexts, stored_at
from compartment.memory.table import TABLE, is_live
from compartment.storage.connection import Row
from compartment.storage.stamps import Stamps
from compartment.storage.transactions import Snapshot, Transaction
from compartment.text.cleaning import digest, normalise


def same_text(snapshot: Snapshot, namespace: str, text: str, slot: str | None = None) -> list[Row]:
    """Return the user's own memories with this very text, in any project and state, trusted ones first."""
    where = "digest = ? AND namespace = ? AND pack IS NULL"
    rows = snapshot.select(TABLE, where, [digest(text, slot), namespace], "ORDER BY quarantined, created, id")
    return [row for row in rows if normalise(row["text"]) == normalise(text)]


def same_project(snapshot: Snapshot, one: str | None, other: str | None) -> bool:
    if one is None or other is None or one == other:
        return one == other
    return other in KnownProjects(snapshot).with_label(one).labels


def same_text_in(
    snapshot: Snapshot, namespace: str, text: str, project: str | None, slot: str | None = None
) -> list[Row]:
    """Leave out only what another project holds."""
    return [
        row
        for row in same_text(snapshot, namespace, text, slot)
        if None in (project, row["project"]) or same_project(snapshot, row["project"], project)
    ]


def twins_of(snapshot: Snapshot, row: Row | Mapping[str, Any]) -> list[Row]:
    """Return a memory's twins in any state, with the memory itself."""
    rows = same_text(snapshot, row["namespace"], row["text"], row["slot"])
    return [twin for twin in rows if same_project(snapshot, twin["project"], row["project"])]


def live_twins(snapshot: Snapshot, row: Row | Mapping[str, Any]) -> list[Row]:
    return [twin for twin in twins_of(snapshot, row) if is_live(twin, snapshot)]


def holders(snapshot: Snapshot, namespace: str, slot: str, project: str | None) -> list[Row]:
    """Return the live memories under a key, the latest first. Only a merge can make that more than one."""
    where = "slot = ? AND namespace = ? AND superseded_by IS NULL"
    rows = snapshot.select(TABLE, where, [slot, namespace], "ORDER BY created DESC, id")
    return [row for row in rows if is_live(row, snapshot) and same_project(snapshot, row["project"], project)]


def is_folded(row: Row | Mapping[str, Any]) -> bool:
    """Say whether a merge has put the memory into the history of its twin."""
    return row["twin_of"] is not None and row["twin_of"] == row["superseded_by"]


def followers(snapshot: Snapshot, row: Row) -> list[Row]:
    """Return what shares a memory's fate: its earlier wordings, the twins folded into it, and theirs."""
    line, seen = [row], {row["id"]}
    for leader in line:
        where = "revision_of = ?1 OR (twin_of = ?1 AND superseded_by = ?1)"
        line += [it for it in snapshot.select(TABLE, where, [leader["id"]]) if it["id"] not in seen]
        seen.update(it["id"] for it in line)
    return line[1:]


def told_at(row: Row) -> int:
    """Return the stamp of the last time that a live memory was stored, imported, reworded or restored."""
    return max(stored_at(row), Stamps(dict(row)).base, int(row["state_changed"]))


def ended_at(snapshot: Snapshot, row: Row) -> int:
    """Return the stamp of the decision to forget or replace the memory while it was live, or else 0."""
    stamp: int = row["state_changed"]
    if row["revision_of"] or is_folded(row) or row["superseded_by"] == row["id"]:
        return 0
    if row["forgotten"] is None:
        return stamp if row["superseded_by"] else 0
    if row["superseded_by"] is None:
        return stamp if row["expires"] is None or row["expires"] > row["forgotten"] else 0
    # The stamp is that of the forgetting. It had been replaced before, but not before it had a successor.
    successor = snapshot.select(TABLE, "id = ?", [row["superseded_by"]])
    return min(stamp, int(successor[0]["created"])) if successor else 0


def next_stamp(snapshot: Snapshot, memory: Mapping[str, Any]) -> int:
    """Return a stamp for giving a text anew that is later than its every end, whatever the clock says."""
    erased = ErasedTexts(snapshot)
    ends = [erased.latest(memory, shredded=shredded) or 0 for shredded in (True, False)]
    ends += (
        ended_at(snapshot, row)
        for row in same_text(snapshot, memory["namespace"], memory["text"], memory.get("slot"))
    )
    return max(snapshot.micros, max(ends) + 1)


def spare(transaction: Transaction, row: Row, stamp: int) -> None:
    """Keep a decision about one memory from being taken, in a merge, for one about its live twins too."""
    for twin in live_twins(transaction, row):
        if twin["key"] != row["key"]:
            transaction.update(TABLE, twin, {"confirmed": twin["confirmed"], "changed": stamp + 1}, "keep")
