"""What can befall the write-ahead log: changes that were lost with it, and a log that is not the file's own.

SQLite takes a log that is missing, cut or altered for one that a crash left unfinished, and drops its end
without a word. Only something outside the log can tell the two apart.

SQLite would replay it into the backup, and ruin that for good.
"""

from __future__ import annotations

import os
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from compartment.errors import VaultDamaged, WrongPassphrase
from compartment.storage.connection import Connection, connect, met_bad_page, storage_errors
from compartment.storage.instants import from_micros
from compartment.storage.keys import Key


class _Loss(NamedTuple):
    """So many acknowledged changes, made after the instant `since`, are not in the vault."""

    changes: int
    since: int


class Receipt:
    """Both files hold lines of numbers after the vault's salt, which tells them from another vault's.

    A receipt follows its commit, so it may lag but is never ahead. Failing to keep one must fail no write.
    """

    def __init__(self, vault: Path, salt: bytes) -> None:
        self._record = Path(f"{vault}-lost")
        self._path = Path(f"{vault}-receipt")
        self._salt = salt.hex()
        self._unrecorded: list[_Loss] = []

    def issue(self, revision: int) -> None:
        # Of one width, so that each covers the last without a moment at which the file is empty.
        with suppress(OSError):
            self._write(self._path, 0, f"{revision:020}")

    def withdraw(self) -> None:
        if not self._unrecorded:
            with suppress(OSError):
                self._path.unlink()

    def redeem(self, db: Connection) -> None:
        """Record it if the vault lacks what was acknowledged. Call it outside a transaction."""
        # The receipt is read first, since another process may be writing.
        if not (issued := self._read(self._path, numbers=1)):
            return
        last = db.execute("SELECT revision, at FROM changes ORDER BY revision DESC LIMIT 1").fetchone()
        held, since = last or (0, 0)
        if (missing := issued[0][0] - held) > 0:
            try:
                self._write(self._record, os.O_APPEND, f"{missing} {since}")
            except OSError:
                self._unrecorded.append(_Loss(missing, since))
            self.withdraw()

    def losses(self) -> list[VaultDamaged]:
        recorded = (_Loss(*numbers) for numbers in self._read(self._record, numbers=2))
        return [
            VaultDamaged(
                f"The vault lacks {loss.changes:,} acknowledged change{'s' * (loss.changes > 1)}"
                + (f" made after {from_micros(loss.since):%Y-%m-%d %H:%M:%S} UTC" if loss.since else "")
                + ": its log (-wal) went missing or was damaged after a crash.",
                "Merge a newer copy if there is one, or store and forget again what you did then. "
                f"To end this report, delete {self._record}.",
            )
            for loss in dict.fromkeys([*recorded, *self._unrecorded])
        ]

    def _write(self, path: Path, flags: int, line: str) -> None:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | flags, 0o600)
        try:
            os.write(descriptor, f"{self._salt} {line}\n".encode())
        finally:
            os.close(descriptor)

    def _read(self, path: Path, *, numbers: int) -> list[list[int]]:
        try:
            lines = [line.split() for line in path.read_bytes().splitlines()]
        except OSError:
            return []
        return [
            [int(number) for number in line[1:]]
            for line in lines
            if len(line) == numbers + 1
            and line[0] == self._salt.encode()
            and all(number.isdigit() and len(number.lstrip(b"0")) <= 17 for number in line[1:])
        ]


def refuse_stray_log(path: Path, key: Key) -> None:
    log = f"{path}-wal"
    try:
        of_file, of_log = os.stat(path), os.stat(log)
    except OSError:
        return
    # A file is newer than its own log only after a checkpoint, so the slow checks are rare.
    if not of_log.st_size or max(of_file.st_mtime_ns, of_file.st_ctime_ns) <= of_log.st_mtime_ns:
        return
    if not _is_whole(path, key, alone=False) and _is_whole(path, key, alone=True):
        raise VaultDamaged(
            f"{log} is left from another state of this vault, and would damage it.",
            f"If you copied a backup here, move that file and {path.name}-shm away, then try again.",
        )


def _is_whole(path: Path, key: Key, *, alone: bool) -> bool:
    try:
        with closing(connect(path, key, rescue=True, alone=alone)) as db, storage_errors(path):
            return db.execute("PRAGMA integrity_check(1)").fetchone()[0] == "ok" and not met_bad_page(db)
    except (VaultDamaged, WrongPassphrase):
        return False
