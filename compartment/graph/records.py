"""What the graph gives back."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, datetime

__all__ = ["Entity", "Relation"]


@dataclass(frozen=True)
class Relation:
    """It held from `valid_from` to `valid_to`, both included. It is `quarantined` if its `memory` is."""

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


@dataclass(frozen=True)
class Entity:
    """A name, as it was first written, and the number of relations that it has."""

    name: str
    relations: int
