"""What holds whatever is asked: who the user is, their constraints and instructions, and a project's ways."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from compartment.briefing.records import Profile
from compartment.core.scope import Scope
from compartment.core.session import Session
from compartment.memory import readings
from compartment.memory.lists import first_by
from compartment.memory.sources import checked
from compartment.memory.table import MEMORIES, TABLE, Filter, in_state, to_memory
from compartment.records import Memory
from compartment.search.arrays import numbers
from compartment.storage.connection import Row
from compartment.text.importance import PERSONAL
from compartment.text.secrets import mask_secrets

_MOST = {"pinned": 20, "identity": 5, "constraint": 8, "instruction": 10, "preference": 10, "decision": 8}
_CANDIDATES = 100
# The catalogue keeps importance in single precision.
_SLACK = 1e-4
_NAME = re.compile(r"\b(?:name|call(?:ed)?|go(?:es)? by)\b", re.IGNORECASE)


def profile_of(session: Session, project: str | None, namespace: str | None) -> Profile:
    """Return what an agent in a project starts with or, without one, the same of all projects."""
    with session.read() as snapshot:
        scope = Scope.of(snapshot, project, namespace)
    return read_profile(session, project, scope if project else replace(scope, projects=None))


def read_profile(session: Session, project: str | None, scope: Scope) -> Profile:
    readings.catch_up(session, in_part=True)
    groups: defaultdict[str, list[Row]] = defaultdict(list)
    with session.browse(MEMORIES) as (catalogue, snapshot):
        trusted = Filter(scope=scope).mask(catalogue, snapshot) & in_state(catalogue, snapshot, "live")
        trusted &= ~catalogue["quarantined"] & ~catalogue["reference"]
        here = catalogue.where("project", scope.own.__contains__)
        likely = [
            catalogue["pinned"],
            *(
                np.isin(catalogue["key"], numbers(readings.keys_of_sorts(snapshot, [it])))
                for it in readings.STANDING
            ),
            catalogue.equals("kind", "opinion") | (catalogue["importance"] + _SLACK >= PERSONAL),
        ]
        chosen = (
            first_by(catalogue, trusted & mask & place, "day", -1, _CANDIDATES)
            for mask in likely
            for place in (here, ~here)
        )
        rows = snapshot.by_keys(TABLE, catalogue["key"][np.unique(np.concatenate([*chosen]))].tolist())
        for row, sort in zip(rows, readings.sorts_of(snapshot, rows), strict=True):
            groups["pinned" if row["pinned"] else sort].append(row)

    def first(sort: str) -> list[Memory]:
        def rank(row: Row) -> tuple[object, ...]:
            is_name = sort == "identity" and _NAME.search(row["text"]) is not None
            return is_name, row["project"] in scope.own, row["project"] is None, row["discovered"], row["key"]

        return _masked(
            checked(session, map(to_memory, sorted(groups[sort], key=rank, reverse=True)[: _MOST[sort]]))
        )

    return Profile(
        project, *map(first, ("preference", "decision", "pinned", "identity", "constraint", "instruction"))
    )


def _masked(memories: list[Memory]) -> list[Memory]:
    """A profile goes into prompts whole, and a credential is told only to one who searches for it."""
    return [
        replace(it, text=mask_secrets(it.text), newer_text=it.newer_text and mask_secrets(it.newer_text))
        for it in memories
    ]
