"""The searchable text of a vault, whichever capability keeps it."""

from __future__ import annotations

from compartment.session import Session
from compartment.storage.connection import Row


def searchable_tables(session: Session) -> list[str]:
    return [table.name for table in session.engine.tables.values() if table.searchable]


def passage_text(record: Row, start: int, stop: int) -> str:
    """Return a window of a record as it is indexed: with the record's heading, if its table has one."""
    heading = record["heading"] if "heading" in record.keys() else None  # noqa: SIM118 (`in` looks at values)
    return str((heading or "") + record["text"][start:stop])
