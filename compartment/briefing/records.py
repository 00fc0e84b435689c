"""What `vault.profile()` and `vault.briefing` give back."""

from __future__ import annotations

from dataclasses import dataclass

from compartment.records import Memory


@dataclass(frozen=True)
class Profile:
    """Standing preferences and recent decisions. In each, the project's own come first, then the newest."""

    project: str | None
    preferences: list[Memory]
    decisions: list[Memory]


@dataclass(frozen=True)
class Mirrored:
    """What became of a file's claims. `superseded` counts those that it held before and holds no longer."""

    stored: int = 0
    known: int = 0
    superseded: int = 0
    refused: int = 0
