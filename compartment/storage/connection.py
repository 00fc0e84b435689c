"""One keyed SQLCipher connection, and what its failures mean to a user."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from compartment.errors import (
    Busy,
    DiskFull,
    FileUnusable,
    VaultDamaged,
    VaultError,
    VaultMissing,
    WrongPassphrase,
)
from compartment.storage.keys import Key

if TYPE_CHECKING:
    # sqlcipher3 has no type information, and mirrors the standard module.
    import sqlite3 as sqlite
else:
    from sqlcipher3 import dbapi2 as sqlite

Connection = sqlite.Connection
Row = sqlite.Row
DriverError = sqlite.Error

BUSY_SECONDS = 120

_NETWORK_FILE_SYSTEMS = re.compile(r"nfs|cifs|smb|afs|9p|ceph|glusterfs|lustre|fuse\.(sshfs|rclone|davfs)")


def connect(path: Path, key: Key, *, rescue: bool = False, alone: bool = False) -> Connection:
    """Open an existing file, prove the key, and set what every connection needs.

    A `rescue` connection never writes, and reads what is left of a file that was cut short. One that is
    `alone` never writes either, and ignores the log.
    """
    try:
        if not alone:
            return _connect(path, key, "mode=ro" if rescue else "mode=rw", rescue)
    except FileUnusable:
        # Reading in WAL mode needs a file beside the vault, which a read-only folder cannot get.
        if pending_log(path):
            raise
    db = _connect(path, key, "immutable=1", rescue)
    db.execute("PRAGMA query_only = ON")
    return db


def is_frozen(db: Connection) -> bool:
    """Say whether a connection takes no locks, and so would miss a later change."""
    return bool(db.execute("PRAGMA query_only").fetchone()[0])


def pending_log(path: Path) -> str | None:
    """Return the log beside a file, if it holds anything."""
    for log in (f"{path}-wal", f"{path}-journal"):
        with suppress(OSError):
            if os.path.getsize(log):
                return log
    return None


def _connect(path: Path, key: Key, mode: str, rescue: bool) -> Connection:
    with storage_errors(path):
        db = sqlite.connect(
            f"{_uri(path)}?{mode}",
            uri=True,
            timeout=BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=256,
        )
        try:
            db.execute("PRAGMA cipher_log_level = NONE")
            db.execute(f"PRAGMA key = {key.literal}")
            db.execute(f"PRAGMA writable_schema = {int(rescue)}")
            _prove_key(db, path)
            for pragma in (
                "synchronous = FULL",
                "fullfsync = ON",
                "secure_delete = ON",
                "temp_store = MEMORY",
            ):
                db.execute(f"PRAGMA {pragma}")
        except BaseException:
            db.close()
            raise
    db.row_factory = Row
    return db


def _uri(path: Path) -> str:
    """SQLite takes no host in a URI, so that of a Windows share has to be part of the path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def connect_in_memory() -> Connection:
    db = sqlite.connect(":memory:")
    db.row_factory = Row
    return db


def _prove_key(db: Connection, path: Path) -> None:
    try:
        db.execute("PRAGMA user_version").fetchone()
    except sqlite.DatabaseError as error:
        if "not a database" not in str(error):
            raise
        raise WrongPassphrase(
            f"The passphrase does not open {path}.",
            "Check it, and the keyfile if the vault has one. If both are right, the file's first page "
            "is damaged: restore a backup.",
        ) from None


def met_bad_page(db: Connection) -> bool:
    """Say whether anything that a connection has read failed its HMAC.

    SQLCipher hands SQLite such a page as zeros. Mostly that raises an error, but the last page of a long
    value reads as zeros without one. From then on it calls good pages bad too, and refuses to write.
    """
    return bool(db.execute("PRAGMA cipher_status").fetchone()[0] != "1")


def require_good_pages(db: Connection, path: Path) -> None:
    if met_bad_page(db):
        raise _damaged(path)


def bad_pages(db: Connection) -> set[int]:
    """Return the numbers of the file's pages that fail their HMAC. Call it outside a transaction."""

    def failing() -> set[int]:
        faults = (re.search(r"\d+", fault) for (fault,) in db.execute("PRAGMA cipher_integrity_check"))
        return {int(page[0]) if page else 1 for page in faults}

    if not (bad := failing()):
        return bad
    # The check ignores the log and takes no lock. So it also fails a page that a checkpoint is writing, and
    # every page after a change of key that was killed between its commit and its checkpoint.
    with suppress(DriverError):
        db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
    return bad & failing()


def journal_mode(path: Path) -> str:
    """WAL needs shared memory, which network file systems do not keep coherent."""
    if path.drive.startswith("\\\\"):
        return "DELETE"
    mounts = Path("/proc/self/mounts")
    if sys.platform == "linux" and mounts.exists():
        entries = (line.split() for line in mounts.read_text(errors="replace").splitlines())
        types = {Path(entry[1].replace("\\040", " ")): entry[2] for entry in entries}
        if _NETWORK_FILE_SYSTEMS.match(next((types[up] for up in path.parents if up in types), "")):
            return "DELETE"
    return "WAL"


@contextmanager
def storage_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite.DatabaseError as error:
        if explained := _explain(str(error), path):
            raise explained from error
        raise


def _explain(reason: str, path: Path) -> VaultError | None:
    """Return None for what can only be a mistake in our SQL."""
    if "is full" in reason:
        return DiskFull(f"The disk that holds {path} is full, so this change was not made.")
    if "disk I/O error" in reason:
        return DiskFull(
            f"The disk that holds {path} is full or failing, so this change was not made.",
            "Free some space or check the disk, then try again. What was stored before is safe.",
        )
    if "is locked" in reason or "locking protocol" in reason:
        return Busy(f"Another program has been holding {path} for too long.")
    if "unable to open" in reason and not os.path.lexists(path):
        return VaultMissing(
            f"{path} was moved or deleted.", "Put it back, or open the vault where it is now."
        )
    if "readonly" in reason or "unable to open" in reason:
        return FileUnusable(f"Cannot write {path}.", "Make the file and its folder writable for you.")
    if re.search("malformed|not a database|corrupt|SQL logic error|vtable constructor", reason):
        return _damaged(path)
    return None


def _damaged(path: Path) -> VaultDamaged:
    return VaultDamaged(f"Part of {path} is damaged or missing, and cannot be read.")
