"""What handoffs take and give back, and a handoff's state in a few words."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from compartment.paths import StrPath
from compartment.text.dates import local_time

__all__ = ["Commit", "Finding", "Handoff", "Scanned"]

State = Literal["open", "claimed", "closed", "cancelled"]
Problem = Literal["overdue", "evidence_missing", "evidence_empty", "evidence_changed", "closed_during_drift"]


@dataclass(frozen=True)
class Commit:
    """A git commit as evidence. The `repository` is by default the current folder's."""

    hash: str
    repository: StrPath | None = None


@dataclass(frozen=True)
class Handoff:
    """`after` are its prerequisites, and `blocked_by` those of them that are not yet closed."""

    id: str
    title: str
    details: str | None
    state: State
    sender: str | None
    to: str | None
    claimed_by: str | None
    due: datetime | None
    overdue: bool
    inputs: tuple[str, ...]
    after: tuple[str, ...]
    blocked_by: tuple[str, ...]
    evidence: tuple[str, ...]
    note: str | None
    source: str | None
    project: str | None
    namespace: str
    created: datetime
    claimed: datetime | None
    closed: datetime | None


@dataclass(frozen=True)
class Finding:
    handoff_id: str
    problem: Problem
    detail: str
    title: str


@dataclass(frozen=True)
class Task:
    """A handoff as a Markdown file states it. `after` names other files, by their `source`."""

    source: str
    title: str
    done: bool = False
    sender: str | None = None
    to: str | None = None
    due: str | None = None
    inputs: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scanned:
    """`skipped` names each file that could not be read, with the reason."""

    added: int
    updated: int
    unchanged: int
    skipped: tuple[str, ...] = ()


def notes_on(handoff: Handoff) -> list[str]:
    by = f" by {handoff.claimed_by}" if handoff.claimed_by and handoff.state != "cancelled" else ""
    notes = [
        handoff.state + by,
        handoff.sender and f"from {handoff.sender}",
        f"for {handoff.to or 'anyone'}" if handoff.state == "open" else None,
        handoff.due
        and f"{'OVERDUE since' if handoff.overdue else 'due'} {local_time(handoff.due):%Y-%m-%d %H:%M}",
        f"waits for {', '.join(id[:8] for id in handoff.blocked_by)}" if handoff.blocked_by else None,
    ]
    return [note for note in notes if note]


def particulars(handoff: Handoff) -> list[tuple[str, str]]:
    named = [
        ("details", handoff.details),
        *(("input", item) for item in handoff.inputs),
        *(("after", id[:8]) for id in handoff.after),
        *(("evidence", item) for item in handoff.evidence),
        ("note", handoff.note),
        ("source", handoff.source),
    ]
    return [(name, value) for name, value in named if value]
