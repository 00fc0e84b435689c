"""The log of changes: a hash chain of who changed what and when. It holds no memory or query text."""

from __future__ import annotations

import hashlib
import json
from typing import NamedTuple

from compartment.storage.connection import Connection


class Change(NamedTuple):
    at: int
    agent: str | None
    action: str
    record_table: str | None = None
    record_id: str | None = None
    record_key: int | None = None


def next_link(previous: bytes, change: Change) -> bytes:
    return hashlib.sha256(previous + json.dumps(change, separators=(",", ":")).encode()).digest()


def append(db: Connection, change: Change) -> None:
    last = db.execute("SELECT link FROM changes ORDER BY revision DESC LIMIT 1").fetchone()
    link = next_link(last[0] if last else b"", change)
    db.execute("INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", (*change, link))


def revision(db: Connection) -> int:
    """Return a number that grows with every change to the vault."""
    latest: int = db.execute("SELECT coalesce(max(revision), 0) FROM changes").fetchone()[0]
    return latest


def changed_after(db: Connection, since: int, table: str, *bearing_on_all: str) -> str:
    """Return the condition that a record of `table` has changed after a revision.

    It holds of every record once one of the other tables has changed.
    """
    logged = f"FROM changes WHERE revision > {since:d} AND record_table"
    if not since or any(db.execute(f"SELECT 1 {logged} = ?", (it,)).fetchone() for it in bearing_on_all):
        return "1"
    return f"key IN (SELECT record_key {logged} = '{table}')"
