"""Writing a file anew: under another key, or without the traces that SQLite leaves of erased text."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

from compartment.errors import Busy, DiskFull, VaultDamaged, WrongPassphrase
from compartment.storage.connection import Connection, bad_pages, connect, storage_errors
from compartment.storage.keys import Key
from compartment.storage.tables import record_tables

_PATIENCE_MS = 2000

#: The entry of the audit log that settles every "shred" up to the revision in its `record_key`.
SCRUB = "scrub"

# The first condition is that of the index, which spares each open a scan of the whole log.
_LATEST = (
    "SELECT {} FROM changes WHERE action IN ('shred', 'scrub') AND action = ? ORDER BY revision DESC LIMIT 1"
)


def rekey(path: Path, old: Key, new: Key) -> Connection:
    """Return a connection under the new key. If this raises, the old key still opens the file."""
    # With another salt, a kill would leave a journal that neither key can roll back.
    assert new.salt == old.salt
    # The connection is closed whatever happens: a write after a failed rekey would use the wrong key.
    with closing(connect(path, old)) as db, storage_errors(path):
        _shut_others_out(db, path)
        if bad_pages(db):
            raise VaultDamaged(f"Part of {path} is damaged, so its passphrase was not changed.")
        db.execute(f"PRAGMA rekey = {new.literal}").fetchall()
    try:
        return connect(path, new)
    except WrongPassphrase:
        # The pragma can answer "ok" without having committed.
        raise DiskFull(
            f"{path} could not be written anew, so its passphrase was not changed.",
            "Free as much space as the vault takes, and try again.",
        ) from None


def _shut_others_out(db: Connection, path: Path) -> None:
    db.execute(f"PRAGMA busy_timeout = {_PATIENCE_MS}")
    db.execute("PRAGMA locking_mode = EXCLUSIVE")
    try:
        with storage_errors(path):
            db.execute("BEGIN EXCLUSIVE")
            db.execute("COMMIT")
    except Busy:
        raise Busy(
            f"Another program has {path} open, so its passphrase was not changed.",
            "Close that program and try again. The keeper and its agents may stay.",
        ) from None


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
