"""What the hooks tell an agent: a reminder with a prompt, and a decision on a tool call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from compartment.briefing.sections import excerpt
from compartment.guard import history
from compartment.guard.checking import Scope, find_patterns, verdict_on
from compartment.guard.likeness import Likeness
from compartment.guard.wording import headline
from compartment.session import Session
from compartment.text.frame import frame

_RULES_SHOWN = 3
_UNFINISHED = "The pattern of a rule that blocks could not be checked in time, so this is left to the user."


def screen(
    session: Session, tool: str, texts: Sequence[str], project: str | None, private: bool
) -> dict[str, str] | None:
    scope = Scope(project, tool=tool[:200])
    if not (found := find_patterns(session, scope, [*texts, tool])):
        return None
    verdict = verdict_on(session, scope, found, Likeness())
    history.record_in_passing(session, replace(verdict, text="") if private else verdict)
    rules = [excerpt(match.anchor.text) for match in verdict.rules[:_RULES_SHOWN]]
    said = headline(verdict) if verdict.text else _UNFINISHED
    reason = f"Compartment's drift guard, alert {str(verdict.id)[:8]}: {said}"
    return {"action": str(verdict.action), "reason": f"{reason}\n{frame(rules)}", "rule": rules[0]}
