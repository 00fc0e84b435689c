"""A vault file shared by threads and processes: one writer at a time, and readers that never wait for it."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from compartment import files
from compartment.errors import Busy, Closed, VaultDamaged, VaultExists
from compartment.paths import StrPath
from compartment.storage import header, migrations
from compartment.storage.connection import BUSY_SECONDS, Connection, connect, journal_mode, storage_errors
from compartment.storage.keys import KdfProfile, Key, new_salt

_IDLE_CONNECTIONS = 3
_CHECKPOINT_PATIENCE_MS = 5000


def refuse_existing(path: Path) -> None:
    """Nothing is created over a file, nor beside an old log, which SQLite would replay into it."""
    if os.path.lexists(path):
        raise VaultExists(f"{path} already exists, and is left as it is.")
    for log in (f"{path}-wal", f"{path}-journal"):
        if os.path.exists(log) and os.path.getsize(log):
            raise VaultExists(
                f"{log} is left from an earlier vault, and may hold its last changes.",
                "Put it beside that vault, delete it, or choose another path.",
            )


class Database:
    def __init__(self, path: Path, key_for: Callable[[bytes], Key]) -> None:
        """Open and, if need be, migrate the file. `key_for` turns its salt into its key."""
        self.path = path
        self._idle: list[Connection] = []
        self._lent = 0
        self._closed = False
        self._pool = threading.Condition()
        self._write_lock = threading.Lock()
        salt = header.hold(path)
        try:
            self.key = key_for(salt)
            self._prepare()
        except BaseException:
            self.close()
            raise

    @classmethod
    def open(cls, path: Path, passphrase: str, keyfile: StrPath | None = None) -> Database:
        return cls(path, lambda salt: Key.derive(passphrase, salt, keyfile))

    @classmethod
    def create(
        cls,
        path: Path,
        passphrase: str,
        keyfile: StrPath | None,
        kdf: KdfProfile,
        fill: Callable[[Connection], None],
    ) -> Database:
        """Make a vault that appears at `path` whole, with what `fill` wrote, or not at all."""
        refuse_existing(path)
        key = Key.derive(passphrase, new_salt(kdf), keyfile)
        with files.file_errors("write", path):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with files.staged(path) as draft:
                with closing(connect(draft, key)) as db, storage_errors(path):
                    db.execute("BEGIN IMMEDIATE")
                    db.execute(f"PRAGMA application_id = {migrations.APPLICATION_ID}")
                    migrations.migrate(db)
                    fill(db)
                    db.execute("COMMIT")
                    db.execute(f"PRAGMA journal_mode = {journal_mode(path)}")
                try:
                    files.publish(draft, path, overwrite=False)
                except FileExistsError:
                    refuse_existing(path)
                    raise
        return cls(path, lambda _salt: key)

    def _prepare(self) -> None:
        with self._connection() as db:
            if db.execute("PRAGMA application_id").fetchone()[0] != migrations.APPLICATION_ID:
                raise VaultDamaged(f"{self.path} is not a Compartment vault.", "Check the path.")
            outdated = migrations.format_of(db) < migrations.FORMAT
            db.execute(f"PRAGMA journal_mode = {journal_mode(self.path)}")
        if outdated:
            with self.write() as db:
                migrations.migrate(db)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Yield a connection that sees one state of the file."""
        with self._connection() as db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Yield a connection in a transaction, which is on the disk when the block ends."""
        with self._turn_to_write(), self._connection() as db:
            db.execute("BEGIN IMMEDIATE")
            migrations.format_of(db)
            yield db
            db.execute("COMMIT")

    def checkpoint(self, *, wait: bool = True) -> bool:
        """Move the log into the file and empty it. Return False if a reader or writer was in the way."""
        if not wait and self._write_lock.locked():
            return False
        with self._turn_to_write(), self._connection() as db:
            db.execute(f"PRAGMA busy_timeout = {_CHECKPOINT_PATIENCE_MS if wait else 0}")
            try:
                return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            finally:
                db.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")

    def close(self) -> None:
        """Wait for the calls under way, then let go of the file."""
        with self._pool:
            if self._closed:
                return
            self._closed = True
            self._pool.wait_for(lambda: not self._lent)
            while self._idle:
                self._idle.pop().close()
        header.release(self.path)

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        # Threads queue here, and wake at once. SQLite's own wait, left to other processes, polls.
        if not self._write_lock.acquire(timeout=BUSY_SECONDS):
            raise Busy(f"Another write has been holding {self.path} for too long.")
        try:
            yield
        finally:
            self._write_lock.release()

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        # The last one used is lent first: its cache of decrypted pages is the warmest.
        with self._pool:
            if self._closed:
                raise Closed("This vault is closed.")
            db = self._idle.pop() if self._idle else connect(self.path, self.key)
            self._lent += 1
        reusable = False
        try:
            with storage_errors(self.path):
                try:
                    yield db
                finally:
                    db.rollback()
                    reusable = True
        finally:
            with self._pool:
                if reusable and len(self._idle) < _IDLE_CONNECTIONS:
                    self._idle.append(db)
                else:
                    db.close()
                self._lent -= 1
                self._pool.notify_all()
