"""Reading around the damage in a vault, and copying what is readable into a new one."""

from __future__ import annotations

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from compartment import files
from compartment.backup.audit import linked
from compartment.backup.records import Salvaged
from compartment.caller import Caller
from compartment.core.engine import Engine, model_in_use
from compartment.core.operations import Progress
from compartment.core.session import Session
from compartment.errors import VaultDamaged, VaultEmpty
from compartment.paths import StrPath
from compartment.storage import header, migrations
from compartment.storage.changes import Change
from compartment.storage.connection import Connection, DriverError, Row, connect, met_bad_page
from compartment.storage.database import new_file
from compartment.storage.keys import Key
from compartment.storage.transactions import Passage, is_erased
from compartment.sync.arrivals import apply_records, batches, passages_for

T = TypeVar("T")

# Beyond a gap of this many keys, the search for its end goes in growing steps.
_CAREFUL_KEYS = 64
_LAST_KEY = 2**32

_ACTION = "salvage"


@contextmanager
def open_damaged(
    path: Path, passphrase: str, keyfile: StrPath | None, scratch: Path
) -> Iterator[DamagedFile]:
    """Open a damaged file or, if need be, a copy of it beside `scratch`."""
    with ExitStack() as stack:
        try:
            damaged = DamagedFile(path, passphrase, keyfile)
        except VaultDamaged:
            # The last page is often one of the schema's. Its absence can be borne, but not its failing.
            copy = stack.enter_context(files.staged(scratch))
            try:
                _copy_without_last_page(path, copy)
                damaged = DamagedFile(copy, passphrase, keyfile)
            except (VaultDamaged, VaultEmpty):
                raise _beyond_rescue(path) from None
        yield stack.enter_context(closing(damaged))


