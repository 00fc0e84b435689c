"""A vault file shared by threads and processes: one writer at a time, and readers that never wait for it."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from compartment import files
from compartment.errors import Busy, Closed, DiskFull, VaultDamaged, VaultExists, WrongPassphrase
from compartment.paths import StrPath
from compartment.storage import header, migrations
from compartment.storage.connection import (
    BUSY_SECONDS,
    Connection,
    connect,
    is_frozen,
    journal_mode,
    pending_log,
    require_good_pages,
    storage_errors,
)
from compartment.storage.keys import KdfProfile, Key, new_salt
from compartment.storage.rekeying import rekey
from compartment.storage.scrubbing import scrub

_IDLE_CONNECTIONS = 3
_DRAIN_SECONDS = 8
_CHECKPOINT_PATIENCE_MS = 5000


def refuse_existing(path: Path) -> None:
    """Nothing is created over a file, nor beside an old log, which SQLite would replay into it."""
    if os.path.lexists(path):
        raise VaultExists(f"{path} already exists, and is left as it is.")
    if log := pending_log(path):
        raise VaultExists(
            f"{log} is left from an earlier vault, and may hold its last changes.",
            "Put it beside that vault, delete it, or choose another path.",
        )


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yield an empty draft, which appears at `path` once the block has filled and closed it."""
    refuse_existing(path)
    with files.file_errors("write", path):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with files.staged(path) as draft:
        yield draft
        if pending_log(draft):
            raise DiskFull(f"There is no room to finish {path}.")
        refuse_existing(path)
        with files.file_errors("write", path):
            files.publish(draft, path, overwrite=False)


class Database:
    def __init__(self, path: Path, key_for: Callable[[bytes], Key]) -> None:
        """Open and, if need be, migrate the file. `key_for` turns its salt into its key."""
        self.path = path
        self._idle: list[Connection] = []
        self._borrowers: list[int] = []
        self._draining = 0
        self._proven = False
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
        with new_file(path) as draft, closing(connect(draft, key)) as db, storage_errors(path):
            db.execute("BEGIN IMMEDIATE")
            db.execute(f"PRAGMA application_id = {migrations.APPLICATION_ID}")
            migrations.migrate(db)
            fill(db)
            db.execute("COMMIT")
            db.execute(f"PRAGMA journal_mode = {journal_mode(path)}")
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
    def read(self, *, fresh: bool = False) -> Iterator[Connection]:
        """Yield a connection that sees one state of the file. A `fresh` one has no page in its cache."""
        with self._connection(fresh=fresh) as db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Yield a connection in a transaction, which is on the disk when the block ends."""
        with self._turn_to_write(), self._connection() as db:
            db.execute("BEGIN IMMEDIATE")
            migrations.format_of(db)
            yield db
            require_good_pages(db, self.path)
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

    def scrub(self) -> None:
        """Leave no trace of erased records in the file's pages. Writers wait while it is written anew."""
        with self._turn_to_write(), self._connection() as db:
            migrations.format_of(db)
            scrub(db)

    def rekey(self, key: Key) -> None:
        """Encrypt the file anew. Calls under way finish first, and new ones wait until it is done."""
        with self._pool:
            self._draining += 1
            try:
                if not self._pool.wait_for(lambda: not self._borrowers, _DRAIN_SECONDS):
                    raise Busy("A long call is using the vault.", "Try again when it has finished.")
                if self._closed:
                    raise Closed("This vault is closed.")
                self._close_idle()
                self._idle.append(rekey(self.path, self.key, key))
                self.key = key
            finally:
                self._draining -= 1
                self._pool.notify_all()

    def close(self) -> None:
        """Wait for the calls under way, then let go of the file."""
        with self._pool:
            if self._closed:
                return
            self._closed = True
            self._pool.wait_for(lambda: not self._borrowers)
            self._close_idle()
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
    def _connection(self, *, fresh: bool = False) -> Iterator[Connection]:
        try:
            with self._loan(), storage_errors(self.path):
                db, may_keep = self._take(fresh)
                sound = False
                try:
                    try:
                        yield db
                    finally:
                        db.rollback()
                        # Whatever came of the block, result or error, may rest on a misread page.
                        require_good_pages(db, self.path)
                        sound = True
                finally:
                    self._give_back(db, may_keep and sound)
        except VaultDamaged:
            # With a rollback journal an idle connection holds no lock, so the key can change under it.
            with suppress(VaultDamaged):
                self._connect().close()
            raise

    @contextmanager
    def _loan(self) -> Iterator[None]:
        thread = threading.get_ident()
        with self._pool:
            # A thread that has a connection may need a second one to finish.
            self._pool.wait_for(lambda: not self._draining or thread in self._borrowers)
            if self._closed:
                raise Closed("This vault is closed.")
            self._borrowers.append(thread)
        try:
            yield
        finally:
            with self._pool:
                self._borrowers.remove(thread)
                self._pool.notify_all()

    def _take(self, fresh: bool) -> tuple[Connection, bool]:
        """Return a connection, and whether it may be kept afterwards."""
        with self._pool:
            # The last one used is lent first: its cache of decrypted pages is the warmest.
            if self._idle and not fresh:
                return self._idle.pop(), True
        db = self._connect()
        return db, not is_frozen(db)

    def _give_back(self, db: Connection, reusable: bool) -> None:
        with self._pool:
            if reusable and len(self._idle) < _IDLE_CONNECTIONS:
                self._idle.append(db)
                return
        db.close()

    def _connect(self) -> Connection:
        try:
            db = connect(self.path, self.key)
        except WrongPassphrase:
            if not self._proven:
                raise
            raise WrongPassphrase(
                f"The passphrase of {self.path} was changed after this program opened it.",
                "Open it again with the new one. If nobody changed it, the file was replaced or its first "
                "page is damaged.",
            ) from None
        self._proven = True
        return db

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().close()
