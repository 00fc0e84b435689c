"""What a reader yields."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeAlias

from compartment.transfer.records import ImportedMemory, ImportedRelation, Skipped


@dataclass(frozen=True)
class ImportedTurn:
    id: str | None
    speaker: str
    text: str
    at: datetime | None


@dataclass(frozen=True, kw_only=True)
class ImportedConversation:
    """Turns of one conversation, in order. A long one may come in several parts with the same `id`.

    `edited_away` has the ids of turns that the user took back, which the vault may hold from before.
    """

    id: str
    turns: tuple[ImportedTurn, ...]
    agent: str
    line: int = 0
    title: str | None = None
    folder: str | None = None
    edited_away: frozenset[str] = frozenset()
    #: No later part follows, so its turns stand even if an earlier export had them edited away.
    whole: bool = False


@dataclass(frozen=True)
class Notice:
    """Something about the whole file that its owner should know."""

    text: str


@dataclass(frozen=True)
class LeftOut:
    """Parts of a record that are not imported. The report counts them by `what`, such as "images"."""

    what: str
    count: int = 1


@dataclass(frozen=True)
class EditedAway:
    """The ids of earlier turns of a transcript, which the user has now taken back."""

    ids: frozenset[str]


Said: TypeAlias = ImportedTurn | EditedAway | LeftOut


@dataclass(frozen=True)
class ExportedRow:
    """A record of Compartment's own export, which the vault reads for itself."""

    line: int
    fields: dict[str, Any]


Record: TypeAlias = (
    ExportedRow | ImportedMemory | ImportedRelation | ImportedConversation | Skipped | Notice | LeftOut
)


@dataclass(frozen=True)
class Reading:
    """A file whose format is known. `records` reads it as it is iterated."""

    format: str
    records: Iterator[Record]
