"""Storing: what is a repeat, what is replaced, and what the caller should take a look at."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from compartment.arguments import conform
from compartment.errors import Conflict, Forbidden, InvalidInput, VaultError
from compartment.known_projects import resolve
from compartment.memory.drafts import Draft, Drafter
from compartment.memory.neighbours import Neighbour, find_neighbours
from compartment.memory.staleness import checked, renewals
from compartment.memory.table import TABLE, encode_tags, find_memory, is_live, to_memory
from compartment.records import Stored
from compartment.session import Session
from compartment.storage.connection import Row
from compartment.storage.passages import Passage
from compartment.storage.transactions import Snapshot, Transaction
from compartment.text.cleaning import clean_tags, digest, normalise
from compartment.text.opinions import same_matter

_MAX_RELATED = 3


def draft_items(
    session: Session, items: Sequence[str | Mapping[str, Any]], types: Mapping[str, Any]
) -> list[Draft]:
    """Check each item of a batch as `store` would, given the `types` of its arguments."""
    drafter = Drafter(session)
    label = cache(partial(resolve, session, note=True))
    drafts = []
    for position, item in enumerate(items):
        with _blaming(position, len(items)):
            fields = {"text": item} if isinstance(item, str) else item
            if unknown := [name for name in fields if name not in types]:
                raise InvalidInput(f"There is no field named {unknown[0]!r}.", f"Use: {', '.join(types)}.")
            if "text" not in fields:
                raise InvalidInput("It has no `text`.")
            checked = {name: conform(name, fields[name], types[name]) for name in fields}
            if checked.get("project"):
                checked["project"] = label(checked["project"])
            drafts.append(drafter.draft(**checked))
    return drafts


def store(session: Session, drafts: Sequence[Draft]) -> list[Stored]:
    """Store all of the drafts or none. All that is slow happens before the transaction."""
    passages = session.engine.passages([draft.text for draft in drafts])
    neighbours = find_neighbours(session, drafts, passages)
    # A lone draft that has no near neighbour repeats nothing, and need not pay for this look.
    alone = len(drafts) == 1 and passages[0][0].vector and not any(near.alike for near in neighbours[0])
    digests = [] if alone else [digest(draft.text) for draft in drafts if not draft.depends_on]
    renewed = renewals(session, "digest", digests) if digests else {}
    results = []
    keys: list[int] = []
    with session.write() as transaction:
        for position, draft in enumerate(drafts):
            near = {
                neighbour.key if neighbour.position is None else keys[neighbour.position]: neighbour
                for neighbour in neighbours[position]
            }
            with _blaming(position, len(drafts)):
                key, stored = _store_one(transaction, draft, passages[position], near, renewed)
            keys.append(key)
            results.append(stored)
    return [_with_staleness(session, stored) for stored in results]


def _with_staleness(session: Session, stored: Stored) -> Stored:
    memory, *related = checked(session, [stored.memory, *stored.related])
    return Stored(memory, stored.status, stored.replaced, related)


def live_twins(snapshot: Snapshot, namespace: str, text: str) -> list[Row]:
    """Return the user's own live memories that have this very text, a trusted one first."""
    rows = snapshot.select(TABLE, "digest = ? AND namespace = ? AND pack IS NULL", [digest(text), namespace])
    twins = [row for row in rows if is_live(row, snapshot) and normalise(row["text"]) == normalise(text)]
    return sorted(twins, key=lambda row: row["quarantined"])


def refuse_reference(row: Row) -> None:
    if row["pack"] is not None:
        raise Forbidden(
            f"Memory {row['id'][:8]} belongs to the reference pack {row['pack']!r}, which is read-only.",
            "Store a memory of your own, which ranks above it, or remove the pack.",
        )


