"""What the keeper does for artifacts when it is idle."""

from __future__ import annotations

from compartment.artifacts.clearing import sweep
from compartment.session import Session


def run(session: Session) -> None:
    sweep(session)
