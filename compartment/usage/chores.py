"""What the keeper does for usage when it is idle."""

from __future__ import annotations

from compartment.session import Session
from compartment.usage.meter import meter_of


def save_counts(session: Session) -> None:
    meter_of(session.engine).flush(session.engine)
