"""Reading around the damage in a file."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from compartment import files
from compartment.errors import VaultDamaged, VaultEmpty
from compartment.paths import StrPath
from compartment.storage import header, migrations
from compartment.storage.connection import Connection, DriverError, Row, connect, met_bad_page
from compartment.storage.keys import Key

T = TypeVar("T")

# Beyond a gap of this many keys, the search for its end goes in growing steps.
_CAREFUL_KEYS = 64
_LAST_KEY = 2**32


@contextmanager
def open_wreck(path: Path, passphrase: str, keyfile: StrPath | None, scratch: Path) -> Iterator[Wreck]:
    """Open a damaged file or, if need be, a copy of it beside `scratch`."""
    with ExitStack() as stack:
        try:
            wreck = Wreck(path, passphrase, keyfile)
        except VaultDamaged:
            # The last page is often one of the schema's. Its absence can be borne, but not its failing.
            copy = stack.enter_context(files.staged(scratch))
            try:
                _copy_without_last_page(path, copy)
                wreck = Wreck(copy, passphrase, keyfile)
            except (VaultDamaged, VaultEmpty):
                raise _beyond_rescue(path) from None
        yield stack.enter_context(closing(wreck))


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


class Wreck:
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
