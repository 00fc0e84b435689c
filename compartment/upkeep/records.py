"""What upkeep gives back."""

from __future__ import annotations

from dataclasses import dataclass



@dataclass(frozen=True)
class Retagged:
    """The added tags that one memory gained and lost."""

    id: str
    text: str
    added: tuple[str, ...]
    removed: tuple[str, ...]


@dataclass(frozen=True)
class Atomized:
    """A memory, and the claims that take its place."""

    id: str
    text: str
    pieces: tuple[str, ...]