def _copy_without_last_page(path: Path, copy: Path) -> None:
    for suffix in ("", "-wal"):
        if os.path.exists(f"{path}{suffix}"):
            with (
                files.open_user_file(f"{path}{suffix}") as source,
                files.file_errors("write", copy.parent),
                open(f"{copy}{suffix}", "wb") as target,
            ):
                shutil.copyfileobj(source, target)
    os.truncate(copy, (copy.stat().st_size - 1) // header.PAGE_BYTES * header.PAGE_BYTES)


class DamagedFile:
    def __init__(self, path: Path, passphrase: str, keyfile: StrPath | None) -> None:
        self._path = path
        #: The tables that could not be read to their end.
        self.damaged: set[str] = set()
        salt = header.hold(path)
        try:
            self.key = Key.derive(passphrase, salt, keyfile)
            self._db = self._connect()
        except BaseException:
            header.release(path)
            raise

    def attempt(self, read: Callable[[Connection], T]) -> T | None:
        """Return what `read` does, or None if it meets damage."""
        with suppress(DriverError):
            result = read(self._db)
            if not met_bad_page(self._db):
                return result
        self._start_over()
        return None

    def query(self, sql: str, *values: object) -> list[Row] | None:
        return self.attempt(lambda db: db.execute(sql, values).fetchall())

    def rows(self, table: str) -> Iterator[Row]:
        """Yield every readable row of a table, one at a time, so that a bad one costs no other."""
        if self._predates(table):
            return
        counter = self.query("SELECT seq FROM sqlite_sequence WHERE name = ?", table)
        last = counter[0][0] if counter else _LAST_KEY
        read = probe = 0
        while probe < last:
            found = self.query(
                f"SELECT rowid AS _at, * FROM {table} WHERE rowid > ? ORDER BY 1 LIMIT 1", probe
            )
            if found is None:
                self.damaged.add(table)
                probe += 1 + (probe - read) // _CAREFUL_KEYS
                continue
            yield from self._skipped(table, read, probe)
            if not found:
                return
            yield found[0]
            read = probe = found[0]["_at"]
        yield from self._skipped(table, read, probe)

    def tombstones(self) -> list[Row]:
        """Return the tombstones before the first bad page and after the last."""
        found: list[Row] = []
        for order in ("ASC", "DESC"):
            sql = f"SELECT record_table, id, erased FROM tombstones ORDER BY 1 {order}, 2 {order}"
            try:
                found.extend(self._db.execute(sql))
            except DriverError:
                self.damaged.add("tombstones")
                self._start_over()
            else:
                break
        return found

    def close(self) -> None:
        self._db.close()
        header.release(self._path)

    def _predates(self, table: str) -> bool:
        """A table that an older format never had is no damage."""
        is_older = (self.attempt(migrations.format_of) or migrations.FORMAT) < migrations.FORMAT
        return is_older and self.query("SELECT 1 FROM sqlite_schema WHERE name = ?", table) == []

    def _skipped(self, table: str, read: int, probe: int) -> Iterator[Row]:
        """Go back from where a step landed, as far as the damage."""
        sql = f"SELECT rowid AS _at, * FROM {table} WHERE rowid > ? AND rowid <= ? ORDER BY 1 DESC LIMIT 1"
        while probe > read and (found := self.query(sql, read, probe)):
            yield found[0]
            probe = found[0]["_at"] - 1

    def _start_over(self) -> None:
        """After one bad page, SQLCipher calls good ones bad too."""
        self._db.close()
        self._db = self._connect()

    def _connect(self) -> Connection:
        try:
            db = connect(self._path, self.key, rescue=True)
        except VaultDamaged:
            raise _beyond_rescue(self._path) from None
        try:
            db.execute("BEGIN")
            migrations.format_of(db)
            # This loads as much of the schema as the file still has.
            db.execute("SELECT 1 FROM sqlite_sequence LIMIT 0")
            if met_bad_page(db):
                raise _beyond_rescue(self._path)
        except BaseException as error:
            db.close()
            if isinstance(error, DriverError):
                raise _beyond_rescue(self._path) from None
            raise
        return db


def _beyond_rescue(path: Path) -> VaultDamaged:
    return VaultDamaged(
        f"Nothing can be found in {path}: it is not a vault, or its list of tables is damaged.",
        "Check the path, or restore a backup.",
    )


def salvage(
    path: Path, target: Path, passphrase: str, keyfile: StrPath | None, progress: Progress
) -> Salvaged:
    with new_file(target) as draft, open_damaged(path, passphrase, keyfile, target) as damaged:
        model = damaged.attempt(model_in_use)
        draft.unlink()
        name = model["name"] if model else "english"
        with closing(Engine.create(draft, passphrase, keyfile, damaged.key.profile, name, None)) as engine:
            session = Session(engine, Caller(_ACTION))
            _copy_past(damaged, session)
            copied: Counter[str] = Counter()
            for table in engine.tables:
                passages_of = partial(_passages, damaged, engine.model(), table)
                for batch in batches(damaged.rows(table)):
                    rows = [dict(row) for row in batch]
                    outcomes = apply_records(session, table, rows, action=_ACTION, passages_of=passages_of)
                    copied[table] += outcomes.count("added")
                    progress(copied.total(), None)
            lost = {
                table: _lost(damaged, session, table)
                for table in sorted(damaged.damaged & engine.tables.keys())
            }
    named = {table: ids for table, ids in lost.items() if ids}
    return Salvaged(target, dict(copied), named, tuple(sorted(damaged.damaged)))


def _copy_past(damaged: DamagedFile, session: Session) -> None:
    """Keep the tombstones, and the audit log as far as its chain is whole, so that old heads still hold."""
    with session.write() as transaction:
        transaction.db.executemany("INSERT OR IGNORE INTO tombstones VALUES (?, ?, ?)", damaged.tombstones())
        columns = ("revision", *Change._fields, "link")
        transaction.db.executemany(
            f"INSERT INTO changes ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})",
            ([entry[column] for column in columns] for entry in linked(damaged.rows("changes"))),
        )
        transaction.log(_ACTION)


def _passages(damaged: DamagedFile, model: Row, table: str, id: str) -> list[Passage] | None:
    return damaged.attempt(lambda db: passages_for(model, db, table, id))


def _lost(damaged: DamagedFile, session: Session, table: str) -> list[str]:
    if (indexed := damaged.query(f"SELECT id FROM {table} ORDER BY id")) is not None:
        known = {id for (id,) in indexed}
    else:
        known = {entry["record_id"] for entry in damaged.rows("changes") if entry["record_table"] == table}
    with session.read() as snapshot:
        known.difference_update(id for (id,) in snapshot.db.execute(f"SELECT id FROM {table}"))
        return sorted(id for id in known if id and not is_erased(snapshot.db, table, id))
