"""Taking fingerprints, and saying what has changed since. It reads files: hold no index or transaction."""

from __future__ import annotations

import hashlib
import os
import re
import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from compartment.core.session import Session
from compartment.core.settings import read_setting
from compartment.dependencies import names
from compartment.dependencies.names import REF_PREFIX, dependency_of, literal, ref_of, resolve_all
from compartment.dependencies.records import Dependency, DependencyLike, File, Fingerprint, Glob, Ref, Value
from compartment.errors import AmbiguousId, FileUnusable, Forbidden, InvalidInput, NotFound, TooLarge
from compartment.files import file_errors, is_open_vault, open_user_file
from compartment.storage.connection import Row
from compartment.storage.transactions import Snapshot

MAX_HASHED_BYTES = 1 << 30
MAX_MATCHES = 20_000
MAX_VISITED = 200_000

_WILDCARD = re.compile(r"[*?[]")
_SETTLED_NANOSECONDS = 3_000_000_000
_MAX_REMEMBERED = 100_000

_remembered: dict[str, str] = {}

_SHOWN_PATH_CHARS = 48
_UNREADABLE = (FileUnusable, Forbidden, InvalidInput, NotFound)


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


def live_artifacts(snapshot: Snapshot, where: str, values: Sequence[object], tail: str = "") -> list[Row]:
    """Return the artifacts that have not expired, and whose content no merge has taken away."""
    return snapshot.select(
        "artifacts",
        f"({where}) AND (expires IS NULL OR expires > ?) AND EXISTS (SELECT 1 FROM artifact_contents AS c "
        "WHERE c.sha256 = artifacts.sha256 AND c.namespace = artifacts.namespace)",
        [*values, snapshot.micros],
        tail,
    )


def find_artifact(snapshot: Snapshot, ref: str) -> Row:
    """Return a live artifact. One out of reach is as good as absent."""
    try:
        row = snapshot.find("artifacts", ref.strip().removeprefix(REF_PREFIX), "artifact")
    except NotFound:
        row = None
    if row is None or not live_artifacts(snapshot, "key = ?", [row["key"]]):
        raise NotFound(f"There is no artifact {ref[:64]!r}.", "Check the reference, or put the result again.")
    return row


def permitted(session: Session, given: Iterable[DependencyLike]) -> list[Dependency]:
    """Return the dependencies, with the files of a token's bearer confined to `allowed_folders`."""
    dependencies = resolve_all(given) or []
    if session.caller.owner or not any(isinstance(item, File | Glob) for item in dependencies):
        return dependencies
    with session.read() as snapshot:
        folders = tuple(map(os.path.expanduser, read_setting(snapshot, "allowed_folders")))
    if not (folders := tuple(filter(os.path.isabs, folders))):
        raise Forbidden(
            "A token or a scoped handle gives no access to files.",
            "Ask the vault's owner to set `allowed_folders`.",
        )
    return [replace(item, within=folders) if isinstance(item, File | Glob) else item for item in dependencies]


def in_brief(reasons: Sequence[str]) -> str | None:
    """Return reasons as the short text of a `stale` field."""
    if not reasons:
        return None
    return reasons[0] if len(reasons) == 1 else f"{reasons[0]}, and {len(reasons) - 1:,} more"


