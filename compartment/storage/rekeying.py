"""Encrypting a file anew, in one transaction. SQLCipher's rekey is safe only when done in just this way."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path

from compartment.errors import Busy, DiskFull, VaultDamaged, WrongPassphrase
from compartment.storage.connection import Connection, bad_pages, connect, storage_errors
from compartment.storage.keys import Key

_PATIENCE_MS = 2000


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
