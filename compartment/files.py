"""The one way to read a user's file and the one way to write one.

Closing any descriptor of a file drops every POSIX lock that the process holds on it, SQLite's included.
So a process must never open a vault that it has a connection to, whatever path a user names.
"""

from __future__ import annotations

import errno
import os
import stat
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

from compartment.errors import DiskFull, FileUnusable, TooLarge
from compartment.paths import StrPath

VAULT_SUFFIXES = ("", "-wal", "-shm", "-journal", "-receipt", "-lost")

#: One entry for each open handle on a vault in this process. Guarded by `open_vaults_lock`.
open_vaults: list[Path] = []
open_vaults_lock = threading.RLock()


@contextmanager
def file_errors(action: str, path: StrPath) -> Iterator[None]:
    """Turn the system's refusal to `action` ("read", "write") a path into one of our errors."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EFBIG, getattr(errno, "EDQUOT", errno.ENOSPC)):
            raise DiskFull(f"There is no room to {action} {path}.") from error
        raise FileUnusable(f"Cannot {action} {path}: {error.strerror or error}.") from error


def is_open_vault(path: StrPath) -> bool:
    """Say whether `path` is, under any name, a vault that this process has open, or one of its logs."""
    for vault in tuple(open_vaults):
        for suffix in VAULT_SUFFIXES:
            with suppress(OSError, ValueError):
                if os.path.samefile(path, f"{vault}{suffix}"):
                    return True
    return False


def open_user_file(path: StrPath) -> BinaryIO:
    """Open a regular file for reading. Pipes and devices are refused, since reading one may never end."""
    if "\0" in os.fspath(path):
        raise FileUnusable("A path cannot hold a NUL character.")
    with file_errors("read", path):
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise FileUnusable(f"{path} is not a regular file.", "Name a file.")
        if is_open_vault(path):
            raise FileUnusable(f"{path} is the vault itself.", "Name another file.")
        return open(path, "rb")


def read_user_file(path: StrPath, limit: int) -> bytes:
    """Return a file's content, or refuse one of more than `limit` bytes."""
    with open_user_file(path) as file, file_errors("read", path):
        if os.fstat(file.fileno()).st_size <= limit and len(content := file.read(limit + 1)) <= limit:
            return content
    raise TooLarge(f"{path} is larger than the limit of {limit:,} bytes.", "Name a smaller file.")


@contextmanager
def staged(path: StrPath, *, hidden: bool = True) -> Iterator[Path]:
    """Yield a new, empty, private file beside `path`. Unless it was moved away, it is then removed."""
    target = Path(path)
    draft = target.with_name(f"{'.' * hidden}{target.name}.{os.urandom(4).hex()}.tmp")
    with file_errors("write", target):
        draft.touch(mode=0o600, exist_ok=False)
    try:
        yield draft
    finally:
        for suffix in VAULT_SUFFIXES:
            Path(f"{draft}{suffix}").unlink(missing_ok=True)


def publish(draft: Path, path: StrPath, *, overwrite: bool) -> None:
    """Durably give a finished file its name. Without `overwrite`, a taken name raises FileExistsError."""
    if not overwrite:
        Path(path).touch(mode=0o600, exist_ok=False)
    os.replace(draft, path)
    # Windows and some file systems cannot sync a folder.
    with suppress(OSError):
        folder = os.open(draft.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def write_atomically(path: StrPath, *, mode: int = 0o600, overwrite: bool = True) -> Iterator[BinaryIO]:
    """Yield a file that appears at `path` whole, or not at all.

    It has no name until it is complete, so even a process that is killed leaves no part of it behind.
    """
    target = Path(os.path.realpath(path))
    if is_open_vault(target):
        raise FileUnusable(f"{path} is the vault itself.", "Name another file.")
    with file_errors("write", path), _nameless_file(target.parent) as file:
        yield file
        file.flush()
        # In plain sight, since it may be an export and a kill in this last moment would leave it.
        with staged(target, hidden=False) as draft:
            if not _link(file, draft):
                file.seek(0)
                with draft.open("wb") as copy:
                    copy.writelines(iter(lambda: file.read(1 << 20), b""))
                    copy.flush()
                    os.fsync(copy.fileno())
            draft.chmod(mode)
            publish(draft, target, overwrite=overwrite)


def _nameless_file(folder: Path) -> BinaryIO:
    if sys.platform == "linux":
        # `tempfile` makes one that can never be given a name. Not every file system has these.
        with suppress(OSError):
            return open(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o600), "w+b")
    import tempfile

    return cast(BinaryIO, tempfile.TemporaryFile(dir=folder))


def _link(file: BinaryIO, draft: Path) -> bool:
    """Put a nameless file in a draft's place without copying it, where the system can."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.fsync(file.fileno())
            draft.unlink()
            try:
                # Only with a `dir_fd`, which an absolute path ignores, does Python follow the link.
                os.link(f"/proc/self/fd/{file.fileno()}", draft, src_dir_fd=file.fileno())
            finally:
                draft.touch(mode=0o600)
            return True
    return False
