"""The reminder that goes with a prompt."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import suppress

from compartment.briefing.prompts import Prompt
from compartment.briefing.sections import Section, excerpt
from compartment.errors import VaultError
from compartment.guard import history
from compartment.guard.background import background_for
from compartment.guard.checking import Occasion, has_anchors, verdict_on
from compartment.guard.likeness import compare
from compartment.guard.records import Anchor
from compartment.guard.wording import REMINDER
from compartment.known_projects import Scope
from compartment.session import Session
from compartment.text.display import origin_notes


def reminder(session: Session, prompt: Prompt) -> Iterator[Section]:
    """Each alert has an id of its own in its lines, so a rule is told again whenever it comes up."""
    scope = prompt.scope.rules
    if not prompt.parts or not has_anchors(session, scope):
        return
    verdict = verdict_on(session, Occasion(scope, prompt.project), (), compare(session, prompt.parts, scope))
    if verdict.alert:
        history.record_in_passing(session, verdict, prompt.folder)
        rules = [match.anchor for match in verdict.rules]
        told = [rule for rule in rules if not rule.verdict] or rules
        yield Section(REMINDER, [_line(rule, f"alert {verdict.id!s:.8}", scope) for rule in told])


def _line(rule: Anchor, alert: str, scope: Scope) -> str:
    notes = "; ".join([alert, *origin_notes(rule.project, rule.namespace, scope.own)])
    return f"{excerpt(rule.text, 400)} ({excerpt(notes, 120)})"


def get_ready(session: Session, scope: Scope) -> None:
    """Learn the background while the user types, so that the first prompt need not wait for that."""
    if has_anchors(session, scope.rules):
        threading.Thread(target=_load, args=(session,), daemon=True).start()


def _load(session: Session) -> None:
    with suppress(VaultError):
        background_for(session.engine.embedder())
