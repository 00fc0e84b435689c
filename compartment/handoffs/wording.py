"""A handoff's state in a few words, for people and models alike."""

from __future__ import annotations

from compartment.handoffs.records import Handoff
from compartment.text.dates import local_time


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
