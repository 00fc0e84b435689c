"""Choosing memories by what is known about them."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache
from typing import Literal

from compartment.known_projects import Scope, labels_of
from compartment.records import DateLike
from compartment.search.arrays import Mask
from compartment.search.catalogue import Catalogue
from compartment.storage.instants import to_micros
from compartment.storage.transactions import Snapshot
from compartment.text.cleaning import clean_tags, normalise
from compartment.text.periods import parse_since, parse_until


@dataclass(frozen=True)
class Filter:
    """A memory must meet every condition that is given, and have every one of the tags."""

    tags: Iterable[str] = ()
    namespace: str | None = None
    kind: str | None = None
    agent: str | None = None
    project: str | None = None
    since: DateLike | None = None
    until: DateLike | None = None
    #: Whether tags that `retag` added count. They are guesses, so nothing is forgotten on their account.
    added_tags: bool = True
    scope: Scope | None = None

    def is_empty(self) -> bool:
        labels = (self.namespace, self.kind, self.agent, self.project, self.since, self.until)
        return not clean_tags(self.tags) and all(label is None for label in labels)

    def mask(self, catalogue: Catalogue, snapshot: Snapshot) -> Mask:
        chosen = catalogue.within(snapshot.namespaces)
        for name in ("namespace", "kind", "agent"):
            if (label := getattr(self, name)) is not None:
                chosen &= catalogue.equals(name, normalise(label))
        if self.project is not None:
            chosen &= catalogue.where("project", labels_of(snapshot, self.project).__contains__)
        if self.scope is not None:
            chosen &= self.scope.mask(catalogue)
        if wanted := frozenset(clean_tags(self.tags)):
            chosen &= catalogue.where("tags", lambda label: wanted <= tags_in(label, self.added_tags))
        if self.since is not None:
            column, bound = _bound(parse_since(self.since, snapshot.now))
            chosen &= catalogue[column] >= bound
        if self.until is not None:
            column, bound = _bound(parse_until(self.until, snapshot.now))
            chosen &= catalogue[column] <= bound
        return chosen


def _bound(moment: date | datetime) -> tuple[str, int]:
    return ("created", to_micros(moment)) if isinstance(moment, datetime) else ("day", moment.toordinal())


@lru_cache(maxsize=65_536)
def tags_in(label: str, with_added: bool = True) -> frozenset[str]:
    """Return the given and the added tags that a catalogue's `tags` label stands for."""
    given, added = json.loads(label)
    return frozenset(given + added if with_added else given)


def in_state(
    catalogue: Catalogue, snapshot: Snapshot, state: Literal["live", "superseded", "kept", "bin"]
) -> Mask:
    """Return which memories are in a state. "kept" is live or superseded."""
    # Few memories ever end, and a flag is an eighth of an instant to read.
    ending = catalogue["ends"].nonzero()[0]
    kept: Mask = ~catalogue["ends"]
    kept[ending] = catalogue["until"][ending] > snapshot.micros
    if state == "kept":
        return kept
    if state == "bin":
        return ~kept
    superseded: Mask = catalogue["superseded"]
    return kept & (superseded if state == "superseded" else ~superseded)
