"""The decision on a tool call."""

from __future__ import annotations

from collections.abc import Sequence

from compartment.briefing.sections import excerpt
from compartment.guard import history
from compartment.guard.checking import Occasion, find_patterns, verdict_on
from compartment.guard.likeness import Likeness
from compartment.guard.wording import headline
from compartment.session import Session
from compartment.text.frame import frame

_RULES_SHOWN = 3
_UNFINISHED = "The pattern of a rule that blocks could not be checked in time, so this is left to the user."


def screen(
    session: Session, tool: str, texts: Sequence[str], project: str | None, folder: str | None
) -> dict[str, str] | None:
    at = Occasion.of(session, project, None, tool[:200])
    if not (found := find_patterns(session, at, [*texts, tool])):
        return None
    verdict = verdict_on(session, at, found, Likeness())
    history.record_in_passing(session, verdict, folder)
    rules = [excerpt(match.anchor.text) for match in verdict.rules[:_RULES_SHOWN]]
    said = headline(verdict) if any(each.excerpt for each in found) else _UNFINISHED
    reason = f"Compartment's drift guard, alert {verdict.id!s:.8}: {said}"
    return {"action": str(verdict.action), "reason": f"{reason}\n{frame(rules)}", "rule": rules[0]}
