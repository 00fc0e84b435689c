"""What an agent hears from the guard: the reminder with a prompt, and the decision on a tool call."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from compartment.core.prompts import Prompt
from compartment.core.scope import Scope
from compartment.core.session import Session
from compartment.errors import VaultError
from compartment.guard import verdicts
from compartment.guard.likeness import Likeness, background_for, compare
from compartment.guard.records import BREACH, REMINDER, Anchor, headline
from compartment.guard.verdicts import Occasion, find_patterns, has_anchors, verdict_on
from compartment.text.display import origin_notes
from compartment.text.frame import frame
from compartment.text.sections import Section, excerpt

_RULES_SHOWN = 3
_UNFINISHED = "The pattern of a rule that blocks could not be checked in time, so this is left to the user."


def reminder(session: Session, prompt: Prompt, *, record: bool) -> Iterator[Section]:
    """Each alert has an id of its own in its lines, so a rule is told again whenever it comes up."""
    scope = prompt.scope.rules
    if not prompt.parts or not has_anchors(session, scope):
        return
    verdict = verdict_on(session, Occasion(scope, prompt.project), (), compare(session, prompt.parts, scope))
    if verdict.alert:
        if record:
            verdicts.record_in_passing(session, verdict, prompt.folder)
        rules = [match.anchor for match in verdict.rules]
        told = [rule for rule in rules if not rule.verdict] or rules
        yield Section(BREACH, [_line(rule, f"alert {verdict.id!s:.8}", scope) for rule in told])
    yield Section(REMINDER, [_line(it.anchor, f"rule {it.anchor.id:.8}", scope) for it in verdict.reminders])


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


def screen(
    session: Session,
    tool: str,
    texts: Sequence[str],
    project: str | None,
    folder: str | None,
    aliases: Sequence[str],
) -> dict[str, str] | None:
    at = Occasion.of(session, project, None, tool[:200])
    if not (found := find_patterns(session, at, [*texts, tool], aliases)):
        return None
    verdict = replace(verdict_on(session, at, found, Likeness()), enforced=True)
    verdicts.record_in_passing(session, verdict, folder)
    rules = [excerpt(match.anchor.text) for match in verdict.rules[:_RULES_SHOWN]]
    said = headline(verdict) if any(each.excerpt for each in found) else _UNFINISHED
    reason = f"Compartment's drift guard, alert {verdict.id!s:.8}: {said}"
    return {"action": str(verdict.action), "reason": f"{reason}\n{frame(rules)}", "rule": rules[0]}
