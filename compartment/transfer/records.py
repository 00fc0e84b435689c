"""What an import brings, whichever tool wrote the file, and what imports and exports give back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal

from compartment.records import Kind

__all__ = ["Exported", "ImportedMemory", "ImportedRelation", "Outcome", "Skipped"]

ExportFormat = Literal["jsonl", "markdown", "csv"]


@dataclass(frozen=True, kw_only=True)
class ImportedMemory:
    """A memory as another tool kept it. Its text may hold several claims.

    `subject` is what the text is about. It is put before each claim that does not name it.
    """

    text: str
    line: int = 0
    id: str | None = None
    subject: str | None = None
    #: Its parts depend on each other, so it is not split, whatever its length or shape.
    whole: bool = False
    kind: Kind = "fact"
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
    #: It is a row of a CSV export of ours. If the vault holds its `id`, it edits that memory.
    exported: bool = False
    #: For such a row: the columns that the user has changed, if the file says, and its fingerprints as JSON.
    edited: tuple[str, ...] | None = None
    depends_on: str | None = None
    pinned: bool = False
    #: As in `store`, but a key that holds another value keeps it.
    key: str | None = None
    metadata: Mapping[str, Any] | None = None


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
    valid_from: date | None = None
    valid_to: date | None = None
    created: datetime | None = None


@dataclass(frozen=True)
class Skipped:
    """A row that was left out."""

    line: int
    reason: str
    file: str = ""


@dataclass(frozen=True)
class Outcome:
    """What became of one imported record, which may have held several claims.

    `added` has a mark for each claim that was new, equal for equal claims, so that a dry run can count
    repeats. `id` is the memory that now stands for the record. `refusal` says why it was left out.
    """

    added: tuple[str, ...] = ()
    known: int = 0
    updated: int = 0
    expired: bool = False
    id: str | None = None
    refusal: str | None = None


@dataclass(frozen=True)
class Exported:
    """`counts` says how many records of each table the file holds."""

    path: Path
    format: ExportFormat
    counts: dict[str, int]
