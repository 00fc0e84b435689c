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
from compartment.memory.twins import next_stamp, same_project, same_text
from compartment.records import Stored
from compartment.session import Session
from compartment.storage.connection import Row
from compartment.storage.passages import Passage
from compartment.storage.stamps import AtLeast
from compartment.storage.transactions import Snapshot, Transaction
from compartment.text.cleaning import clean_tags, digest
from compartment.text.opinions import same_matter

_MAX_RELATED = 3
#: What stays of a quarantined memory when a trusted source says the same.
_FIRST_TELLING = ("namespace", "text", "digest", "discovered", "created", "confirmed")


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
    twins = _repeated(transaction, draft)
    if twins:
        row = _confirm(transaction, twins[0], draft, renewed)
    else:
        columns = draft.columns(transaction.agent, transaction.micros)
        columns["changed"] = next_stamp(transaction, columns)
        row = transaction.insert(TABLE, columns, "store", passages)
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


def _repeated(snapshot: Snapshot, draft: Draft) -> list[Row]:
    """Return the live memories that a draft says again, the one to confirm first.

    A memory without a project is known in each, and a quarantined one has no project that can be believed.
    """
    rows = [
        row
        for row in same_text(snapshot, draft.namespace, draft.text)
        if is_live(row, snapshot)
        and (
            row["project"] is None
            or same_project(snapshot, row["project"], draft.project)
            or (row["quarantined"] and not draft.quarantined)
        )
    ]
    return sorted(
        rows, key=lambda row: (row["quarantined"], not same_project(snapshot, row["project"], draft.project))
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
    twins = _repeated(transaction, draft)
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
    changes: dict[str, Any] = {"confirmed": max(transaction.micros, row["confirmed"] + 1)}
    if row["quarantined"] and not draft.quarantined:
        # Nothing that an untrusted source attached may ride into trust.
        columns = draft.columns(transaction.agent, transaction.micros)
        changes |= {column: value for column, value in columns.items() if column not in _FIRST_TELLING}
        changes["changed"] = next_stamp(transaction, columns)
        return transaction.update(TABLE, row, changes, "confirm")
    # Only what the repeat says gets a stamp, or a merge would take the rest for decisions too.
    given = {
        "source": None if row["source"] else draft.source,
        "importance": draft.importance,
        "depends_on": draft.depends_on or renewed.get(row["depends_on"]),
        # Another copy of the vault may have come to trust the memory.
        "changed": 0 if draft.quarantined else None,
    }
    changes |= {column: value for column, value in given.items() if value is not None}
    changes["tags"] = encode_tags(clean_tags(json.loads(row["tags"]) + draft.tags))
    changes["expires"] = AtLeast(draft.expires)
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
