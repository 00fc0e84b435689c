"""Anchors and verdicts in a few words, for people and models alike."""

from __future__ import annotations

from compartment.guard.records import Anchor, Verdict
from compartment.text.dates import local_time

REMINDER = "A reminder, not a finding: the user has these rules or past mistakes on this subject"

_OUTCOMES = {None: "no alert", "remind": "reminder", "warn": "warned", "ask": "asked", "deny": "denied"}
_EXACT = {
    "warn": "This matches the pattern of a rule",
    "ask": "This matches the pattern of a rule that leaves it to the user",
    "deny": "This matches the pattern of a rule that forbids it",
}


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
        f"{_OUTCOMES[verdict.action]}, score {verdict.score:.2f}",
        verdict.agent,
        verdict.tool,
        verdict.feedback and verdict.feedback + (f" by {verdict.judge}" if verdict.judge else ""),
    ]
    return [note for note in notes if note]


def headline(verdict: Verdict) -> str:
    if verdict.alert:
        return f"{_EXACT.get(verdict.action or '', REMINDER)}."
    if verdict.unavailable:
        return f"Not judged. {verdict.unavailable}"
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
