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
from compartment.guard.checking import Scope, has_anchors, verdict_on
from compartment.guard.likeness import compare
from compartment.guard.wording import REMINDER
from compartment.session import Session


def reminder(session: Session, prompt: Prompt) -> Iterator[Section]:
    """Each alert has an id of its own in its lines, so a rule is told again whenever it comes up."""
    scope = Scope(prompt.project)
    if not prompt.parts or not has_anchors(session, scope):
        return
    verdict = verdict_on(session, scope, (), compare(session, prompt.parts, prompt.project, None))
    if verdict.alert:
        history.record_in_passing(session, verdict, prompt.folder)
        rules = [match.anchor for match in verdict.rules]
        told = [rule for rule in rules if not rule.verdict] or rules
        yield Section(REMINDER, [f"{excerpt(rule.text, 400)} (alert {verdict.id!s:.8})" for rule in told])


def get_ready(session: Session, project: str | None) -> None:
    """Learn the background while the user types, so that the first prompt need not wait for that."""
    if has_anchors(session, Scope(project)):
        threading.Thread(target=_load, args=(session,), daemon=True).start()


def _load(session: Session) -> None:
    with suppress(VaultError):
        background_for(session.engine.embedder())
