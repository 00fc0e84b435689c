"""What the vault gives back. A capability with results of its own keeps them in its own `records.py`."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

Kind = Literal["fact", "opinion"]
DateLike = date | datetime | str

T = TypeVar("T")

#: How long a forgotten or expired memory can be restored.
BIN_DAYS = 30


class Page(list[T]):
    """A list that may be one part of a longer one: pass `cursor` back to get the next part."""

    def __init__(self, items: Iterable[T], total: int, cursor: str | None = None) -> None:
        super().__init__(items)
        self.total = total
        self.cursor = cursor

    def __reduce__(self) -> tuple[type[Page[T]], tuple[list[T], int, str | None]]:
        return type(self), (list(self), self.total, self.cursor)


@dataclass(frozen=True)
class Memory:
    """One claim. `discovered` is a local day; the instants are in UTC.

    `outdated_by` names a newer memory that may have made this live one untrue. `newer_text` is what that one
    says, or what the live memory says that has taken this one's place.
    """

    id: str
    text: str
    kind: Kind
    source: str | None
    agent: str | None
    namespace: str
    project: str | None
    tags: tuple[str, ...]
    auto_tags: tuple[str, ...]
    importance: float
    discovered: date
    created: datetime
    confirmed: datetime
    expires: datetime | None
    quarantined: bool
    superseded_by: str | None
    forgotten: datetime | None
    pack: str | None
    stale: str | None
    depends_on: tuple[str, ...] = ()
    outdated_by: str | None = None
    newer_text: str | None = None
    pinned: bool = False
    key: str | None = None
    metadata: dict[str, Any] | None = field(default=None, hash=False)


@dataclass(frozen=True)
class Stored:
    """The reply to a write.

    `replaced` went into history. `related` are live memories on the same matter: among them are those that
    this one may have `outdated`, and those that it `repeats` in other words.
    """

    memory: Memory
    status: Literal["stored", "duplicate"]
    replaced: list[Memory]
    related: list[Memory]
    outdated: list[Memory] = field(default_factory=list)
    repeats: list[Memory] = field(default_factory=list)


@dataclass(frozen=True)
class Question:
    """Does `newer` replace `older`? If the judge was `sure`, it has done so; otherwise both are live.

    With `rival`, two copies of the vault changed one fact apart. Where both reworded it, `older` is the
    wording that went into history, and "no" brings that back. With no `older`, it is a suggestion: should
    `newer`, which is no memory yet, be kept?
    """

    id: str
    older: Memory | None
    newer: Memory
    sure: bool
    confidence: float
    asked: datetime
    rival: bool = False

    @property
    def wording(self) -> str:
        """The question, as it is put to the user."""
        if self.older is None:
            return "You said this. Remember it?"
        unsure = "Does the newer replace the older?"
        if self.rival:
            asked = "Keep the newer wording? No brings back the older." if self.sure else unsure
            return f"Two copies of the vault changed this apart. {asked}"
        return "This was replaced. Is that right?" if self.sure else unsure


@dataclass(frozen=True)
class Judged:
    """How many memories a scan judged, replaced and marked as outdated, and left alone as not English."""

    judged: int
    replaced: int
    outdated: int
    not_english: int


@dataclass(frozen=True)
class Hit:
    """A search result.

    `score` orders the hits of one search, and `why` gives each channel's share of it. `relevance`, from 0
    to 1, is what `min_relevance` cuts on. `passage` is the part of a long text that matched.
    """

    memory: Memory
    score: float
    strong: bool
    why: dict[str, float]
    relevance: float
    passage: str


@dataclass(frozen=True)
class Machine:
    """One machine of a sync. Another's `last_sync` is when it last sent or took in a change."""

    id: str
    name: str
    own: bool
    last_sync: datetime | None
    up_to_date: bool
    problem: str | None


@dataclass(frozen=True)
class SyncStatus:
    """`machines` begins with this one. `problems` are those of its last round."""

    folder: Path
    machines: tuple[Machine, ...]
    problems: tuple[str, ...]


@dataclass(frozen=True)
class Status:
    """The vault at a glance. `memories` counts the user's own live ones.

    `index` is what finds memories by meaning just now. `index_progress` nears 1 while a graph is built.
    `problems` are what went wrong with nobody asking, such as a chore of the keeper's, each with its remedy.
    `to_review` counts the open questions. `unjudged` memories wait for a scan, and `unread` ones for the
    graph.
    """

    path: Path
    vault_id: str
    format: int
    size: int
    model: str
    model_sha256: str
    model_problem: str | None
    memories: int
    reference_facts: int
    superseded: int
    in_bin: int
    revision: int
    index: Literal["scan", "hnsw"]
    index_progress: float | None
    problems: tuple[str, ...] = ()
    to_review: int = 0
    unjudged: int = 0
    unread: int = 0
    sync: SyncStatus | None = None


@dataclass(frozen=True)
class Stats:
    """Counts of the user's own live memories, largest first; `days` goes by `discovered`, in order."""

    total: int
    quarantined: int
    kinds: dict[str, int]
    agents: dict[str, int]
    namespaces: dict[str, int]
    projects: dict[str, int]
    tags: dict[str, int]
    days: list[tuple[date, int]]


@dataclass(frozen=True)
class Swept:
    """What `expire` erased for good, and how many memories still wait in the bin."""

    erased: int
    in_bin: int


def plain(value: Any) -> Any:
    """Turn records into objects, dates into ISO strings and paths into strings."""
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, date):
        return value.isoformat()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


@dataclass(frozen=True)
class Retagged:
    """The added tags that one memory gained and lost."""

    id: str
    text: str
    added: tuple[str, ...]
    removed: tuple[str, ...]


@dataclass(frozen=True)
class Atomized:
    """A memory, and the claims that take its place."""

    id: str
    text: str
    pieces: tuple[str, ...]
