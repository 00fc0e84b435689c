"""What `vault.artifacts` gives back."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from compartment.dependencies.records import Fingerprint

ArtifactKind = Literal["text", "json", "table", "graph", "vectors"]


@dataclass(frozen=True)
class Artifact:
    """All about an artifact but its content. `stale` is None while it is fresh."""

    ref: str
    name: str | None
    params: dict[str, Any]
    kind: ArtifactKind
    summary: str
    shape: str
    size: int
    agent: str | None
    namespace: str
    created: datetime
    confirmed: datetime
    expires: datetime | None
    depends_on: tuple[str, ...]
    stale: str | None


@dataclass(frozen=True)
class Lookup:
    """Whether a named result can be reused. A stale one still has its `ref`, and `reasons` say what changed.

    `inputs` are the dependencies as they are now, before any computing: pass them to `put` as `before`.
    """

    state: Literal["fresh", "stale", "missing"]
    ref: str | None
    reasons: list[str]
    inputs: tuple[Fingerprint, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Excerpt:
    """The bounded answer to a query. `value` holds `shown` of the `total` items that meet it.

    `cut` says that items are left out or shortened, and `next_offset` where to go on, if any are left.
    """

    ref: str
    kind: ArtifactKind
    value: Any
    shown: int
    total: int
    cut: bool
    next_offset: int | None
    stale: str | None
