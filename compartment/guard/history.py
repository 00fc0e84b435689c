"""The timeline of verdicts."""

from __future__ import annotations

import threading
from contextlib import suppress
from dataclasses import replace

from compartment.arguments import require_between
from compartment.errors import InvalidInput, VaultError
from compartment.guard.records import Verdict
from compartment.guard.table import VERDICTS, encode_matches, to_verdict
from compartment.known_projects import as_json, labels_of
from compartment.records import Page
from compartment.scope.exclusions import is_excluded
from compartment.session import Session
from compartment.storage.connection import Row
from compartment.storage.instants import to_micros
from compartment.storage.transactions import Snapshot

#: Of alerts without feedback, and again of quiet verdicts without, a namespace keeps this many.
KEPT = 1000

_PATIENCE_SECONDS = 0.15


def record(session: Session, verdict: Verdict) -> None:
    columns = {
        name: getattr(verdict, name)
        for name in ("id", "namespace", "text", "score", "action", "tool", "agent", "project")
    }
    columns |= {"matches": encode_matches(verdict.matches), "created": to_micros(verdict.created)}
    with session.write() as transaction:
        transaction.insert(VERDICTS, columns, "guard-check")
        surplus = transaction.select(
            VERDICTS,
            "namespace = ? AND feedback IS NULL AND (action IS NOT NULL) = ?",
            [verdict.namespace, verdict.alert],
            f"ORDER BY created DESC LIMIT -1 OFFSET {KEPT}",
        )
        for row in surplus:
            transaction.remove(VERDICTS, row, "guard-trim")


def record_in_passing(session: Session, verdict: Verdict, folder: str | None) -> None:
    """A hook's answer must not be lost to a full disk, or wait for another writer."""

    def attempt() -> None:
        with suppress(VaultError):
            with session.read() as snapshot:
                private = folder is not None and is_excluded(snapshot, folder)
            record(session, replace(verdict, text="") if private else verdict)

    writer = threading.Thread(target=attempt, daemon=True)
    writer.start()
    writer.join(_PATIENCE_SECONDS)


def read(
    session: Session,
    alerts_only: bool,
    project: str | None,
    namespace: str | None,
    limit: int,
    cursor: str | None,
) -> Page[Verdict]:
    require_between("limit", limit, 1, 10**9)
    where = (
        "(NOT ? OR action IS NOT NULL) AND (? OR project IN (SELECT value FROM json_each(?))) "
        "AND namespace = coalesce(?, namespace)"
    )
    with session.read() as snapshot:
        values = [alerts_only, not project, as_json(labels_of(snapshot, project)), namespace]
        rows = snapshot.select(VERDICTS, where, values, "ORDER BY created DESC, key DESC")
        ids = [row["id"] for row in rows]
        if cursor and cursor not in ids:
            raise InvalidInput("This cursor is not from this listing.", "Start again without one.")
        start = ids.index(cursor) + 1 if cursor else 0
        page = [to_verdict(snapshot, row) for row in rows[start : start + limit]]
    return Page(page, len(rows), page[-1].id if start + limit < len(rows) else None)


def standing_at(snapshot: Snapshot, moment: int, project: str | None, namespace: str) -> list[Row]:
    """Return the confirmed alerts that were raised by then and not yet resolved, whenever confirmed."""
    where = (
        "namespace = ? AND created <= ? "
        "AND (? OR project IS NULL OR project IN (SELECT value FROM json_each(?))) "
        "AND (feedback = 'confirmed' OR (feedback = 'resolved' AND judged > ?))"
    )
    values = [namespace, moment, project is None, as_json(labels_of(snapshot, project)), moment]
    return snapshot.select(VERDICTS, where, values, "ORDER BY created")
