"""A vault file shared by threads and processes: one writer at a time, and readers that never wait for it."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path

from compartment import files
from compartment.errors import Busy, Closed, DiskFull, VaultDamaged, VaultError, VaultExists, WrongPassphrase
from compartment.paths import StrPath
from compartment.storage import changes, header, migrations
from compartment.storage.connection import (
    BUSY_SECONDS,
    Connection,
    DriverError,
    connect,
    is_frozen,
    journal_mode,
    pending_log,
    require_good_pages,
    storage_errors,
)
from compartment.storage.keys import KdfProfile, Key, new_salt
from compartment.storage.rewrite import rekey, scrub
from compartment.storage.wal import Receipt, refuse_stray_log

_IDLE_CONNECTIONS = 3
_DRAIN_SECONDS = 8
_CHECKPOINT_PATIENCE_MS = 5000
_CHECKPOINT_AFTER_SECONDS = 0.5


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
    def __init__(self, path: Path, key_for: Callable[[bytes], Key], *, migrate: bool = True) -> None:
        """Open the file, whose salt `key_for` turns into its key. One left `outdated` can only be copied."""
        self.path = path
        self._idle: list[Connection] = []
        self._borrowers: list[int] = []
        self._draining = 0
        self._proven = False
        # A try with a wrong passphrase must leave the receipt for the one that can read the vault.
        self._redeemed = False
        self._closed = False
        self.was_written = False
        self._pool = threading.Condition()
        self._write_lock = threading.Lock()
        self._next_checkpoint: threading.Timer | None = None
        #: Why the log could not be moved into the file, until it has been.
        self.checkpoint_fault: VaultError | None = None
        salt = header.hold(path)
        self.receipt = Receipt(path, salt)
        try:
            self.key = key_for(salt)
            refuse_stray_log(path, self.key)
            self._prepare(migrate)
        except BaseException:
            self.close()
            raise

    @classmethod
    def open(
        cls, path: Path, passphrase: str, keyfile: StrPath | None = None, *, migrate: bool = True
    ) -> Database:
        return cls(path, lambda salt: Key.derive(passphrase, salt, keyfile), migrate=migrate)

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

    def _prepare(self, migrate: bool) -> None:
        with self._connection() as db:
            if db.execute("PRAGMA application_id").fetchone()[0] != migrations.APPLICATION_ID:
                raise VaultDamaged(f"{self.path} is not a Compartment vault.", "Check the path.")
            self.outdated = migrations.format_of(db) < migrations.FORMAT
            self.receipt.redeem(db)
            self._redeemed = True
            db.execute(f"PRAGMA journal_mode = {journal_mode(self.path)}")
        if self.outdated and migrate:
            with self.write() as db:
                migrations.migrate(db)
            self.outdated = False

    def read(self, *, fresh: bool = False) -> AbstractContextManager[Connection]:
        """Lend a connection that sees one state of the file. A `fresh` one has no page in its cache."""
        return self._connection("BEGIN", fresh=fresh)

    @contextmanager
    def alongside(self, db: Connection, count: int) -> Iterator[list[Connection]]:
        """Yield a reading connection with further ones, `count` at most, that see the same state."""
        with ExitStack() as stack:
            # With a rollback journal, a second reader could wait for a writer that waits for the first.
            shared = db.execute("PRAGMA journal_mode").fetchone()[0] == "wal"
            others = [stack.enter_context(self.read()) for _ in range(count - 1 if shared else 0)]
            yield [db, *(other for other in others if changes.revision(other) == changes.revision(db))]

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Yield a connection in a transaction, which is on the disk when the block ends."""
        with self._turn_to_write(), self._connection("BEGIN IMMEDIATE") as db:
            migrations.format_of(db)
            changed = db.total_changes
            yield db
            revision = changes.revision(db)
            require_good_pages(db, self.path)
            db.execute("COMMIT")
            self.was_written |= db.total_changes != changed
            if pending_log(self.path):
                self.receipt.issue(revision)
                self.checkpoint_soon()

    def checkpoint(self, *, wait: bool = True) -> bool:
        """Move the log into the file and empty it. Return False if a reader or writer was in the way."""
        if not wait and self._write_lock.locked():
            return False
        return self._checkpoint(_CHECKPOINT_PATIENCE_MS if wait else 0)

    def checkpoint_soon(self) -> None:
        """Make the one file whole within a second, however many writes follow."""
        # Where no thread can be started, closing does it.
        with self._pool, suppress(RuntimeError):
            if not (self._next_checkpoint or self._closed):
                timer = threading.Timer(_CHECKPOINT_AFTER_SECONDS, self._checkpoint_when_due)
                timer.daemon = True
                timer.start()
                self._next_checkpoint = timer

    def _checkpoint_when_due(self) -> None:
        with self._pool:
            self._next_checkpoint = None
        try:
            # It queues among the writers, but holds none of them up for a reader.
            if not self._checkpoint(0):
                self.checkpoint_soon()
        except VaultError as error:
            self.checkpoint_fault = error

    def _checkpoint(self, patience_ms: int) -> bool:
        with self._turn_to_write(), self._connection() as db:
            db.execute(f"PRAGMA busy_timeout = {patience_ms}")
            try:
                if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    return False
            finally:
                db.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")
            self.receipt.withdraw()
            self.checkpoint_fault = None
            return True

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
            if self._next_checkpoint:
                self._next_checkpoint.cancel()
            self._pool.wait_for(lambda: not self._borrowers)
            self._close_idle()
        if self._redeemed and not pending_log(self.path):
            self.receipt.withdraw()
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
    def _connection(self, begin: str | None = None, *, fresh: bool = False) -> Iterator[Connection]:
        thread = threading.get_ident()
        db, may_keep, sound = self._borrow(thread, fresh), True, False
        try:
            if db is None:
                db = self._connect()
                may_keep = not is_frozen(db)
            try:
                if begin:
                    db.execute(begin)
                yield db
            finally:
                db.rollback()
                # Whatever came of the block, result or error, may rest on a misread page.
                require_good_pages(db, self.path)
                sound = True
        except (DriverError, VaultDamaged):
            with self._explained():
                raise
        finally:
            self._give_back(thread, db, may_keep and sound)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with storage_errors(self.path):
                yield
        except VaultDamaged:
            # With a rollback journal an idle connection holds no lock, so the key can change under it.
            with suppress(VaultDamaged):
                self._connect().close()
            raise

    def _borrow(self, thread: int, fresh: bool) -> Connection | None:
        """Enter a thread as a borrower, and give it an idle connection if there is one."""
        with self._pool:
            # A thread that has a connection may need a second one to finish.
            while self._draining and thread not in self._borrowers:
                self._pool.wait()
            if self._closed:
                raise Closed("This vault is closed.")
            self._borrowers.append(thread)
            # The last one used is lent first: its cache of decrypted pages is the warmest.
            return self._idle.pop() if self._idle and not fresh else None

    def _give_back(self, thread: int, db: Connection | None, reusable: bool) -> None:
        with self._pool:
            self._borrowers.remove(thread)
            if self._draining or self._closed:
                self._pool.notify_all()
            if db and reusable and len(self._idle) < _IDLE_CONNECTIONS:
                self._idle.append(db)
            elif db:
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


def copy_of(database: Database, draft: Path, progress: Callable[[int, int], None]) -> Database:
    """Fill an empty file with one state of a vault, under the same key and salt, and open it."""
    with database.read(fresh=True) as db:
        # The snapshot begins with a read. Without one, each write by an agent would restart the copy.
        db.execute("SELECT 1 FROM vault").fetchall()
        key = database.key
        with closing(connect(draft, key)) as copy, storage_errors(draft.parent):
            db.backup(copy, pages=1024, progress=lambda _, left, total: progress(total - left, total))
    return Database(draft, lambda _salt: key)
