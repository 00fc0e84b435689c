"""What the keeper does for the indexes when it is idle."""

from __future__ import annotations

from compartment.reindex.vectors import delete_retired
from compartment.session import Session


def clear_up(session: Session) -> None:
    """Clear up after a re-embedding that was killed between its switch and its end."""
    with session.read() as snapshot:
        retired = snapshot.db.execute("SELECT 1 FROM models WHERE sha256 IS NULL").fetchone()
    if retired:
        delete_retired(session)
