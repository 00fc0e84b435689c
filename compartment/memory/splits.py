"""Splitting stored memories into single claims."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from compartment.arguments import conform, require_between
from compartment.core.operations import Progress
from compartment.core.session import Session
from compartment.core.settings import definition, read_setting
from compartment.errors import Conflict, InvalidInput, NotOneClaim
from compartment.memory.table import (
    TABLE,
    Filter,
    find_memory,
    in_batches,
    is_live,
    live_keys,
    refuse_reference,
)
from compartment.memory.twins import live_twins, next_stamp
from compartment.records import Atomized
from compartment.storage.connection import Row
from compartment.storage.transactions import Passage, Transaction
from compartment.text.claims import shape_fault, split_claims
from compartment.text.cleaning import MAX_TEXT_CHARS, clean_text, digest, normalise

_SHORTEST_LIMIT = 20
_INHERITED = (
    *("namespace", "kind", "source", "agent", "project", "tags", "importance", "quarantined", "depends_on"),
    *("discovered", "created", "confirmed", "expires"),
)

Split = tuple[Row, list[str]]


def atomize(
    session: Session, max_chars: int | None, namespace: str | None, dry_run: bool, progress: Progress | None
) -> list[Atomized]:
    limit = _limit(session, max_chars)
    results = []
    for batch in in_batches(live_keys(session, Filter(namespace=namespace)), progress):
        with session.read() as snapshot:
            records = [
                row
                for row in snapshot.by_keys(TABLE, batch)
                if not row["slot"] and shape_fault(row["text"], limit)
            ]
        splits = [(row, pieces) for row in records if (pieces := split_claims(row["text"], limit))]
        results += _apply(session, splits, dry_run)
    return results


def apply_plan(
    session: Session, plan: Mapping[str, Any], max_chars: int | None, dry_run: bool
) -> list[Atomized]:
    limit = _limit(session, max_chars)
    splits: dict[int, Split] = {}
    with session.read() as snapshot:
        for id, given in plan.items():
            row = find_memory(snapshot, conform("id", id, str))
            short = row["id"][:8]
            refuse_reference(row)
            if not is_live(row, snapshot):
                raise Conflict(f"Memory {short} was already replaced.", "Take it out of the plan.")
            pieces = [clean_text(piece) for piece in conform(f"plan[{short}]", given, list[str])]
            if not pieces or normalise(row["text"]) in map(normalise, pieces) or row["key"] in splits:
                raise InvalidInput(
                    f"The plan for {short} is no split.", "Name it once, with new, shorter texts."
                )
            for piece in pieces:
                if fault := shape_fault(piece, limit):
                    raise NotOneClaim(f"In the plan for {short}, {fault}.", pieces=split_claims(piece, limit))
            splits[row["key"]] = (row, pieces)
    return _apply(session, list(splits.values()), dry_run)


def _limit(session: Session, max_chars: int | None) -> int:
    require_between("max_chars", max_chars, _SHORTEST_LIMIT, MAX_TEXT_CHARS)
    with session.read() as snapshot:
        limit = (
            max_chars or read_setting(snapshot, "max_memory_chars") or definition("max_memory_chars").default
        )
    assert isinstance(limit, int)
    return limit


def _apply(session: Session, splits: Sequence[Split], dry_run: bool) -> list[Atomized]:
    if splits and not dry_run:
        prepared = iter(session.engine.passages([piece for _, pieces in splits for piece in pieces]))
        with session.write() as transaction:
            splits = [
                (row, pieces)
                for row, pieces in splits
                if _replace(transaction, row["key"], pieces, list(islice(prepared, len(pieces))))
            ]
    return [Atomized(row["id"], row["text"], tuple(pieces)) for row, pieces in splits]


def _replace(transaction: Transaction, key: int, pieces: list[str], passages: list[list[Passage]]) -> bool:
    """Return False for a memory that was edited, replaced or forgotten meanwhile."""
    original = next((row for row in transaction.by_keys(TABLE, [key]) if is_live(row, transaction)), None)
    if original is None:
        return False
    ids = []
    for piece, prepared in zip(pieces, passages, strict=True):
        # A piece that is known already is not stored twice, unless its twin is less trusted or ends sooner.
        twins = [
            twin
            for twin in live_twins(transaction, {**dict(original), "text": piece, "slot": None})
            if twin["quarantined"] <= original["quarantined"]
            and twin["expires"] in (None, original["expires"])
        ]
        values = {
            **{column: original[column] for column in _INHERITED},
            "text": piece,
            "digest": digest(piece),
        }
        values["changed"] = next_stamp(transaction, values)
        ids.append((twins[0] if twins else transaction.insert(TABLE, values, "atomize", prepared))["id"])
    digests = json.dumps([digest(piece) for piece in pieces])
    transaction.update(TABLE, original, {"superseded_by": ids[0], "pieces": digests}, "atomize")
    return True
