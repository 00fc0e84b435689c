"""What is done for memories unasked: by an idle keeper, or when a program closes the vault."""

from __future__ import annotations

from contextlib import suppress

from compartment.core.session import Session
from compartment.errors import VaultError
from compartment.memory.bin import sweep
from compartment.memory.readings import catch_up
from compartment.memory.review import scan
from compartment.memory.shred import finish_owed
from compartment.memory.suggestions import drop_unanswered
from compartment.storage.changes import revision

_JUDGING_SECONDS = 15


def look_after(session: Session) -> None:
    sweep(session)
    drop_unanswered(session)
    finish_owed(session)
    scan(session, seconds=_JUDGING_SECONDS)


def sweep_at_close(session: Session) -> None:
    """Have the bin swept only if the vault gets written to: one that is just read may be a backup."""
    opened_at = _revision(session)

    def sweep_if_written() -> None:
        # A vault that cannot be swept just now must still close.
        with suppress(VaultError):
            if _revision(session) != opened_at:
                sweep(session)
                catch_up(session)

    session.engine.before_close.append(sweep_if_written)


def _revision(session: Session) -> int | None:
    with suppress(VaultError), session.read() as snapshot:
        return revision(snapshot.db)
    return None
