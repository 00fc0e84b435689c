"""Asking the graph."""

from __future__ import annotations

import json
from dataclasses import dataclass

from compartment.arguments import cursor_parts, require_between
from compartment.graph.records import Entity, Relation
from compartment.graph.table import fold, fold_predicate, to_relation
from compartment.known_projects import Scope
from compartment.memory.table import find_memory
from compartment.records import DateLike, Page
from compartment.session import Session
from compartment.storage.transactions import Snapshot
from compartment.text.cleaning import normalise
from compartment.text.dates import parse_day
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

    def sql(self, snapshot: Snapshot) -> tuple[str, dict[str, object]]:
        """Return the FROM and WHERE of the chosen relations, `r`, and their sources, `m`, with its values."""
        values: dict[str, object] = {
            "entity": self.entity and fold(self.entity),
            "predicate": self.predicate and fold_predicate(self.predicate),
            "day": None
            if self.as_of is None
            else parse_day(parse_until(self.as_of, snapshot.now), snapshot.now).isoformat(),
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


def relations(session: Session, chosen: Selection, limit: int | None, cursor: str | None) -> Page[Relation]:
    require_between("limit", limit, 1, 10**9)
    before = 2**62 if cursor is None else int(cursor_parts(cursor, r"\d{1,18}")[0])
    with session.read() as snapshot:
        source, values = chosen.sql(snapshot)
        total = snapshot.db.execute(f"SELECT count(*) {source}", values).fetchone()[0]
        rows = snapshot.db.execute(
            f"SELECT r.*, m.quarantined, m.project {source} AND r.key < :before "
            "ORDER BY r.key DESC LIMIT :count",
            {**values, "before": before, "count": limit + 1 if limit else -1},
        ).fetchall()
    following = str(rows[-2]["key"]) if limit and len(rows) > limit else None
    return Page((to_relation(row, row) for row in rows[:limit]), total, following)


def entities(session: Session, chosen: Selection, containing: str | None, limit: int | None) -> list[Entity]:
    require_between("limit", limit, 1, 10**9)
    with session.read() as snapshot:
        source, values = chosen.sql(snapshot)
        ends = " UNION ALL ".join(
            f"SELECT {end} AS name, {end}_folded AS folded, r.key AS key {source}"
            for end in ("subject", "object")
        )
        # With min(), SQLite takes `name` from the row that has the minimum.
        rows = snapshot.db.execute(
            f"SELECT name, count(*) AS relations, min(key) FROM ({ends}) WHERE instr(folded, :part) "
            "GROUP BY folded ORDER BY relations DESC, folded LIMIT :count",
            {**values, "part": fold(containing or ""), "count": limit or -1},
        )
        return [Entity(row["name"], row["relations"]) for row in rows]
