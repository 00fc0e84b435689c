"""What `vault.profile()` and `vault.briefing` give back."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from compartment.records import Memory

_TITLES = {
    "pinned": "Pinned by the user",
    "identity": "Who the user is",
    "constraints": "Hard constraints",
    "instructions": "Standing instructions",
    "decisions": "Conventions and decisions",
    "preferences": "Standing preferences",
}


@dataclass(frozen=True)
class Profile:
    """What holds whatever is asked. In each part, the project's own come first, then the newest."""

    project: str | None
    preferences: list[Memory]
    decisions: list[Memory]
    pinned: list[Memory] = field(default_factory=list)
    identity: list[Memory] = field(default_factory=list)
    constraints: list[Memory] = field(default_factory=list)
    instructions: list[Memory] = field(default_factory=list)

    def parts(self) -> list[tuple[str, str, list[Memory]]]:
        """Return each part's name, title and memories, the most pressing first."""
        return [(name, title, getattr(self, name)) for name, title in _TITLES.items()]


@dataclass(frozen=True)
class Told:
    """One memory went to an agent, in its brief or with a prompt."""

    memory: Memory
    agent: str | None
    at: datetime
    occasion: Literal["brief", "prompt"]
    conversation: str | None


@dataclass(frozen=True)
class Learned:
    """The memories that a prompt gave and replaced, and the texts that wait in `vault.review`.

    `refused` says why something that the user asked to have remembered was not kept.
    """

    kept: list[Memory]
    suggested: list[str]
    replaced: list[Memory] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Mirrored:
    """What became of a file's claims. `superseded` counts those that it held before and holds no longer."""

    stored: int = 0
    known: int = 0
    superseded: int = 0
    refused: int = 0
