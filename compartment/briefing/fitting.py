"""The memories that fit a prompt well enough to be told unasked."""

from __future__ import annotations

from compartment.briefing.prompts import Prompt
from compartment.memory import recall
from compartment.memory.filters import Filter
from compartment.records import Hit
from compartment.session import Session

MAX_MEMORIES = 6


def fitting_memories(session: Session, prompt: Prompt) -> list[Hit]:
    best: dict[str, Hit] = {}
    for part in prompt.parts:
        request = recall.Search(part.text, Filter(), 8, None, prompt.project, False)
        for hit in recall.search(session, request):
            if hit.strong and not hit.memory.quarantined:
                best.setdefault(hit.memory.id, hit)
    return list(best.values())[:MAX_MEMORIES]
