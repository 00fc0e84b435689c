"""What a reader yields, and the report of what an import did or would do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeAlias

from compartment import ImportedMemory, ImportedRelation, Outcome, Skipped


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


@dataclass(frozen=True)
class ImportReport:
    """`added` counts by kind, such as "memories" and "relations".

    `known` were there already, or were replaced, forgotten or erased here. `expired` of the added memories
    went straight into the bin. `updated` records were there in an earlier state. `retired` fragments,
    which an earlier release cut from the same file, went into the history of the whole memories.

    What was not imported is in `skipped` if it is a whole row, in `unread` if it is a whole file, and
    otherwise counted in `left_out` under what it is, such as "images".
    """

    formats: list[str]
    added: dict[str, int]
    known: int
    updated: int
    expired: int
    skipped: list[Skipped]
    notices: list[str]
    dry_run: bool
    left_out: dict[str, int] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)
    retired: int = 0


@dataclass
class Tally:
    dry_run: bool
    added: Counter[str] = field(default_factory=Counter)
    known: int = 0
    updated: int = 0
    expired: int = 0
    retired: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    unread: list[str] = field(default_factory=list)
    _would_add: set[tuple[str, str]] = field(default_factory=set)

    def count(self, kind: str, outcome: Outcome, line: int, file: str) -> None:
        new = len(outcome.added)
        if self.dry_run:
            # Nothing is written, so the vault calls a repeat new each time.
            before = len(self._would_add)
            self._would_add.update((kind, mark) for mark in outcome.added)
            new = len(self._would_add) - before
        self.added[kind] += new
        self.known += outcome.known + len(outcome.added) - new
        self.updated += outcome.updated
        self.expired += new if outcome.expired else 0
        if outcome.refusal is not None:
            self.skipped.append(Skipped(line, outcome.refusal, file))

    def report(self, formats: list[str]) -> ImportReport:
        skipped = sorted(self.skipped, key=lambda row: (row.file, row.line))
        return ImportReport(
            formats,
            dict(+self.added),
            self.known,
            self.updated,
            self.expired,
            skipped,
            self.notices,
            self.dry_run,
            dict((+self.left_out).most_common()),
            sorted(self.unread),
            self.retired,
        )
