"""Adding relations, closing their windows, and taking them back."""

from __future__ import annotations

from typing import Any

from compartment.errors import InvalidInput
from compartment.graph.records import Relation
from compartment.graph.table import PARTS, TABLE, name_columns, to_relation
from compartment.memory.shredding import finish_shred
from compartment.memory.table import TABLE as MEMORIES
from compartment.memory.table import find_memory, is_binned
from compartment.records import DateLike
from compartment.session import Session
from compartment.storage.connection import Row
from compartment.storage.transactions import Snapshot
from compartment.text.dates import local_day, parse_day


def link(
    session: Session,
    names: tuple[str, str, str],
    valid_from: DateLike | None,
    valid_to: DateLike | None,
    memory: str | None,
    namespace: str | None,
) -> Relation:
    columns = name_columns(*names)
    first, last = (
        None if day is None else parse_day(day, session.now()).isoformat() for day in (valid_from, valid_to)
    )
    with session.write() as transaction:
        source = None if memory is None else find_memory(transaction, memory)
        namespace = session.namespace_to_write(namespace or (source["namespace"] if source else None))
        if source and source["namespace"] != namespace:
            raise InvalidInput(
                f"Memory {source['id'][:8]} is in the namespace {source['namespace']!r}, not {namespace!r}.",
                "Link it in its own namespace.",
            )
        untrusted = bool(source and source["quarantined"])
        known = _same_relation(transaction, columns, namespace, first, last, untrusted)
        given = {"valid_from": first, "valid_to": last, "memory": source and source["id"]}
        values: dict[str, Any] = {column: value for column, value in given.items() if value}
        _require_ordered({**dict(known or {}), **values})
        if known is None:
            values |= {
                **columns,
                "namespace": namespace,
                "agent": transaction.agent,
                "created": transaction.micros,
            }
            return to_relation(transaction.insert(TABLE, values, "link"), source)
        values["forgotten"] = None
        if changes := {column: value for column, value in values.items() if known[column] != value}:
            known = transaction.update(TABLE, known, changes, "link")
        return to_relation(known, _source_of(transaction, known))


def unlink(session: Session, id: str, shred: bool) -> Relation:
    with session.write() as transaction:
        row = transaction.find(TABLE, id, "relation")
        relation = to_relation(row, _source_of(transaction, row))
        if shred:
            transaction.erase(TABLE, row, "shred")
        elif row["forgotten"] is None:
            transaction.update(TABLE, row, {"forgotten": transaction.micros}, "unlink")
    if shred:
        finish_shred(session)
    return relation


def _same_relation(
    snapshot: Snapshot,
    names: dict[str, str],
    namespace: str,
    first: str | None,
    last: str | None,
    untrusted: bool,
) -> Row | None:
    """Return the record that a link repeats or closes. Another spell of the same relation is a new one."""
    same = " AND ".join(f"{part}_folded = ?" for part in PARTS)
    values = [*(names[f"{part}_folded"] for part in PARTS), namespace]
    today = local_day(snapshot.now).isoformat()
    for row in snapshot.select(TABLE, f"{same} AND namespace = ?", values, "ORDER BY forgotten, key DESC"):
        source = _source_of(snapshot, row)
        # What an untrusted source says never changes a trusted relation, and the other way round.
        if _is_untrusted(source) != untrusted or (source and is_binned(source, snapshot)):
            continue
        if first and row["valid_from"]:
            repeats = first == row["valid_from"]
        elif row["valid_to"]:
            repeats = last == row["valid_to"] or row["valid_to"] >= max(today, first or "")
        else:
            repeats = True
        if repeats:
            return row
    return None


def _require_ordered(columns: dict[str, Any]) -> None:
    first, last = columns.get("valid_from"), columns.get("valid_to")
    if first and last and last < first:
        raise InvalidInput(
            f"The relation would end on {last}, before it begins on {first}.", "Check both dates."
        )


def _source_of(snapshot: Snapshot, row: Row) -> Row | None:
    return next(iter(snapshot.select(MEMORIES, "id = ?", [row["memory"]])), None)


def _is_untrusted(source: Row | None) -> bool:
    return bool(source and source["quarantined"])
