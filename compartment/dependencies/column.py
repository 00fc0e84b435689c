"""Fingerprints as the JSON of a `depends_on` column."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from dataclasses import asdict
from typing import get_type_hints

from compartment.arguments import conform
from compartment.dependencies.records import Fingerprint

_TYPES = get_type_hints(Fingerprint)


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