class Inspector:
    """One look at the world: it reads each dependency once, so make a new one for each call.

    `quick` trusts the change time of an inode. That misses only a write through a live memory map.
    """

    def __init__(self, session: Session, *, quick: bool = False) -> None:
        self._session = session
        self._quick = quick
        self._seen: dict[Dependency, Fingerprint] = {}
        self._errors: dict[Dependency, Exception] = {}
        self._artifacts: dict[str, Row] = {}

    def take(self, given: Iterable[DependencyLike], *, strict: bool = True) -> list[Fingerprint]:
        """Fingerprint what a caller names. Unless `strict`, what is missing gets one that never holds."""
        taken = {}
        for dependency in permitted(self._session, given):
            fingerprint = self._now(dependency)
            error = None if isinstance(dependency, Value) else self._errors.get(dependency)
            if error and (strict or not isinstance(error, FileUnusable | NotFound)):
                raise error
            taken[names.identity(fingerprint)] = fingerprint
        return [taken[key] for key in sorted(taken)]

    def again(self, fingerprint: Fingerprint) -> Fingerprint:
        """Fingerprint the same dependency as it is now."""
        return fingerprint if fingerprint.kind == "value" else self._now(dependency_of(fingerprint))

    def changes(self, fingerprints: Iterable[Fingerprint]) -> list[str]:
        """Say what no longer holds, here or in any artifact upstream. Nothing means fresh."""
        reasons: list[str] = []
        pending = deque((fingerprint, "") for fingerprint in fingerprints)
        followed = set()
        while pending:
            then, through = pending.popleft()
            found = list(self._changes_of(then))
            reasons += (reason + through for reason in found)
            if then.kind == "ref" and not found and then.target not in followed:
                followed.add(then.target)
                inputs = names.decode(self._artifacts[then.target]["depends_on"])
                pending += ((upstream, through or f" (through {then.target})") for upstream in inputs)
        return list(dict.fromkeys(reasons))

    def stale(self, depends_on: str | None) -> str | None:
        """Return the `stale` text of a record with this `depends_on` column."""
        return in_brief(self.changes(names.decode(depends_on)))

    def _changes_of(self, then: Fingerprint) -> Iterator[str]:
        if then.digest is None:
            yield then.fault or f"{_shown(then.target)} is unknown"
        elif (now := self.again(then)).digest is None:
            yield now.fault
        elif then.kind == "ref":
            if self._artifacts[then.target]["replaced"]:
                yield f"{then.target} was replaced"
        elif now.digest != then.digest:
            yield from _differences(then, now) or [f"{_shown(then.target)} changed"]

    def _now(self, dependency: Dependency) -> Fingerprint:
        if isinstance(dependency, Value):
            digest = _hash(literal(dependency.value, "A Value"))
            return Fingerprint("value", digest[:16], digest)
        if dependency not in self._seen:
            blank = _blank(dependency)
            try:
                self._seen[dependency] = self._read(blank)
            except (*_UNREADABLE, ValueError) as error:
                self._errors[dependency] = error
                self._seen[dependency] = replace(blank, fault=f"{_shown(blank.target)} {_fate(error)}")
        return self._seen[dependency]

    def _read(self, blank: Fingerprint) -> Fingerprint:
        if blank.kind == "ref":
            with self._session.read() as snapshot:
                row = find_artifact(snapshot, blank.target)
            self._artifacts[blank.target] = self._artifacts[ref_of(row["id"])] = row
            # The content of an artifact cannot change. What is worth keeping is which result it is one of.
            return Fingerprint("ref", ref_of(row["id"]), row["slot"] or row["id"])
        if blank.kind == "file":
            require_within(blank.target, blank.within)
            digest, status = hash_file(blank.target, quick=self._quick)
            return replace(blank, digest=digest, stamp=stamp_of(status))
        members, stamps, room = {}, [], MAX_HASHED_BYTES
        for name in Matches(blank.folder, blank.target, blank.within).names():
            digest, status = hash_file(os.path.join(blank.folder, name), quick=self._quick, limit=room)
            members[name] = digest
            stamps.append(stamp_of(status))
            room -= status.st_size
        return replace(
            blank,
            digest=_hash(ascii(members)),
            members={name: digest[:8] for name, digest in members.items()},
            stamp=_hash(" ".join(stamps)),
        )


def disturbed(before: Fingerprint, after: Fingerprint) -> Fingerprint:
    """Return the fingerprint to store for an input that was seen before and after the work on it."""
    if before.digest is None or after.digest is None:
        return replace(after, digest=None, fault=before.fault or after.fault)
    if (before.digest, before.stamp) == (after.digest, after.stamp):
        return after
    what = next(iter(_differences(before, after)), f"{_shown(after.target)} changed")
    return replace(after, digest=None, fault=f"{what} while it was computed")


def _blank(dependency: File | Glob | Ref) -> Fingerprint:
    if isinstance(dependency, Ref):
        return Fingerprint("ref", dependency.ref, None)
    if isinstance(dependency, File):
        return Fingerprint("file", str(dependency.path), None, within=dependency.within)
    return Fingerprint("glob", str(dependency.pattern), None, str(dependency.folder), dependency.within)


def _differences(then: Fingerprint, now: Fingerprint) -> list[str]:
    old, new = then.members, now.members
    return [
        f"{_shown(name)} {'was added' if name not in old else 'changed' if name in new else 'was removed'}"
        for name in sorted(old.keys() | new.keys())
        if old.get(name) != new.get(name)
    ]


def _fate(error: Exception) -> str:
    if isinstance(error, NotFound | AmbiguousId) or isinstance(error.__cause__, FileNotFoundError):
        return "is gone"
    return "leads outside the allowed folders" if isinstance(error, Forbidden) else "cannot be read"


def _shown(path: str) -> str:
    """Return the end of a path, since that names the file, and a line of a prompt has little room."""
    path = path.encode(errors="replace").decode()
    if len(path) <= _SHOWN_PATH_CHARS:
        return path
    tail = path[-_SHOWN_PATH_CHARS:]
    return "…" + (tail[tail.index(os.sep) :] if os.sep in tail else os.sep + os.path.basename(path))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
