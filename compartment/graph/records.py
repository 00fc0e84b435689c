"""What the graph gives back."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, datetime

__all__ = ["Entity", "Neighbourhood", "Relation", "TagMap"]


@dataclass(frozen=True)
class Relation:
    """It held from `valid_from` through `valid_to`. Its `memory` gives `quarantined` and `project`."""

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


@dataclass(frozen=True)
class Entity:
    """A name, as it was first written, and the number of relations that it has."""

    name: str
    relations: int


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
