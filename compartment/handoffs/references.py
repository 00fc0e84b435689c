"""The files and commits that a caller names as inputs or evidence, as seen from the caller's own folder."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from compartment.arguments import conform
from compartment.dependencies.names import classify, literal, resolve
from compartment.dependencies.records import Dependency, DependencyLike, File, Glob, Ref, Value
from compartment.errors import TooLarge
from compartment.handoffs.records import Commit
from compartment.paths import for_children

_HASH = re.compile(r"[0-9a-fA-F]{4,64}")
_TIMEOUT_SECONDS = 20

MAX_ITEMS = 100

#: A string of hexadecimal digits that names no file is a commit or, failing that, a memory.
EvidenceLike = DependencyLike | Commit

_HEX = re.compile(r"[0-9a-fA-F]{7,64}")


def full_hash(commit: Commit) -> str | None:
    """Return the commit's whole hash, or None if its repository does not have it."""
    if not _HASH.fullmatch(commit.hash):
        return None
    return _git(commit, "rev-parse", "--verify", "--quiet", f"{commit.hash}^{{commit}}") or None


def is_reachable(commit: Commit) -> bool:
    """Say whether a branch, a tag or HEAD still leads to it. An amended commit lingers, but is no proof."""
    if not (hash := full_hash(commit)):
        return False
    on_a_ref = _git(commit, "for-each-ref", "--count=1", "--contains", hash)
    return bool(on_a_ref) or _git(commit, "merge-base", hash, "HEAD") == hash


def is_empty(commit: Commit) -> bool:
    hash = full_hash(commit)
    return not (hash and _git(commit, "diff-tree", "--root", "-m", "--no-commit-id", "--name-only", hash))


def _git(commit: Commit, *arguments: str) -> str:
    environment = {name: value for name, value in for_children().items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            ["git", "-C", os.fspath(commit.repository or "."), *arguments],
            # A partial clone would otherwise fetch what it lacks.
            env={**environment, "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=True,
        )
    except (OSError, ValueError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace").strip()


class Verbatim(str):
    """An input or a memory's id that is taken as it stands, so that no folder is asked about it."""


def resolve_evidence(given: Iterable[EvidenceLike] | EvidenceLike) -> list[Dependency | Commit | str]:
    """Return dependencies, commits with their repositories, and memory ids as plain strings."""
    return [named_evidence(item, Path.cwd()) for item in _items("evidence", given)]


def named_evidence(item: EvidenceLike, folder: Path) -> Dependency | Commit | str:
    if isinstance(item, Verbatim):
        return str(item)
    if isinstance(item, Commit):
        return Commit(conform("hash", item.hash, str), os.path.abspath(folder / (item.repository or ".")))
    if is_bare_id(item, folder):
        return Commit(str(item), str(folder)) if full_hash(Commit(str(item), folder)) else str(item)
    match named := classify(item):
        case File() if isinstance(item, str):
            return resolve(folder / os.path.expanduser(item))
        case Glob() if named.folder is None:
            return resolve(Glob(named.pattern, folder))
    return resolve(named)


def is_bare_id(item: object, folder: Path | None) -> bool:
    return isinstance(item, str) and bool(_HEX.fullmatch(item)) and not (folder and (folder / item).exists())


def resolve_inputs(given: Iterable[DependencyLike] | DependencyLike) -> list[str]:
    """Inputs are pointers for the receiver, so they are kept as text. A path that exists is made absolute."""
    return [_input_text(item) for item in _items("inputs", given)]


def _input_text(item: DependencyLike) -> str:
    if isinstance(item, Verbatim) or (isinstance(item, str) and not os.path.exists(item)):
        return str(item)
    match named := resolve(item):
        case File():
            return os.fspath(named.path)
        case Glob():
            return os.path.join(named.folder or "", named.pattern)
        case Ref():
            return named.ref
        case Value():
            return literal(named.value, "A Value")


def _items(name: str, given: Any) -> list[Any]:
    single = isinstance(given, Dependency | Commit | os.PathLike)
    items: list[Any] = conform(name, [given] if single else given, list[Any])
    if len(items) > MAX_ITEMS:
        raise TooLarge(f"`{name}` has {len(items):,} items, and the limit is {MAX_ITEMS}.", "Use a pattern.")
    return items
