"""The part of the graph that comes from what memories say, and a user's corrections of it."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from itertools import combinations
from typing import Literal

from compartment.core.scope import Scope
from compartment.core.session import Session
from compartment.errors import InvalidInput, NotFound
from compartment.graph.records import BESIDE, Relation
from compartment.memory.names import CORRECTIONS, Names, Thing, fold
from compartment.memory.readings import FEW, read_unread
from compartment.memory.table import TABLE as MEMORIES
from compartment.storage.connection import Row
from compartment.storage.instants import from_micros
from compartment.storage.transactions import Snapshot, Transaction
from compartment.text.cleaning import clean_label
from compartment.text.dates import local_day

_MOST_IN_ONE_MEMORY = 6
_AMONG = "IN (SELECT value FROM json_each(?))"


class Derived:
    """All that a caller can see or, given an `entity`, the memories that name it."""

    def __init__(
        self, snapshot: Snapshot, namespace: str | None, scope: Scope | None, entity: str | None = None
    ) -> None:
        self._snapshot = snapshot
        self.names = Names(snapshot, namespace, scope, None if entity is None else [fold(entity)])
        mentions = self.names.mentions
        #: The mentions of `entity`.
        self.own = [] if entity is None else self.names.meant_by(entity)
        if entity is not None:
            mentions = self.names.select(f"n.key {_AMONG}", [json.dumps([it["key"] for it in self.own])])
            self.names = Names(snapshot, namespace, scope, {it["folded"] for it in mentions})
        #: For each memory's key, what each of its spellings means.
        self.things: defaultdict[int, dict[str, Thing]] = defaultdict(dict)
        for mention in mentions:
            if thing := self.names.of(mention):
                self.things[mention["key"]][mention["folded"]] = thing

    def relations(self, day: date | None, *, beside: bool = False) -> list[Relation]:
        """Return them newest first. One that was replaced on a day no longer holds on that day."""
        keys = json.dumps([key for key, things in self.things.items() if len(things) > 1])
        stated = defaultdict(list)
        for key, *statement in self._snapshot.db.execute(
            f"SELECT * FROM statements WHERE key {_AMONG}", (keys,)
        ):
            stated[key].append(statement)
        rows = self._snapshot.db.execute(
            f"SELECT m.*, n.discovered AS ended FROM {MEMORIES} AS m LEFT JOIN {MEMORIES} AS n "
            f"ON n.id = m.superseded_by AND n.key != m.key WHERE m.key {_AMONG} ORDER BY m.key DESC",
            (keys if beside else json.dumps([*stated]),),
        )
        return [
            relation
            for row in rows
            for relation in self._of(row, stated[row["key"]], beside)
            if day is None or (relation.valid_from or day) <= day < (relation.valid_to or date.max)
        ]

    def _of(self, memory: Row, statements: list[list[str]], beside: bool) -> Iterator[Relation]:
        things, related = self.things[memory["key"]], {frozenset(it[::2]) for it in statements}
        pairs = combinations(list(things)[:_MOST_IN_ONE_MEMORY], 2) if beside else ()
        statements += ([one, BESIDE, other] for one, other in pairs if frozenset((one, other)) not in related)
        began, ended = date.fromisoformat(memory["discovered"]), None
        if memory["superseded_by"]:
            ended = (
                date.fromisoformat(memory["ended"])
                if memory["ended"]
                else local_day(from_micros(memory["state_changed"]))
            )
        for subject, predicate, object in statements:
            id = hashlib.sha256(f"{memory['id']}:{subject}:{predicate}:{object}".encode()).hexdigest()[:32]
            ends = things.get(subject), things.get(object)
            if (
                ends[0]
                and ends[1]
                and ends[0] != ends[1]
                and not self.names.is_dismissed(memory["namespace"], id)
            ):
                yield Relation(
                    id=id,
                    subject=ends[0].name,
                    predicate=predicate,
                    object=ends[1].name,
                    valid_from=began,
                    valid_to=ended and max(began, ended),
                    memory=memory["id"],
                    created=from_micros(memory["created"]),
                    quarantined=False,
                    derived=True,
                    replaced=ended is not None,
                    **{name: memory[name] for name in ("namespace", "agent", "project")},
                )


def correct(
    session: Session,
    name: str,
    verdict: Literal["same", "apart", "dismissed"],
    target: str | None,
    namespace: str | None,
    joins: bool,
) -> None:
    """A split undoes whatever else was decided about a spelling, and what was joined to it."""
    namespace = session.namespace_to_write(namespace)
    if verdict == "same" and not (target := clean_label(target, "name", 200)):
        raise InvalidInput("The new name is empty.", "Give what it is to be called.")
    read_unread(session, most=FEW)
    with session.write() as transaction:
        mentions = Names(transaction, namespace, None, [fold(name)]).meant_by(name)
        decided = transaction.select(CORRECTIONS, "namespace = ?", [namespace])
        if not mentions and not any(row["folded"] == fold(name) for row in decided):
            raise NotFound(
                f"No memory in {namespace!r} names {name[:80]!r}.",
                "`compartment about` lists the names. For one linked by hand, use `unlink` and `link`.",
            )
        if target and joins:
            target = _as_shown(transaction, namespace, target, mentions)
        if verdict == "apart":
            for row in decided:
                if row["name"] and fold(row["name"]) == fold(name) != row["folded"]:
                    transaction.erase(CORRECTIONS, row, "correct")
        spellings = {fold(name)} if verdict == "apart" else {fold(name), *(it["folded"] for it in mentions)}
        for folded in sorted(spellings | ({fold(target)} if target else set())):
            decide(transaction, namespace, folded, verdict, target)


def _as_shown(snapshot: Snapshot, namespace: str, name: str, joined: list[Row]) -> str:
    """Return the name of the other thing that a short name means, or joining it would make a third."""
    names = Names(snapshot, namespace, None, [fold(name)])
    own = {it["folded"] for it in joined}
    things = (names.of(it) for it in names.meant_by(name) if it["folded"] not in own)
    return next((it.name for it in things if it and it.folded != fold(name)), name)


def decide(
    transaction: Transaction, namespace: str, folded: str, verdict: str, name: str | None = None
) -> None:
    values = {"verdict": verdict, "name": name}
    held = transaction.select(CORRECTIONS, "namespace = ? AND folded = ?", [namespace, folded])
    for row in held:
        transaction.update(CORRECTIONS, row, values, "correct")
    if not held:
        transaction.insert(CORRECTIONS, {"namespace": namespace, "folded": folded, **values}, "correct")
