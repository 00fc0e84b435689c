"""The `anchors` and `verdicts` tables as the rest of this package sees them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any

from compartment.guard.records import Action, Anchor, Match, Verdict
from compartment.search.catalogue import Collection
from compartment.storage.connection import Row
from compartment.storage.instants import from_micros, from_optional_micros
from compartment.storage.transactions import Snapshot

ANCHORS = "anchors"
VERDICTS = "verdicts"
COLLECTION = Collection(
    ANCHORS,
    numbers={
        "avoid": ("kind = 'avoid'", "bool"),
        "blocks": ("action != 'warn'", "bool"),
        "learned": ("verdict IS NOT NULL", "bool"),
    },
    labels={"project": "project", "starter": "iif(starter, text, NULL)"},
)

STRICTNESS: dict[Action, int] = {"warn": 0, "ask": 1, "deny": 2}
STRICTEST_FIRST = "ORDER BY action = 'deny' DESC, action = 'ask' DESC, starter, kind, key"
#: What makes two anchors one rule. A merge can bring a second copy, which keeps its own id.
IDENTITY = ("namespace", "text", "kind", "pattern", "tool", "project", "verdict")


def copies(snapshot: Snapshot, columns: Mapping[str, Any]) -> list[Row]:
    """Return every copy of a rule, the strictest first."""
    same = " AND ".join(f"{name} IS ?" for name in IDENTITY)
    return snapshot.select(ANCHORS, same, [*map(columns.get, IDENTITY)], STRICTEST_FIRST)


def once_each(rows: Iterable[Row]) -> list[Anchor]:
    """Keep the first copy of each rule."""
    first: dict[tuple[object, ...], Row] = {}
    for row in rows:
        first.setdefault(tuple(row[name] for name in IDENTITY), row)
    return [*map(to_anchor, first.values())]


def to_anchor(row: Row) -> Anchor:
    return Anchor(
        id=row["id"],
        text=row["text"],
        kind=row["kind"],
        pattern=row["pattern"],
        tool=row["tool"],
        action=row["action"],
        project=row["project"],
        namespace=row["namespace"],
        agent=row["agent"],
        starter=bool(row["starter"]),
        verdict=row["verdict"],
        created=from_micros(row["created"]),
    )


def encode_matches(matches: tuple[Match, ...]) -> str:
    """Only ids are kept: a copy of a rule's text would outlive it, and show outside its namespace."""
    return json.dumps([[match.anchor.id, match.score, match.exact] for match in matches])


def to_verdict(snapshot: Snapshot, row: Row) -> Verdict:
    return Verdict(
        id=row["id"],
        alert=row["action"] is not None,
        score=row["score"],
        matches=tuple(
            Match(to_anchor(anchor), score, exact)
            for id, score, exact in json.loads(row["matches"])
            for anchor in snapshot.select(ANCHORS, "id = ?", [id])
        ),
        unavailable=None,
        action=row["action"],
        text=row["text"],
        tool=row["tool"],
        agent=row["agent"],
        project=row["project"],
        namespace=row["namespace"],
        created=from_micros(row["created"]),
        feedback=row["feedback"],
        # In format 1 mostly hooks named a tool.
        enforced=bool(row["tool"] if row["enforced"] is None else row["enforced"]),
        judge=row["judge"],
        judged=from_optional_micros(row["judged"]),
    )
