"""From what patterns and likeness found to a verdict."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from compartment.briefing.prompts import read_prompt
from compartment.errors import ModelMismatch, ModelUnavailable
from compartment.guard import history
from compartment.guard.likeness import ALERT, Likeness, compare
from compartment.guard.patterns import Found, seek
from compartment.guard.records import Action, Match, Verdict
from compartment.guard.table import ANCHORS, STRICTEST_FIRST, STRICTNESS, VERDICTS, once_each
from compartment.search.query import understand
from compartment.session import Session
from compartment.storage.transactions import new_id
from compartment.text.cleaning import clean_label, clean_text
from compartment.text.dates import local_day
from compartment.text.secrets import mask_secrets, without_private

KEPT_CHARS = 500

_MASKED_CHARS = 4 * KEPT_CHARS
_NO_ANCHORS = (
    "There are no anchors to check against. Add a rule with `compartment guard add`, "
    "or the starter set with `compartment guard starter`."
)


@dataclass(frozen=True)
class Scope:
    """Where a check is made. It meets the global anchors and the project's, in one namespace or in all."""

    project: str | None
    namespace: str | None = None
    tool: str | None = None


def check(
    session: Session, text: str, tool: str | None, project: str | None, namespace: str | None
) -> Verdict:
    text = clean_text(text)
    labels = {"project": project, "namespace": namespace, "tool": tool}
    scope = Scope(**{name: clean_label(label, name) for name, label in labels.items()})
    verdict = verdict_on(session, scope, find_patterns(session, scope, [text]), _liken(session, scope, text))
    writable = session.caller.writable
    if (verdict.unavailable and not verdict.alert) or not (writable is None or verdict.namespace in writable):
        return replace(verdict, id=None)
    history.record(session, verdict)
    return verdict


def has_anchors(session: Session, scope: Scope) -> bool:
    where = "(project IS NULL OR project = ?) AND namespace = coalesce(?, namespace)"
    with session.read() as snapshot:
        return bool(snapshot.select(ANCHORS, where, [scope.project, scope.namespace], "LIMIT 1"))


def _liken(session: Session, scope: Scope, text: str) -> Likeness:
    if not has_anchors(session, scope):
        return Likeness(unavailable=_NO_ANCHORS)
    try:
        parts = read_prompt(session, text, scope.project).parts or [
            understand(
                without_private(text)[:KEPT_CHARS], session.engine.embedder(), local_day(session.now())
            )
        ]
        return compare(session, parts, scope.project, scope.namespace)
    except (ModelMismatch, ModelUnavailable) as error:
        return Likeness(unavailable=str(error))


def find_patterns(session: Session, scope: Scope, texts: Sequence[str]) -> list[Found]:
    """Return what the patterns find, but for the warnings that were dismissed on the very same text."""
    where = "pattern IS NOT NULL AND (project IS NULL OR project = ?) AND namespace = coalesce(?, namespace)"
    with session.read() as snapshot:
        rules = snapshot.select(ANCHORS, where, [scope.project, scope.namespace], STRICTEST_FIRST)
    found = seek(once_each(rules), texts, scope.tool)
    if all(each.anchor.blocks for each in found):
        return found
    dismissed = "feedback = 'dismissed' AND text = ? AND instr(matches, ?)"
    with session.read() as snapshot:
        return [
            each
            for each in found
            if each.anchor.blocks
            or not snapshot.select(VERDICTS, dismissed, [_kept(found[0].excerpt or ""), each.anchor.id])
        ]


def verdict_on(session: Session, scope: Scope, found: Sequence[Found], likeness: Likeness) -> Verdict:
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
        tool=scope.tool,
        agent=session.caller.agent,
        project=scope.project,
        namespace=scope.namespace or session.caller.default_namespace,
        created=session.now(),
    )


def action_of(found: Found) -> Action:
    """Where a blocking rule could not be ruled out, the user decides."""
    return "ask" if found.excerpt is None else found.anchor.action


def _kept(text: str) -> str:
    return mask_secrets(text[:_MASKED_CHARS].replace("\0", "")).strip()[:KEPT_CHARS]
