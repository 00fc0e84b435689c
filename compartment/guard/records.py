"""What the drift guard gives back."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

__all__ = ["Anchor", "Match", "Verdict"]

AnchorKind = Literal["avoid", "follow"]
Action = Literal["warn", "ask", "deny"]
Feedback = Literal["confirmed", "dismissed", "resolved"]


@dataclass(frozen=True)
class Anchor:
    """A rule or past mistake to avoid, or conduct to follow. Without a `project` it holds in all of them.

    `verdict` is set in an example that feedback on that verdict made.
    """

    id: str
    text: str
    kind: AnchorKind
    pattern: str | None
    tool: str | None
    action: Action
    project: str | None
    namespace: str
    agent: str | None
    starter: bool
    verdict: str | None
    created: datetime

    @property
    def blocks(self) -> bool:
        return self.action != "warn"


@dataclass(frozen=True)
class Match:
    """`score` is the likeness, from 0 to 1. An `exact` match was made by the anchor's pattern."""

    anchor: Anchor
    score: float
    exact: bool


@dataclass(frozen=True)
class Verdict:
    """The outcome of a check. `score` runs from 0 to 1, and likeness alone alerts from 0.5 on.

    `action` is "remind" for an alert by likeness, and else that of the strictest pattern that matched.
    `unavailable` says why likeness could not be judged. `id` is None if the verdict is not in the history.
    """

    id: str | None
    alert: bool
    score: float
    matches: tuple[Match, ...]
    unavailable: str | None
    action: Action | Literal["remind"] | None
    text: str
    tool: str | None
    agent: str | None
    project: str | None
    namespace: str
    created: datetime
    feedback: Feedback | None = None
    judge: str | None = None
    judged: datetime | None = None

    @property
    def rules(self) -> list[Match]:
        """The matches that an alert is about, the most pressing first."""
        return [match for match in self.matches if match.anchor.kind == "avoid"]
