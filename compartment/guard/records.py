"""What the drift guard gives back, and how that is put in words for people and models alike."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from compartment.text.dates import local_time

__all__ = ["Anchor", "Match", "Verdict"]

AnchorKind = Literal["avoid", "follow"]
Action = Literal["warn", "ask", "deny"]
Feedback = Literal["confirmed", "dismissed", "resolved"]

REMINDER = "The user has these rules or past mistakes on this subject"
BREACH = "This may break a rule of the user's, or repeat a past mistake"

_DONE = {"warn": "warned", "ask": "asked", "deny": "denied"}
_EXACT = {
    "warn": "This matches the pattern of a rule",
    "ask": "This matches the pattern of a rule that leaves it to the user",
    "deny": "This matches the pattern of a rule that forbids it",
}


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
    """The outcome of a check. `score` runs from 0 to 1, and alerts from 0.5 on.

    `action` is "remind" for an alert by likeness, and else that of the strictest pattern that matched.
    `unavailable` says why likeness could not be judged. `id` is None if the verdict is not in the history.
    `reminders` are rules on the text's subject that it does not break. It is `enforced` if a hook acted on
    it.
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
    reminders: tuple[Match, ...] = ()
    enforced: bool = False

    @property
    def outcome(self) -> str:
        """What came of it, in a word or two. A check only advises."""
        if self.action in (None, "remind"):
            return "possible breach" if self.action else "no alert"
        return _DONE[str(self.action)] if self.enforced else f"would {self.action}"

    @property
    def rules(self) -> list[Match]:
        """The matches that an alert is about, the most pressing first."""
        return [match for match in self.matches if match.anchor.kind == "avoid"]


def anchor_notes(anchor: Anchor) -> list[str]:
    notes = [
        anchor.kind,
        anchor.pattern and f"{anchor.action} on /{anchor.pattern}/",
        anchor.tool and f"in {anchor.tool}",
        anchor.project and f"project {anchor.project}",
        "starter set" if anchor.starter else None,
        anchor.verdict and f"from feedback on {anchor.verdict[:8]}",
    ]
    return [note for note in notes if note]


def verdict_notes(verdict: Verdict) -> list[str]:
    notes = [
        f"{local_time(verdict.created):%Y-%m-%d %H:%M}",
        f"{verdict.outcome}, score {verdict.score:.2f}",
        verdict.agent,
        verdict.tool,
        verdict.feedback and verdict.feedback + (f" by {verdict.judge}" if verdict.judge else ""),
    ]
    return [note for note in notes if note]


def headline(verdict: Verdict) -> str:
    if verdict.alert:
        return f"{_EXACT.get(verdict.action or '', BREACH)}."
    if verdict.unavailable:
        return f"Not judged. {verdict.unavailable}"
    if verdict.reminders:
        return f"No breach was found. {REMINDER}."
    return "No rule is close to this, which does not show that it is safe."


def effect_of_feedback(verdict: Verdict) -> str:
    if verdict.feedback is None:
        return "The feedback is undone."
    if verdict.feedback == "confirmed":
        return "Confirmed. The alert stands until it is resolved."
    if verdict.feedback == "resolved":
        return "Resolved. It no longer counts against handoffs that are closed from now on."
    if any(match.anchor.blocks for match in verdict.rules):
        return "Dismissed, but the rule that blocks holds as before: only the user can weaken it."
    return "Dismissed. These words raise no alert here again."
