"""Choosing turns by what is known about them."""

from __future__ import annotations

from dataclasses import dataclass, field

from compartment.conversations.table import kept_since
from compartment.known_projects import Scope, labels_of
from compartment.records import DateLike
from compartment.search.arrays import Mask
from compartment.search.catalogue import Catalogue
from compartment.storage.instants import since_micros, until_micros
from compartment.storage.transactions import Snapshot
from compartment.text.cleaning import normalise


@dataclass(frozen=True)
class Filter:
    """A turn must meet every condition that is given, and be within the retention period."""

    conversation: str | None = None
    speaker: str | None = None
    agent: str | None = None
    project: str | None = None
    namespace: str | None = None
    since: DateLike | None = None
    until: DateLike | None = None
    scope: Scope | None = field(default=None, compare=False)

    def mask(self, catalogue: Catalogue, snapshot: Snapshot) -> Mask:
        chosen: Mask = catalogue.within(snapshot.namespaces) & (catalogue["at"] >= kept_since(snapshot))
        for name in ("agent", "namespace"):
            if (label := getattr(self, name)) is not None:
                chosen &= catalogue.equals(name, normalise(label))
        if self.project is not None:
            chosen &= catalogue.where("project", labels_of(snapshot, self.project).__contains__)
        if self.scope is not None:
            chosen &= self.scope.mask(catalogue)
        if self.speaker is not None:
            wanted = normalise(self.speaker).casefold()
            chosen &= catalogue.where("speaker", lambda speaker: speaker.casefold() == wanted)
        if self.conversation is not None:
            chosen &= catalogue.where("thread", lambda label: label.partition("\n")[2] == self.conversation)
        if self.since is not None:
            chosen &= catalogue["at"] >= since_micros(self.since, snapshot.now)
        if self.until is not None:
            chosen &= catalogue["at"] <= until_micros(self.until, snapshot.now)
        return chosen
