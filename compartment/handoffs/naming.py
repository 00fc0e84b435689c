"""What a caller's inputs and evidence mean, as seen from the caller's own folder."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from compartment.arguments import conform
from compartment.dependencies.naming import classify, literal, resolve
from compartment.dependencies.records import Dependency, DependencyLike, File, Glob, Ref, Value
from compartment.errors import TooLarge
from compartment.handoffs.commits import full_hash
from compartment.handoffs.records import Commit

MAX_ITEMS = 100

#: A string of hexadecimal digits that names no file is a commit or, failing that, a memory.
EvidenceLike = DependencyLike | Commit

_HEX = re.compile(r"[0-9a-fA-F]{7,64}")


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
