"""Dependencies as a caller names them, and as a `depends_on` column keeps them. Clients import this."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, get_type_hints

from compartment.arguments import conform
from compartment.dependencies.records import Dependency, DependencyLike, File, Fingerprint, Glob, Ref, Value
from compartment.errors import InvalidInput, TooLarge
from compartment.files import file_errors
from compartment.paths import StrPath

MAX_DEPENDENCIES = 1000
MAX_PATH_CHARS = 4096
MAX_LITERAL_CHARS = 100_000

REF_PREFIX = "art_"
REFERENCE = re.compile(rf"{REF_PREFIX}[0-9a-f]{{12}}")

_TYPES = get_type_hints(Fingerprint)


def ref_of(id: str) -> str:
    return REF_PREFIX + id[:12]


def resolve_all(given: Iterable[DependencyLike] | DependencyLike | None) -> list[Dependency] | None:
    """Return dependencies with absolute paths. Pass this as an operation's `resolve` for `depends_on`."""
    if given is None:
        return None
    items = conform(
        "depends_on", [given] if isinstance(given, Dependency | os.PathLike) else given, list[Any]
    )
    if len(items) > MAX_DEPENDENCIES:
        raise TooLarge(
            f"There are {len(items):,} dependencies, and the limit is {MAX_DEPENDENCIES:,}.",
            "Name many files with one pattern, such as src/**/*.py.",
        )
    return [resolve(item) for item in items]


def resolve(given: DependencyLike) -> Dependency:
    """Return one dependency. Links stay as they are, so that pointing one elsewhere counts as a change."""
    match named := classify(given):
        case File():
            return replace(named, path=_absolute(named.path), within=_folders(named.within))
        case Glob():
            return Glob(_path(named.pattern), _absolute(named.folder or "."), within=_folders(named.within))
        case Ref():
            return Ref(conform("ref", named.ref, str))
        case Value():
            return Value(json.loads(literal(named.value, "A Value")))


def classify(given: DependencyLike) -> Dependency:
    if isinstance(given, Dependency):
        return given
    if isinstance(given, str) and REFERENCE.fullmatch(given):
        return Ref(given)
    if isinstance(given, str) and "*" in given:
        return Glob(given)
    if isinstance(given, str | os.PathLike):
        return File(given)
    raise InvalidInput(
        f"Nothing can depend on a bare {type(given).__name__}.", "Give a path, or a File, Glob, Ref or Value."
    )


def dependency_of(fingerprint: Fingerprint) -> Dependency:
    """Return what a fingerprint was taken of."""
    match fingerprint.kind:
        case "file":
            return File(fingerprint.target, within=fingerprint.within)
        case "glob":
            return Glob(fingerprint.target, fingerprint.folder, within=fingerprint.within)
        case "ref":
            return Ref(fingerprint.target)
        case "value":
            raise ValueError("Only the hash of a Value is kept.")


def literal(value: Any, what: str) -> str:
    """Return a small value as JSON that is the same for equal values."""
    text = strict_json(value, what, sort_keys=True)
    if len(text) > MAX_LITERAL_CHARS:
        raise TooLarge(
            f"{what} is longer than {MAX_LITERAL_CHARS:,} characters.",
            "Put it in an artifact, and depend on that.",
        )
    return text


def strict_json(value: Any, what: str, *, sort_keys: bool = False) -> str:
    """Return compact JSON, refusing what would not read back as it was, such as a key that is a number."""
    try:
        text = json.dumps(
            value, ensure_ascii=False, allow_nan=False, sort_keys=sort_keys, separators=(",", ":")
        )
        text.encode()
        _require_text_keys(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(
            f"{what} is not JSON: {str(error)[:200]}.",
            "Use text, finite numbers, true, false, null, lists, and mappings whose keys are text.",
        ) from None
    return text


def _require_text_keys(value: Any) -> None:
    pending = [value]
    while pending:
        if isinstance(item := pending.pop(), dict):
            if not all(isinstance(key, str) for key in item):
                raise TypeError("a key is not text")
            pending += item.values()
        elif isinstance(item, list | tuple):
            pending += item


def resolve_items(items: Any) -> Any:
    """Resolve `depends_on` in each mapping of a batch. What is no batch is left for the usual refusal."""
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        return items
    return [
        {**item, "depends_on": resolve_all(item["depends_on"])}
        if isinstance(item, Mapping) and "depends_on" in item
        else item
        for item in items
    ]


def _path(given: StrPath) -> str:
    path: str = conform("path", os.fspath(conform("path", given, StrPath)), str)
    if not path or "\0" in path or len(path) > MAX_PATH_CHARS:
        raise InvalidInput(f"{path[:80]!r} is not a usable path.")
    return os.path.expanduser(path)


def _absolute(given: StrPath) -> str:
    path = _path(given)
    with file_errors("read", path):
        return str(Path(path).absolute())


def _folders(given: Iterable[StrPath]) -> tuple[str, ...]:
    return tuple(map(_absolute, conform("within", given, list[StrPath])))


def encode(fingerprints: Iterable[Fingerprint]) -> str | None:
    kept = [
        {name: value for name, value in asdict(fingerprint).items() if value and name != "stamp"}
        for fingerprint in fingerprints
    ]
    return json.dumps(kept, separators=(",", ":")) if kept else None


def decode(column: str | None) -> list[Fingerprint]:
    """An import can bring any text. What cannot be understood is a dependency that never holds."""
    try:
        return [_fingerprint(fields) for fields in json.loads(column or "[]")]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return [Fingerprint("value", "", None, fault="its dependencies cannot be read")]


def _fingerprint(fields: dict[str, object]) -> Fingerprint:
    checked = {name: conform(name, value, _TYPES[name]) for name, value in fields.items()}
    checked["within"] = tuple(checked.get("within", ()))
    return Fingerprint(digest=checked.pop("digest", None), **checked)


def described(column: str | None) -> tuple[str, ...]:
    """Return the dependencies as a person would name them."""
    if column is None:
        return ()
    return tuple("a value" if kind == "value" else name for kind, name in map(identity, decode(column)))


def identity(fingerprint: Fingerprint) -> tuple[str, str]:
    """Return what a fingerprint is of, whatever state that was in."""
    return fingerprint.kind, os.path.join(fingerprint.folder, fingerprint.target)
