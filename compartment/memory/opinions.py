"""Live opinions that overlap, for the user to choose between."""

from __future__ import annotations

from compartment.core.operations import Progress
from compartment.core.session import Session
from compartment.errors import Conflict, Forbidden, InvalidInput
from compartment.memory.judgements import guessed_partners, supersede
from compartment.memory.rivals import neighbours
from compartment.memory.table import (
    MEMORIES,
    TABLE,
    Filter,
    find_memory,
    in_batches,
    is_live,
    live_keys,
    to_memory,
)
from compartment.records import Memory
from compartment.search.index import View
from compartment.storage.connection import Row


def overlapping(session: Session, namespace: str | None, progress: Progress | None) -> list[list[Memory]]:
    """Group each opinion with its own neighbours. Following theirs in turn would join everything."""
    groups = []
    grouped: set[int] = set()
    for batch in in_batches(live_keys(session, Filter(namespace=namespace, kind="opinion"))[::-1], progress):
        for key in (key for key in batch if key not in grouped):
            with session.view(MEMORIES) as view:
                group = [row for row in _with_neighbours(view, key) if row["key"] not in grouped]
            if len(group) > 1:
                grouped.update(row["key"] for row in group)
                group.sort(key=lambda row: (row["discovered"], row["confirmed"], row["key"]), reverse=True)
                groups.append([to_memory(row) for row in group])
    return groups


def _with_neighbours(view: View, key: int) -> list[Row]:
    if not (found := view.snapshot.by_keys(TABLE, [key])):
        return []
    others = [near.row for near in neighbours(view, found[0]) if near.related]
    others += guessed_partners(view.snapshot, found[0]["id"])
    opinions = {row["key"]: row for row in others if row["kind"] == "opinion" and is_live(row, view.snapshot)}
    return [*found, *opinions.values()]


def settle(session: Session, keep: str, retire: list[str], dry_run: bool) -> list[Memory]:
    with session.write() as transaction:
        kept = find_memory(transaction, keep)
        others = list({row["key"]: row for row in (find_memory(transaction, id) for id in retire)}.values())
        if not others or any(row["key"] == kept["key"] for row in others):
            raise InvalidInput("Name one opinion to keep, and others to retire.")
        for row in (kept, *others):
            short = row["id"][:8]
            if not is_live(row, transaction):
                raise Conflict(f"Memory {short} was already replaced.", "Run the audit again.")
            if row["kind"] != "opinion" or row["namespace"] != kept["namespace"]:
                raise InvalidInput(
                    f"Memory {short} is not an opinion of the namespace {kept['namespace']!r}."
                )
            if kept["quarantined"] and not row["quarantined"]:
                raise Forbidden(
                    f"A quarantined opinion cannot replace the trusted opinion {short}.",
                    f"If you trust it, run `compartment edit {kept['id'][:8]} --trusted` first.",
                )
        if not dry_run:
            others = [supersede(transaction, row, kept) for row in others]
    return [to_memory(row) for row in others]
