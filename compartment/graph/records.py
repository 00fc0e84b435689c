"""What the graph gives back."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, datetime

from compartment.records import Memory

__all__ = ["About", "Entity", "Neighbourhood", "Relation", "TagMap"]

#: The predicate between two things that share a memory, which states nothing more of them.
BESIDE = "is mentioned with"


@dataclass(frozen=True)
class Relation:
    """It held from `valid_from` through `valid_to`. Its `memory` gives `quarantined` and `project`.

    A `derived` one was read from its memory, and ends on the day that the memory is `replaced`.
    """

    id: str
    subject: str
    predicate: str
    object: str
    valid_from: date | None
    valid_to: date | None
    memory: str | None
    namespace: str
    agent: str | None
    created: datetime
    quarantined: bool
    project: str | None
    derived: bool = False
    replaced: bool = False


@dataclass(frozen=True)
class Entity:
    """A name, with its numbers of relations and of memories.

    One that was only linked by hand has no `kind`.
    """

    name: str
    relations: int
    kind: str | None = None
    memories: int = 0


@dataclass(frozen=True)
class About:
    """All that is known of one thing. `timeline` has its live and replaced memories, the oldest first.

    `beside` are the things that share a memory with it.
    """

    entity: Entity
    spellings: list[str]
    relations: list[Relation]
    beside: list[Entity]
    timeline: list[Memory]


@dataclass(frozen=True)
class Neighbourhood:
    """A part of the graph, nearest entities first, and the size of the whole.

    `relations` join the entities and spell them as they do: the three newest from each one to each other.
    """

    entities: list[Entity]
    relations: list[Relation]
    total_entities: int
    total_relations: int


@dataclass(frozen=True)
class TagMap:
    """Some tags with their numbers of live memories, and the number that each pair shares, largest first."""

    tags: dict[str, int]
    pairs: list[tuple[str, str, int]]
    total_tags: int
