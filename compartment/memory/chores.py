"""What the keeper does for memories when it is idle."""

from __future__ import annotations

from compartment.memory.forgetting import sweep
from compartment.memory.shredding import finish_owed
from compartment.session import Session


def run(session: Session) -> None:
    sweep(session)
    finish_owed(session)
