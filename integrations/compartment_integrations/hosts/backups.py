"""A file in a host's folder, changed only after a backup and with a record of how to put it back."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import stat
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from compartment import Busy, FileUnusable
from compartment.files import file_errors, read_user_file, write_atomically
from compartment.paths import home

MAX_BYTES = 64 * 2**20
KEPT_BACKUPS = 10


@dataclass(frozen=True)
class _Record:
    original: str | None  # The backup from before our first change; None if we created the file.
    new_folders: int  # How many of the folders above it we created.
    written: str  # The digest of our last write, while nobody else has written in between.


class TrackedFile:
    """`content` is what the file held when this object was made, or None if there was no file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.content = _read(path)
        self._backups = Path(home(), "host-backups", f"{path.name.lstrip('.')}-{_digest(bytes(path))[:8]}")
        self._record = self._read_record()

    @property
    def tracked(self) -> bool:
        return self._record is not None

    @property
    def untouched(self) -> bool:
        """Whether every change since `original` was ours."""
        return self._record is not None and self._record.written == _digest(self.content)

    @property
    def original(self) -> bytes | None:
        if self._record is None or self._record.original is None:
            return None
        return _read(self._backups / self._record.original)

    def write(self, content: bytes, *, first: bool = False) -> Path | None:
        """Return the backup, if there was a file. `first` makes the present content the `original`."""
        with self._changing():
            backup = self._back_up()
            if first or self._record is None:
                new_folders = sum(not folder.exists() for folder in self.path.parents)
                record = _Record(backup.name if backup else None, new_folders, _digest(content))
            else:
                record = replace(self._record, written=_digest(content) if self.untouched else "")
            _replace(self._backups / "record.json", json.dumps(asdict(record)).encode())
            _replace(self.path, content)
        return backup

    def release(self, content: bytes | None) -> Path | None:
        """Make our last change, which for None is to delete the file, and forget the original."""
        with self._changing():
            backup = self._back_up()
            if content is None:
                self.path.unlink()
                for folder in self.path.parents[: self._record.new_folders if self._record else 0]:
                    with contextlib.suppress(OSError):
                        folder.rmdir()
            else:
                _replace(self.path, content)
            (self._backups / "record.json").unlink(missing_ok=True)
        return backup

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        # A running host rewrites its own settings, and what it wrote must not be lost.
        if _read(self.path) != self.content:
            raise Busy(f"{self.path} changed while it was being edited.", "Run the command again.")
        if self.content is not None and not self.path.stat().st_mode & stat.S_IWUSR:
            raise FileUnusable(f"{self.path} is read-only.", "Make it writable and run the command again.")
        with file_errors("write", self.path):
            yield

    def _back_up(self) -> Path | None:
        self._backups.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.content is None:
            return None
        for old in sorted(self._backups.glob("*.bak"))[: 1 - KEPT_BACKUPS]:
            if self._record is None or old.name != self._record.original:
                old.unlink()
        backup = self._backups / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}.bak"
        _replace(backup, self.content)
        return backup

    def _read_record(self) -> _Record | None:
        try:
            record = _Record(**json.loads((self._backups / "record.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return None
        return record if record.original is None or (self._backups / record.original).exists() else None


def _read(path: Path) -> bytes | None:
    return read_user_file(path, MAX_BYTES) if os.path.exists(path) else None


def _digest(content: bytes | None) -> str:
    return hashlib.sha256(content or b"").hexdigest()


def _replace(path: Path, content: bytes) -> None:
    """Keep the mode, and the owner where root runs this. A new file is private."""
    status = path.stat() if path.exists() else None
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path, mode=stat.S_IMODE(status.st_mode) if status else 0o600) as file:
        file.write(content)
        if status and sys.platform != "win32":
            with contextlib.suppress(PermissionError):
                os.fchown(file.fileno(), status.st_uid, status.st_gid)
