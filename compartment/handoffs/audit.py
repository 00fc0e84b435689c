"""Listing handoffs, and auditing them."""

from __future__ import annotations

from compartment.arguments import cursor_parts, require_between
from compartment.core.scope import Scope
from compartment.core.session import Session
from compartment.dependencies.fingerprints import Inspector
from compartment.guard.verdicts import standing_at
from compartment.handoffs.evidence import faults_of
from compartment.handoffs.records import Finding, Handoff
from compartment.handoffs.table import TABLE, UNFINISHED, to_handoff
from compartment.records import Page
from compartment.storage.connection import Row
from compartment.storage.instants import from_micros
from compartment.storage.transactions import Snapshot
from compartment.text.dates import local_time

# Microseconds beyond the year 9999.
_NEVER = 10**18
_WORST_FIRST = ("evidence_missing", "evidence_empty", "closed_during_drift", "overdue", "evidence_changed")
_CURSOR = r"(\d{1,19})\.(-?\d{1,19})\.(\d{1,19})"


def list_handoffs(
    session: Session,
    state: str | None,
    agent: str | None,
    namespace: str | None,
    limit: int | None,
    cursor: str | None,
) -> Page[Handoff]:
    require_between("limit", limit, 1, 10**9)
    with session.read() as snapshot:
        rows = [row for row in _select(snapshot, state, namespace) if agent is None or _concerns(row, agent)]
        rest = rows if cursor is None else _after(cursor, rows)
        page = rest[:limit]
        following = ".".join(map(str, _place(page[-1]))) if len(page) < len(rest) else None
        return Page((to_handoff(snapshot, row) for row in page), len(rows), following)


def waiting_for(session: Session, scope: Scope, limit: int) -> Page[Handoff]:
    """Return the unfinished work within a scope: the caller's, then that for anyone."""
    with session.read() as snapshot:
        rows = [
            row
            for row in _select(snapshot, "unfinished", None)
            if _concerns(row, session.caller.agent or "") and scope.covers(row["project"], row["namespace"])
        ]
        rows.sort(key=lambda row: not _holder(row))
        return Page((to_handoff(snapshot, row) for row in rows[:limit]), len(rows))


def count_elsewhere(session: Session, scope: Scope) -> int:
    """Count the caller's own unfinished work that only its project keeps out of a scope."""
    with session.read() as snapshot:
        return sum(
            scope.covers(None, row["namespace"]) and not scope.covers(row["project"], row["namespace"])
            for row in _select(snapshot, "unfinished", None)
            if _holder(row) and _concerns(row, session.caller.agent or "")
        )


def audit(session: Session, namespace: str | None) -> list[Finding]:
    with session.read() as snapshot:
        late = [row for row in _select(snapshot, "unfinished", namespace) if row["due"] is not None]
        late = [row for row in late if row["due"] < snapshot.micros]
        closed = _select(snapshot, "closed", namespace)
        drifting = [finding for row in closed for finding in _drift(snapshot, row)]
    findings = [
        Finding(
            row["id"],
            "overdue",
            f"it was due {local_time(from_micros(row['due'])):%Y-%m-%d %H:%M}",
            row["title"],
        )
        for row in late
    ]
    inspector = Inspector(session, quick=True)
    for row in closed:
        findings += (Finding(row["id"], *fault, row["title"]) for fault in faults_of(session, inspector, row))
    return sorted(findings + drifting, key=lambda finding: _WORST_FIRST.index(finding.problem))


def _drift(snapshot: Snapshot, row: Row) -> list[Finding]:
    alerts = standing_at(snapshot, row["closed"], row["project"], row["namespace"])
    if not alerts:
        return []
    more = f" and {len(alerts) - 1:,} more" if len(alerts) > 1 else ""
    detail = f"it was closed while the confirmed drift alert {alerts[-1]['id'][:8]}{more} stood"
    return [Finding(row["id"], "closed_during_drift", detail, row["title"])]


def _select(snapshot: Snapshot, state: str | None, namespace: str | None) -> list[Row]:
    states = UNFINISHED if state == "unfinished" else (state, state)
    where = "(? IS NULL OR state IN (?, ?)) AND namespace = coalesce(?, namespace)"
    return sorted(snapshot.select(TABLE, where, [state, *states, namespace]), key=_place)


def _place(row: Row) -> tuple[int, int, int]:
    """Unfinished work comes first, by its deadline; then finished work, the latest first."""
    return (
        0 if row["closed"] is None else _NEVER - row["closed"],
        _NEVER if row["due"] is None else row["due"],
        row["key"],
    )


def _after(cursor: str, rows: list[Row]) -> list[Row]:
    """A cursor names a place in the order, so it outlasts the closing of the handoff that was there."""
    parts = cursor_parts(cursor, _CURSOR)
    last = tuple(map(int, parts.groups()))
    return [row for row in rows if _place(row) > last]


def _holder(row: Row) -> str | None:
    holder: str | None = row["claimant"] or row["receiver"]
    return holder


def _concerns(row: Row, agent: str) -> bool:
    """Say whether the work is this agent's, or anyone's to take."""
    holder = _holder(row)
    return holder is None or holder.casefold() == agent.casefold()
