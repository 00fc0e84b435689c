"""What is known of the conversations now going on. It lives in RAM, and ends when the vault closes."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from compartment.engine import Engine
from compartment.session import Session

MAX_DIALOGUES = 512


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
    key = hash((session.caller.agent, conversation))
    with _lock:
        dialogues = _by_engine.setdefault(session.engine, {})
        state = dialogues[key] = dialogues.pop(key, Dialogue())
        if len(dialogues) > MAX_DIALOGUES:
            del dialogues[next(iter(dialogues))]
    return state
