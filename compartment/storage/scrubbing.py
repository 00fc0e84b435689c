"""Removing the traces that SQLite leaves of erased text, even with both of its secure-delete settings."""

from __future__ import annotations

from compartment.storage.connection import Connection
from compartment.storage.layout import record_tables

#: The entry of the audit log that settles every "shred" up to the revision in its `record_key`.
SCRUB = "scrub"

# The first condition is that of the index, which spares each open a scan of the whole log.
_LATEST = (
    "SELECT {} FROM changes WHERE action IN ('shred', 'scrub') AND action = ? ORDER BY revision DESC LIMIT 1"
)


def owed_through(db: Connection) -> int | None:
    """Return the revision of the latest shred, if no scrub has followed it."""
    shred = db.execute(_LATEST.format("revision"), ("shred",)).fetchone()
    settled = shred and db.execute(_LATEST.format("record_key"), (SCRUB,)).fetchone()
    return shred[0] if shred and not (settled and settled[0] >= shred[0]) else None


def scrub(db: Connection) -> None:
    """Write the file anew from what it holds. Call it outside a transaction, and checkpoint afterwards."""
    for table in record_tables(db).values():
        if table.searchable and _names_a_gone_term(db, table.name):
            db.execute(f"INSERT INTO {table.name}_words ({table.name}_words) VALUES ('rebuild')")
    # When rows move between pages, copies stay in the pages' unused middle, and no later delete finds them.
    db.execute("VACUUM")


def _names_a_gone_term(db: Connection, table: str) -> bool:
    """FTS5 finds each of its pages by the beginning of the page's first term, and never takes that back."""
    following = f"SELECT CAST(term AS BLOB) FROM {table}_postings WHERE term >= CAST(? AS TEXT) LIMIT 1"
    # The first byte of each entry says which of FTS5's indexes it belongs to.
    for (start,) in db.execute(
        f"SELECT substr(term, 2) FROM {table}_words_idx WHERE length(term) > 1"
    ).fetchall():
        term = db.execute(following, (start,)).fetchone()
        if not term or not term[0].startswith(start):
            return True
    return False