def _store_one(
    transaction: Transaction,
    draft: Draft,
    passages: list[Passage],
    near: Mapping[Any, Neighbour],
    renewed: Mapping[str, str | None],
) -> tuple[int, Stored]:
    named = {row["key"]: row for row in (_named(transaction, draft, id) for id in draft.supersedes or ())}
    twins = live_twins(transaction, draft.namespace, draft.text)
    if twins:
        row = _confirm(transaction, twins[0], draft, renewed)
    else:
        row = transaction.insert(
            TABLE, draft.columns(transaction.agent, transaction.micros), "store", passages
        )
    others = [
        other
        for other in (transaction.by_keys(TABLE, list(near)) if near else ())
        if is_live(other, transaction)
        and other["namespace"] == draft.namespace
        and other["key"] != row["key"]
    ]
    # A repeat replaces nothing by itself: a rival beside its first telling was kept on purpose.
    if draft.supersedes is None and not twins:
        named = {other["key"]: other for other in others if _replaces(draft, other, near[other["key"]])}
    replaced = [
        transaction.update(TABLE, old, {"superseded_by": row["id"]}, "supersede")
        for old in named.values()
        if old["key"] != row["key"] and old["superseded_by"] is None
    ]
    related = [other for other in others if other["key"] not in named and near[other["key"]].related]
    return row["key"], Stored(
        to_memory(row),
        "duplicate" if twins else "stored",
        [to_memory(old) for old in replaced],
        [to_memory(other) for other in related[:_MAX_RELATED]],
    )


def _named(transaction: Transaction, draft: Draft, id: str) -> Row:
    """Return a memory that the caller says to replace, if it can be."""
    old = find_memory(transaction, id)
    short = old["id"][:8]
    refuse_reference(old)
    if old["namespace"] != draft.namespace:
        raise InvalidInput(
            f"Memory {short} is in the namespace {old['namespace']!r}, not {draft.namespace!r}.",
            "Store its replacement in the same namespace.",
        )
    if draft.quarantined and not old["quarantined"]:
        raise Forbidden(
            f"A quarantined memory cannot replace the trusted memory {short}.",
            "Store it without `supersedes`.",
        )
    # Sending the same call twice is no conflict.
    twins = live_twins(transaction, draft.namespace, draft.text)
    if old["superseded_by"] not in (None, *(twin["id"] for twin in twins)):
        raise Conflict(
            f"Memory {short} was already replaced by {old['superseded_by'][:8]}.",
            "Read that one, and supersede it if it is out of date too.",
        )
    return old


def _replaces(draft: Draft, old: Row, neighbour: Neighbour) -> bool:
    return (
        draft.kind == old["kind"] == "opinion"
        and draft.project == old["project"]
        and (old["quarantined"] or not draft.quarantined)
        # An opinion from the past, stored late, does not overrule today's.
        and draft.discovered.isoformat() >= old["discovered"]
        and same_matter(draft.text, old["text"], neighbour.similarity)
    )


def _confirm(transaction: Transaction, row: Row, draft: Draft, renewed: Mapping[str, str | None]) -> Row:
    """Take in a repeat. An untrusted one changes nothing in a trusted memory, not even its freshness."""
    if draft.quarantined and not row["quarantined"]:
        return row
    changes = {
        "confirmed": max(transaction.micros, row["confirmed"] + 1),
        "quarantined": draft.quarantined,
        "tags": encode_tags(clean_tags(json.loads(row["tags"]) + draft.tags)),
        "source": row["source"] or draft.source,
        "project": row["project"] or draft.project,
        "importance": row["importance"] if draft.importance is None else draft.importance,
        "expires": draft.expires or row["expires"],
        "depends_on": draft.depends_on or renewed.get(row["depends_on"], row["depends_on"]),
    }
    if row["quarantined"] and not draft.quarantined:
        # What an untrusted source attached must not ride into trust, least of all an expiry.
        changes |= {"source": draft.source, "expires": draft.expires, "depends_on": draft.depends_on}
    return transaction.update(TABLE, row, changes, "confirm")


@contextmanager
def _blaming(position: int, count: int) -> Iterator[None]:
    """Say which item of a batch an error is about."""
    try:
        yield
    except VaultError as error:
        if count > 1:
            error.message = f"Nothing was stored, because of item {position + 1}: {error.message}"
        raise
