"""Adding relations, closing their windows, taking them back, and asking for them."""

from __future__ import annotations

import json
from dataclasses import dataclass
from datetime import date
from typing import Any

from compartment.arguments import cursor_parts, require_between
from compartment.core.scope import Scope
from compartment.core.session import Session
from compartment.errors import InvalidInput, NotFound
from compartment.graph.derived import Derived, decide
from compartment.graph.records import Relation
from compartment.graph.table import PARTS, TABLE, fold, fold_predicate, name_columns, to_relation
from compartment.memory import readings
from compartment.memory.names import fold as fold_name
from compartment.memory.shred import finish_shred
from compartment.memory.table import TABLE as MEMORIES
from compartment.memory.table import find_memory, is_binned
from compartment.records import DateLike, Page
from compartment.storage.connection import Row
from compartment.storage.transactions import Snapshot
from compartment.text.cleaning import normalise
from compartment.text.dates import local_day, parse_day
from compartment.text.periods import parse_until

_CONDITIONS = {
    "entity": "(subject_folded = :entity OR object_folded = :entity)",
    "predicate": "predicate_folded = :predicate",
    "day": "coalesce(valid_from, :day) <= :day AND coalesce(valid_to, :day) >= :day",
    "memory": "memory = :memory",
    "namespace": "r.namespace = :namespace",
    "reach": "r.namespace IN (SELECT value FROM json_each(:reach))",
}
_IN_SCOPE = (
    ":inverted != ("
    "(m.project IS NULL OR :projects IS NULL OR m.project IN (SELECT value FROM json_each(:projects))) "
    "AND (:namespaces IS NULL OR r.namespace IN (SELECT value FROM json_each(:namespaces))))"
)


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
        try:
            row = transaction.find(TABLE, id, "relation")
        except NotFound:
            start = id.strip("[] ").lower()
            found = [it for it in Derived(transaction, None, None).relations(None) if it.id.startswith(start)]
            if len(found) != 1 or not start:
                raise
            decide(transaction, found[0].namespace, found[0].id, "dismissed")
            return found[0]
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


def _listed(labels: frozenset[str] | None) -> str | None:
    return None if labels is None else json.dumps(sorted(labels))


@dataclass(frozen=True)
class Selection:
    entity: str | None = None
    predicate: str | None = None
    as_of: DateLike | None = None
    memory: str | None = None
    namespace: str | None = None
    scope: Scope | None = None

    def day(self, snapshot: Snapshot) -> date | None:
        return None if self.as_of is None else parse_day(parse_until(self.as_of, snapshot.now), snapshot.now)

    def by_hand(self, snapshot: Snapshot) -> list[Relation]:
        """Return the linked ones, newest first."""
        source, values = self.sql(snapshot)
        rows = snapshot.db.execute(
            f"SELECT r.*, m.quarantined, m.project, m.superseded_by {source} ORDER BY r.key DESC", values
        )
        return [to_relation(row, row) for row in rows]

    def derived(self, snapshot: Snapshot, source: Derived, *, beside: bool = False) -> list[Relation]:
        memory = self.memory and find_memory(snapshot, self.memory)["id"]
        own = {thing.name for mention in source.own if (thing := source.names.of(mention))}
        return [
            it
            for it in source.relations(self.day(snapshot), beside=beside)
            if (not self.entity or own & {it.subject, it.object})
            and (not self.predicate or it.predicate == fold_predicate(self.predicate))
            and memory in (None, it.memory)
        ]

    def sql(self, snapshot: Snapshot) -> tuple[str, dict[str, object]]:
        """Return the FROM and WHERE of the chosen relations, `r`, and their sources, `m`, with its values."""
        values: dict[str, object] = {
            "entity": self.entity and fold(self.entity),
            "predicate": self.predicate and fold_predicate(self.predicate),
            "day": (day := self.day(snapshot)) and day.isoformat(),
            "memory": self.memory and find_memory(snapshot, self.memory)["id"],
            "namespace": self.namespace and normalise(self.namespace),
            "reach": _listed(snapshot.namespaces),
        }
        conditions = [
            "r.forgotten IS NULL AND m.forgotten IS NULL AND (m.expires IS NULL OR m.expires > :now)",
            *(_CONDITIONS[name] for name, value in values.items() if value is not None),
        ]
        if self.scope:
            conditions.append(_IN_SCOPE)
            values |= {"projects": _listed(self.scope.projects), "namespaces": _listed(self.scope.namespaces)}
            values["inverted"] = self.scope.inverted
        source = "FROM relations AS r LEFT JOIN memories AS m ON m.id = r.memory"
        return f"{source} WHERE {' AND '.join(conditions)}", {**values, "now": snapshot.micros}


def without_repeats(by_hand: list[Relation], derived: list[Relation]) -> list[Relation]:
    """A relation that was linked by hand stands for the same one that is read from a memory."""

    def claim(it: Relation) -> tuple[str, ...]:
        return it.namespace, fold_name(it.subject), fold_predicate(it.predicate), fold_name(it.object)

    linked = {claim(it) for it in by_hand if not it.quarantined}
    return [it for it in derived if claim(it) not in linked]


def relations(
    session: Session, chosen: Selection, derived: bool, limit: int | None, cursor: str | None
) -> Page[Relation]:
    """A cursor is the key of the last linked relation or, after a `d`, the number of derived ones shown."""
    require_between("limit", limit, 1, 10**9)
    marked, number = ("", str(2**62)) if cursor is None else cursor_parts(cursor, r"(d?)(\d{1,18})").groups()
    before, skipped = (0, int(number)) if marked else (int(number), 0)
    if derived:
        readings.catch_up(session, in_part=True)
    with session.read() as snapshot:
        source, values = chosen.sql(snapshot)
        total = snapshot.db.execute(f"SELECT count(*) {source}", values).fetchone()[0]
        rows = snapshot.db.execute(
            f"SELECT r.*, m.quarantined, m.project, m.superseded_by {source} AND r.key < :before "
            "ORDER BY r.key DESC LIMIT :count",
            {**values, "before": before, "count": limit + 1 if limit else -1},
        ).fetchall()
        read = []
        if derived:
            read = chosen.derived(
                snapshot, Derived(snapshot, chosen.namespace, chosen.scope, chosen.entity or None)
            )
            read = read and without_repeats(chosen.by_hand(snapshot), read)
    page = [*(to_relation(row, row) for row in rows), *read[skipped:]]
    following = None
    if limit and len(page) > limit:
        following = str(rows[-2]["key"]) if len(rows) > limit else f"d{skipped + limit - len(rows)}"
    return Page(page[:limit], total + len(read), following)
