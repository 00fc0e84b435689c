"""What a prompt calls for unasked: memories that fit it, those that bear on it as a task, and past turns.

A prompt is not a query: most of its words are about other things, so the right memory is often short of
`strong`. It is told all the same if meaning and wording both point to it, and it stands out from the rest.
"""

from __future__ import annotations

import threading
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from compartment.conversations import search as turn_search
from compartment.conversations import table as turns
from compartment.conversations.records import Turn
from compartment.core.engine import Engine
from compartment.core.prompts import Prompt
from compartment.core.session import Session
from compartment.embedding.bearing import bearing_of
from compartment.memory import readings, search, sources
from compartment.memory.table import MEMORIES, Filter, in_state, to_memory
from compartment.records import Hit, Memory
from compartment.search.ranking import Query

MAX_DIALOGUES = 512

MAX_MEMORIES = 6

_CANDIDATES = 12
_LEAST_RELEVANCE = 0.4
_LEAST_SHARE = 0.1
# A hit must lead the one at this place by this much, which asks more of it as the vault grows.
_CROWD = 5
_LEAD = 0.1

# In log-odds, chosen on benchmarks/data/tasks/tuning-*.txt.
_BEARS_FROM = -2.5
_PLAIN_FACT = 1.0
_BEHIND_THE_BEST = 4.0
_MOST_BEARING = 3

_MOST_TURNS = 2
_TURN_RELEVANCE = 0.6


@dataclass
class Dialogue:
    """`told` has a hash of each line that the agent was given. `captured` is an offset in its transcript.

    `notices` wait for the user: learning may end after the hook that began it.
    """

    told: set[int] = field(default_factory=set)
    captured: int = 0
    briefed: bool = False
    notices: list[str] = field(default_factory=list)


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


def memories_for(session: Session, prompt: Prompt) -> list[tuple[Memory, str | None]]:
    """Return the best memory for each part of the prompt, then the second best, each with its passage."""
    if prompt.parts:
        readings.catch_up(session)
    found: list[tuple[int, int, Memory, str | None]] = []
    for part in prompt.parts:
        hits = _fitting(session, part, prompt)
        found += ((place, 0, hit.memory, hit.passage) for place, hit in enumerate(hits))
        found += ((place, 1, memory, None) for place, memory in enumerate(_bearing(session, part, prompt)))
    best: dict[str, tuple[Memory, str | None]] = {}
    for _, _, memory, passage in sorted(found, key=lambda entry: entry[:2]):
        best.setdefault(memory.id, (memory, passage))
    chosen = list(best.values())[:MAX_MEMORIES]
    memories = sources.checked(session, (memory for memory, _ in chosen))
    return [(memory, passage) for memory, (_, passage) in zip(memories, chosen, strict=True)]


def _bearing(session: Session, part: Query, prompt: Prompt) -> list[Memory]:
    """Return the preferences, constraints and decisions that should shape a task, the likeliest first."""
    if (
        part.vector is None
        or part.browses
        or not (task := bearing_of(session.engine.embedder(), part.vector))
    ):
        return []
    with session.view(MEMORIES) as view:
        index, catalogue, snapshot = view.index, view.index.catalogue, view.snapshot
        allowed = Filter(scope=prompt.scope).mask(catalogue, snapshot) & in_state(catalogue, snapshot, "live")
        allowed &= ~catalogue["quarantined"] & ~catalogue["reference"]
        passages = index.vectors.nearest(task.direction, index.passages_of(allowed), 2 * _CANDIDATES)
        odds = np.vecdot(index.vectors.unit(passages), task.direction) + task.offset
        passages, odds = passages[odds >= _BEARS_FROM], odds[odds >= _BEARS_FROM]
        rows = view.records(index.owners[passages]) if len(passages) else []
        odds -= _PLAIN_FACT * np.array([sort == "fact" for sort in readings.sorts_of(snapshot, rows)])
    least = max(_BEARS_FROM, odds.max(initial=-np.inf) - _BEHIND_THE_BEST)
    return [to_memory(rows[at]) for at in (-odds).argsort()[:_MOST_BEARING] if odds[at] >= least]


def answering_turns(
    session: Session, prompt: Prompt, current: str | None
) -> list[list[tuple[Turn, str | None]]]:
    """Return turns of other conversations, each with its passage. A user's turn comes with its answer."""
    found: dict[str, list[tuple[Turn, str | None]]] = {}
    for part in prompt.parts[:_MOST_TURNS]:
        chosen = turns.Filter(scope=prompt.scope)
        request = turn_search.Search(part.text, chosen, _CANDIDATES, _TURN_RELEVANCE, prompt.project, False)
        for hit in () if part.browses else turn_search.search(session, request):
            after = hit.context[hit.context.index(hit.turn) + 1 :] if hit.turn.speaker == "user" else []
            answer = [(it, None) for it in after if prompt.scope.covers(it.project, it.namespace)]
            if hit.turn.conversation != current and (answer or hit.turn.speaker != "user" or hit.strong):
                found.setdefault(hit.turn.conversation, [(hit.turn, hit.passage), *answer])
    return list(found.values())[:_MOST_TURNS]


def _fitting(session: Session, part: Query, prompt: Prompt) -> list[Hit]:
    # "I did that last week" asks for nothing, and "what did we decide last week?" does.
    if part.browses and not part.text.endswith(("?", "？")):
        return []
    request = search.Search(
        part.text, Filter(scope=prompt.scope), _CANDIDATES, 0, prompt.project, history=False, hop=False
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
