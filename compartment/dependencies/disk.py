"""Hashing users' files and finding those that match a pattern, with a bound on the work."""

from __future__ import annotations

import hashlib
import os
import re
import sys
import time
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path

from compartment.errors import FileUnusable, Forbidden, TooLarge
from compartment.files import file_errors, is_open_vault, open_user_file

MAX_HASHED_BYTES = 1 << 30
MAX_MATCHES = 20_000
MAX_VISITED = 200_000

_WILDCARD = re.compile(r"[*?[]")
_SETTLED_NANOSECONDS = 3_000_000_000
_MAX_REMEMBERED = 100_000

_remembered: dict[str, str] = {}


def require_within(path: str, folders: Sequence[str]) -> None:
    """Refuse a path that leads out of all of `folders`. No folders means no limit."""
    if folders and not any(Path(os.path.realpath(path)).is_relative_to(os.path.realpath(f)) for f in folders):
        raise Forbidden(
            f"{path} leads outside the allowed folders.",
            f"Name a path inside {', '.join(folders)}, or ask the user to add to `allowed_folders`.",
        )


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_dev}:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def hash_file(path: str, *, quick: bool, limit: int = MAX_HASHED_BYTES) -> tuple[str, os.stat_result]:
    """Return a file's SHA-256 and its status. `quick` reads no file that provably was not written to."""
    with open_user_file(path) as file, file_errors("read", path):
        status = os.fstat(file.fileno())
        if quick and (known := _remembered.get(stamp_of(status))):
            return known, status
        settled = _will_show_an_edit(status)
        digest, size = hashlib.sha256(), 0
        while max(size, status.st_size) <= limit and (block := file.read(1 << 18)):
            digest.update(block)
            size += len(block)
        if max(size, status.st_size) > limit:
            raise TooLarge(
                f"{path} takes a dependency beyond {MAX_HASHED_BYTES >> 30} GB.", "Depend on less."
            )
        # A file of the kernel's has a size that says nothing, and changes with no write.
        if settled and size == status.st_size > 0 and stamp_of(os.fstat(file.fileno())) == stamp_of(status):
            if len(_remembered) >= _MAX_REMEMBERED:
                _remembered.clear()
            _remembered[stamp_of(status)] = digest.hexdigest()
        return digest.hexdigest(), status


def _will_show_an_edit(status: os.stat_result) -> bool:
    """An editor can restore a file's modification time, but not its inode's change time.

    That does not help within one tick of the file system's clock, nor on Windows, FAT and their like, which
    keep no such time. The latter give themselves away by counting in hundredths of a second at best.
    """
    return (
        sys.platform != "win32"
        and status.st_ctime_ns % 10_000_000 != 0
        and time.time_ns() - status.st_ctime_ns > _SETTLED_NANOSECONDS
    )


class Matches:
    """The files that a pattern matches. Unlike `glob`, it ends at a loop of links and hides no error."""

    def __init__(self, folder: str, pattern: str, within: Sequence[str]) -> None:
        self._folder, self._pattern, self._within = folder, pattern, within
        self._visited = 0

    def names(self) -> list[str]:
        """Return the matches, relative to the folder unless the pattern is absolute."""
        parts = Path(self._pattern).parts
        found: set[str] = set()
        for name in self._walk((*parts, "*") if parts[-1:] == ("**",) else parts):
            path = os.path.join(self._folder, name)
            if parts and not _WILDCARD.search(parts[-1]):
                # Whether a file outside exists must make no difference.
                require_within(path, self._within)
            if os.path.isfile(path) and not is_open_vault(path):
                require_within(path, self._within)
                found.add(name)
            if len(found) > MAX_MATCHES:
                raise TooLarge(f"{self._pattern} matches over {MAX_MATCHES:,} files.", "Narrow it.")
        return sorted(found)

    def _walk(self, parts: Sequence[str]) -> Iterator[str]:
        pending: list[tuple[str, int, frozenset[str]]] = [("", 0, frozenset())]
        while pending:
            name, position, above = pending.pop()
            if position == len(parts):
                yield name
            elif not _WILDCARD.search(part := parts[position]):
                pending.append((os.path.join(name, part), position + 1, above))
            elif part != "**":
                pending += (
                    (os.path.join(name, entry.name), position + 1, above)
                    for entry in self._entries(name, hidden=part.startswith("."))
                    if entry.name == part or fnmatch(entry.name, part)
                )
            elif (real := os.path.realpath(os.path.join(self._folder, name))) not in above:
                pending.append((name, position + 1, above))
                pending += (
                    (os.path.join(name, entry.name), position, above | {real})
                    for entry in self._entries(name, hidden=False)
                    if os.path.isdir(entry)
                )

    def _entries(self, name: str, *, hidden: bool) -> list[os.DirEntry[str]]:
        path = os.path.join(self._folder, name)
        require_within(path, self._within)
        try:
            with os.scandir(path) as scan:
                entries = list(scan)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            raise FileUnusable(f"Cannot read {path}: {error.strerror}.") from error
        self._visited += len(entries) + 1
        if self._visited > MAX_VISITED:
            raise TooLarge(f"{self._pattern} looks through over {MAX_VISITED:,} names.", "Narrow it.")
        return [entry for entry in entries if hidden or not entry.name.startswith(".")]
