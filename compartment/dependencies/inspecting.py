"""Taking fingerprints, and saying what has changed since. It reads files: hold no index or transaction."""

from __future__ import annotations

import hashlib
import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from compartment.dependencies import column
from compartment.dependencies.disk import MAX_HASHED_BYTES, Matches, hash_file, require_within, stamp_of
from compartment.dependencies.naming import REF_PREFIX, dependency_of, literal, ref_of, resolve_all
from compartment.dependencies.records import Dependency, DependencyLike, File, Fingerprint, Glob, Ref, Value
from compartment.errors import AmbiguousId, FileUnusable, Forbidden, InvalidInput, NotFound
from compartment.known_settings import read_setting
from compartment.session import Session
from compartment.storage.connection import Row
from compartment.storage.transactions import Snapshot

_SHOWN_PATH_CHARS = 48
_UNREADABLE = (FileUnusable, Forbidden, InvalidInput, NotFound)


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
            "A token gives no access to files.", "Ask the vault's owner to set `allowed_folders`."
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
            taken[column.identity(fingerprint)] = fingerprint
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
                inputs = column.decode(self._artifacts[then.target]["depends_on"])
                pending += ((upstream, through or f" (through {then.target})") for upstream in inputs)
        return list(dict.fromkeys(reasons))

    def stale(self, depends_on: str | None) -> str | None:
        """Return the `stale` text of a record with this `depends_on` column."""
        return in_brief(self.changes(column.decode(depends_on)))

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
