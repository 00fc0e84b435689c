"""What the keeper does for conversations when it is idle."""

from __future__ import annotations

from compartment.conversations.forgetting import sweep
from compartment.session import Session


def run(session: Session) -> None:
    sweep(session)
