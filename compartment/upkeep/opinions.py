"""Live opinions that overlap, for the user to choose between."""

from __future__ import annotations

from compartment.errors import Conflict, Forbidden, InvalidInput
from compartment.memory.filters import Filter
from compartment.memory.neighbours import Probe, among_stored
from compartment.memory.table import MEMORIES, TABLE, find_memory, is_live, to_memory
from compartment.operations import Progress
from compartment.records import Memory
from compartment.search.view import View
from compartment.session import Session
from compartment.storage.connection import Row
from compartment.text.opinions import same_matter
from compartment.upkeep.batches import in_batches, live_keys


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
    opinion, index = found[0], view.index
    passage = index.first_passages(index.catalogue.rows_of([key]))
    vector = index.vectors.unit(passage)[0] if index.vectors.readable(passage)[0] else None
    probe = Probe(
        opinion["text"], "opinion", opinion["namespace"], view.passages(passage)[0]["terms"], vector
    )
    near = {neighbour.key: neighbour for neighbour in among_stored(view, probe) if neighbour.key}
    return [opinion] + [
        row
        for row in view.snapshot.by_keys(TABLE, [other for other in near if other != key])
        if row["kind"] == "opinion"
        and (
            near[row["key"]].related or same_matter(opinion["text"], row["text"], near[row["key"]].similarity)
        )
    ]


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
            others = [
                transaction.update(TABLE, row, {"superseded_by": kept["id"]}, "supersede") for row in others
            ]
    return [to_memory(row) for row in others]
