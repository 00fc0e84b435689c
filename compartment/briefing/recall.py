"""The memories that fit a prompt well enough to be told unasked, and what a conversation was told already.

A prompt is not a query: most of its words are about other things, so the right memory is often short of
`strong`. It is told all the same if meaning and wording both point to it, and it stands out from the rest.
"""

from __future__ import annotations

import threading
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from compartment.core.engine import Engine
from compartment.core.prompts import Prompt
from compartment.core.session import Session
from compartment.memory import search, sources
from compartment.memory.table import Filter
from compartment.records import Hit
from compartment.search.ranking import Query

MAX_DIALOGUES = 512

MAX_MEMORIES = 6

_CANDIDATES = 12
_LEAST_RELEVANCE = 0.4
_LEAST_SHARE = 0.1
# A hit must lead the one at this place by this much, which asks more of it as the vault grows.
_CROWD = 5
_LEAD = 0.1


@dataclass
class Dialogue:
    """`told` has a hash of each line that the agent was given. `captured` is an offset in its transcript."""

    told: set[int] = field(default_factory=set)
    captured: int = 0


_by_engine: WeakKeyDictionary[Engine, dict[int, Dialogue]] = WeakKeyDictionary()
_lock = threading.Lock()


def dialogue(session: Session, conversation: str | None) -> Dialogue:
    """Return a conversation's state. Of one without an id, nothing is kept."""
    if conversation is None:
        return Dialogue()
    key = hash((session.caller, conversation))
    with _lock:
        dialogues = _by_engine.setdefault(session.engine, {})
        state = dialogues[key] = dialogues.pop(key, Dialogue())
        if len(dialogues) > MAX_DIALOGUES:
            del dialogues[next(iter(dialogues))]
    return state


def fitting_memories(session: Session, prompt: Prompt) -> list[Hit]:
    """Return the best memory for each part of the prompt, then the second best, and so on."""
    found = [entry for part in prompt.parts for entry in enumerate(_fitting(session, part, prompt))]
    best: dict[str, Hit] = {}
    for _, hit in sorted(found, key=lambda entry: (entry[0], -entry[1].relevance)):
        best.setdefault(hit.memory.id, hit)
    return sources.checked_hits(session, list(best.values())[:MAX_MEMORIES])


def _fitting(session: Session, part: Query, prompt: Prompt) -> list[Hit]:
    # "I did that last week" asks for nothing, and "what did we decide last week?" does.
    if part.browses and not part.text.endswith(("?", "？")):
        return []
    request = search.Search(
        part.text, Filter(scope=prompt.scope), _CANDIDATES, 0, prompt.project, history=False
    )
    hits = search.search(session, request, part)
    hits = [hit for hit in hits if not hit.memory.quarantined and hit.memory.pack is None]
    crowd = hits[_CROWD].relevance if len(hits) > _CROWD else 0
    least = max(_LEAST_RELEVANCE, crowd + _LEAD)
    return [
        hit
        for place, hit in enumerate(hits)
        if hit.strong
        or (
            place < 2
            and hit.relevance >= least
            and min(hit.why["meaning"], hit.why["wording"]) >= _LEAST_SHARE
            and hit.why["meaning"] >= (0.5 if place else 0.25)
        )
    ]
