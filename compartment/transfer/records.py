"""What an import brings, whichever tool wrote the file."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, datetime


@dataclass(frozen=True, kw_only=True)
class ImportedMemory:
    """A memory as another tool kept it. Its text may hold several claims.

    `subject` is what the text is about. It is put before each claim that does not name it.
    """

    text: str
    line: int = 0
    id: str | None = None
    subject: str | None = None
    kind: str = "fact"
    source: str | None = None
    agent: str | None = None
    namespace: str | None = None
    project: str | None = None
    tags: tuple[str, ...] = ()
    importance: float | None = None
    discovered: date | None = None
    created: datetime | None = None
    confirmed: datetime | None = None
    expires: datetime | None = None
    quarantined: bool = False
    superseded_by: str | None = None


@dataclass(frozen=True, kw_only=True)
class ImportedRelation:
    subject: str
    predicate: str
    object: str
    line: int = 0
    id: str | None = None
    namespace: str | None = None
    agent: str | None = None
    memory: str | None = None
    valid_from: datetime | None = None
    valid_to: datetime | None = None
    created: datetime | None = None


@dataclass(frozen=True)
class Skipped:
    """A row that was left out."""

    line: int
    reason: str
    file: str = ""
