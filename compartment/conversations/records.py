"""What `vault.conversations` gives back."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from compartment.text.display import UNPRINTABLE, one_line


@dataclass(frozen=True)
class Turn:
    """What one speaker said. `id` and `conversation` are the caller's own; `at` is in UTC."""

    id: str
    conversation: str
    speaker: str
    text: str
    at: datetime
    agent: str | None
    project: str | None
    namespace: str


@dataclass(frozen=True)
class Conversation:
    """A conversation at a glance. `turns` is their number, and `last_turn` is where it left off."""

    id: str
    title: str | None
    agent: str | None
    project: str | None
    namespace: str
    started: datetime
    ended: datetime
    turns: int
    last_turn: Turn


@dataclass(frozen=True)
class AddedTurns:
    """The reply to `add`. `skipped` turns were known, blank, forgotten, or past the retention period."""

    conversation: str
    added: int
    replaced: int
    skipped: int


@dataclass(frozen=True)
class TurnHit:
    """A search result. `passage` is the part of a long turn that matched.

    `context` is the turn with the one before and the one after it, in order. The rest is as in `Hit`.
    """

    turn: Turn
    score: float
    context: list[Turn]
    passage: str
    strong: bool
    relevance: float
    why: dict[str, float]


def printable_lines(text: str) -> list[str]:
    """Return the lines of a text, unable to steer a terminal. Their spacing stays: turns often hold code."""
    return [
        UNPRINTABLE.sub(lambda found: one_line(found[0]), line.expandtabs(4)) for line in text.splitlines()
    ]
