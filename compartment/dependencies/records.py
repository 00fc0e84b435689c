"""The things that a memory, an artifact or a piece of evidence can depend on."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from compartment.paths import StrPath


@dataclass(frozen=True)
class File:
    """A file's content. If `within` names folders, the file must be in one once links are resolved."""

    path: StrPath
    within: tuple[str, ...] = field(default=(), kw_only=True)


@dataclass(frozen=True)
class Glob:
    """Which files match a pattern, and their content. It starts at `folder`, by default the current one.

    As in a shell, `**` crosses folders, and a wildcard does not match a leading dot.
    """

    pattern: StrPath
    folder: StrPath | None = None
    within: tuple[str, ...] = field(default=(), kw_only=True)


@dataclass(frozen=True)
class Ref:
    """An artifact, and all that it depends on in turn."""

    ref: str


@dataclass(frozen=True)
class Value:
    """A literal JSON value, such as the version of a tool."""

    value: Any


@dataclass(frozen=True)
class Fingerprint:
    """A dependency as it was at one moment.

    `digest` is None for one that can never hold again, and `fault` then says why. A glob's `members` map
    each match to its hash. `stamp` moves with any write, even one that is undone, and is not stored.
    """

    kind: Literal["file", "glob", "ref", "value"]
    target: str
    digest: str | None
    folder: str = ""
    within: tuple[str, ...] = ()
    members: dict[str, str] = field(default_factory=dict)
    fault: str = ""
    stamp: str = ""


Dependency = File | Glob | Ref | Value
#: A path is a file. So is a string, unless it holds `*` or is an artifact's reference.
DependencyLike = File | Glob | Ref | Value | StrPath
