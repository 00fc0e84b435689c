"""From what patterns and likeness found to a verdict, and the timeline of verdicts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from compartment.arguments import require_between
from compartment.core.prompts import read_prompt
from compartment.core.scope import Scope, as_json, labels_of
from compartment.core.session import Session
from compartment.errors import InvalidInput, ModelMismatch, ModelUnavailable
from compartment.guard.likeness import ALERT, Likeness, compare
from compartment.guard.patterns import Found, seek
from compartment.guard.records import Action, Match, Verdict
from compartment.guard.table import (
    ANCHORS,
    STRICTEST_FIRST,
    STRICTNESS,
    VERDICTS,
    encode_matches,
    once_each,
    to_verdict,
)
from compartment.projects.labels import is_excluded
from compartment.records import Page
from compartment.search.ranking import understand
from compartment.storage.connection import Row
from compartment.storage.instants import to_micros
from compartment.storage.transactions import Snapshot, new_id
from compartment.text.cleaning import clean_label, clean_text
from compartment.text.dates import local_day
from compartment.text.secrets import mask_secrets, without_private

#: Of alerts without feedback, and again of quiet verdicts without, a namespace keeps this many.
KEPT = 1000

KEPT_CHARS = 500

_MASKED_CHARS = 4 * KEPT_CHARS
_NO_ANCHORS = (
    "There are no anchors to check against. Add a rule with `compartment guard add`, "
    "or the starter set with `compartment guard starter`."
)


def record(session: Session, verdict: Verdict) -> None:
    columns = {
        name: getattr(verdict, name)
        for name in ("id", "namespace", "text", "score", "action", "tool", "agent", "project", "enforced")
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
    def write() -> None:
        with session.read() as snapshot:
            private = folder is not None and is_excluded(snapshot, folder)
        record(session, replace(verdict, text="") if private else verdict)

    session.in_passing(write)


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


@dataclass(frozen=True)
class Occasion:
    """Where a check is made. `scope` covers the anchors that bind there."""

    scope: Scope
    project: str | None
    namespace: str | None = None
    tool: str | None = None

    @classmethod
    def of(cls, session: Session, project: str | None, namespace: str | None, tool: str | None) -> Occasion:
        with session.read() as snapshot:
            return cls(Scope.of(snapshot, project, namespace).rules, project, namespace, tool)


def check(
    session: Session, text: str, tool: str | None, project: str | None, namespace: str | None
) -> Verdict:
    text = clean_text(text)
    labels = {"project": project, "namespace": namespace, "tool": tool}
    at = Occasion.of(session, **{name: clean_label(label, name) for name, label in labels.items()})
    verdict = verdict_on(session, at, find_patterns(session, at, [text]), _liken(session, at, text))
    writable = session.caller.writable
    if (verdict.unavailable and not verdict.alert) or not (writable is None or verdict.namespace in writable):
        return replace(verdict, id=None)
    record(session, verdict)
    return verdict


def has_anchors(session: Session, scope: Scope) -> bool:
    with session.read() as snapshot:
        return bool(snapshot.select(ANCHORS, *scope.sql, "LIMIT 1"))


def _liken(session: Session, at: Occasion, text: str) -> Likeness:
    if not has_anchors(session, at.scope):
        return Likeness(unavailable=_NO_ANCHORS)
    try:
        parts = read_prompt(session, text, at.project, at.namespace).parts or [
            understand(
                without_private(text)[:KEPT_CHARS], session.engine.embedder(), local_day(session.now())
            )
        ]
        return compare(session, parts, at.scope)
    except (ModelMismatch, ModelUnavailable) as error:
        return Likeness(unavailable=str(error))


def find_patterns(
    session: Session, at: Occasion, texts: Sequence[str], aliases: Sequence[str] = ()
) -> list[Found]:
    """Return what the patterns find, but for the warnings that were dismissed on the very same text."""
    covered, values = at.scope.sql
    with session.read() as snapshot:
        rules = snapshot.select(ANCHORS, f"pattern IS NOT NULL AND {covered}", values, STRICTEST_FIRST)
    found = seek(once_each(rules), texts, [at.tool, *aliases] if at.tool else [])
    if all(each.anchor.blocks for each in found):
        return found
    dismissed = f"feedback = 'dismissed' AND text = ? AND instr(matches, ?) AND {covered}"
    with session.read() as snapshot:
        return [
            each
            for each in found
            if each.anchor.blocks
            or not snapshot.select(
                VERDICTS, dismissed, [_kept(found[0].excerpt or ""), each.anchor.id, *values]
            )
        ]


def verdict_on(session: Session, at: Occasion, found: Sequence[Found], likeness: Likeness) -> Verdict:
    found = sorted(found, key=lambda each: -STRICTNESS[action_of(each)])
    exact = {each.anchor.id: Match(each.anchor, 1.0, exact=True) for each in found}
    return Verdict(
        id=new_id(),
        alert=bool(found) or likeness.score >= ALERT,
        score=1.0 if found else likeness.score,
        matches=(*exact.values(), *(match for match in likeness.matches if match.anchor.id not in exact)),
        unavailable=likeness.unavailable,
        action=action_of(found[0]) if found else "remind" if likeness.score >= ALERT else None,
        text=_kept(found[0].excerpt or "" if found else likeness.text),
        tool=at.tool,
        agent=session.caller.agent,
        project=at.project,
        namespace=at.namespace or session.caller.default_namespace,
        created=session.now(),
        reminders=tuple(match for match in likeness.reminders if match.anchor.id not in exact),
    )


def action_of(found: Found) -> Action:
    """Where a blocking rule could not be ruled out, the user decides."""
    return "ask" if found.excerpt is None else found.anchor.action


def _kept(text: str) -> str:
    return mask_secrets(text[:_MASKED_CHARS].replace("\0", "")).strip()[:KEPT_CHARS]
