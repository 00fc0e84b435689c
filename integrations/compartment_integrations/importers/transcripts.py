"""A coding agent's transcript, whole or from where the last reading stopped."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Protocol

from compartment import Skipped
from compartment.text.cleaning import ENCODING
from compartment_integrations.importers import claude_code, codex, copilot, limits
from compartment_integrations.importers.fields import Fields
from compartment_integrations.importers.json_rows import Row
from compartment_integrations.importers.records import (
    EditedAway,
    ImportedConversation,
    ImportedTurn,
    LeftOut,
    Record,
    Said,
)

_TURNS_A_PART = 200
_HOSTS = (codex, copilot, claude_code)

FORMATS = tuple(host.Reader.format for host in _HOSTS)


class Reader(Protocol):
    """It takes every record from the first, since a later one can take back what an earlier one said."""

    format: str
    agent: str
    session: str | None
    folder: str | None

    def take(self, fields: Fields) -> Iterator[Said]: ...


@dataclass(frozen=True)
class TranscriptPart:
    """Turns that follow one another in a transcript. `offset` is the byte at which to read on."""

    turns: tuple[ImportedTurn, ...]
    edited_away: frozenset[str]
    offset: int


def reader_for(fields: Fields) -> Reader | None:
    """Return a reader for the transcript that holds this record, if it is one."""
    return next((host.Reader() for host in _HOSTS if host.matches(fields)), None)


def read(reader: Reader, rows: Iterable[Row | Skipped], session: str) -> Iterator[Record]:
    """Read a whole transcript. `session` is the conversation's id where the records name none."""
    said: list[ImportedTurn | EditedAway] = []
    line, id, folder = 0, session, None

    def part() -> ImportedConversation:
        turns, edited_away = _sorted_out(said)
        return ImportedConversation(
            line=line, id=id, agent=reader.agent, folder=folder, turns=turns, edited_away=edited_away
        )

    for row in rows:
        for item in [row] if isinstance(row, Skipped) else reader.take(Fields(row.fields)):
            if isinstance(item, Skipped | LeftOut):
                yield item
                continue
            if said and (id != (reader.session or session) or len(said) == _TURNS_A_PART):
                yield part()
                said.clear()
            if not said:
                line, id, folder = row.line, reader.session or session, reader.folder
            said.append(item)
    if said:
        yield part()


def read_from(stream: IO[bytes], offset: int = 0) -> Iterator[TranscriptPart]:
    """Read what was said after byte `offset` of a transcript that may still be growing.

    A last line that is not yet whole is left for the next reading, and damaged lines are passed over.
    A transcript shorter than `offset` was replaced, and is read from its start.
    """
    size = stream.seek(0, io.SEEK_END)
    known = offset if offset <= size else 0
    position = stream.seek(size if known == size else 0)
    reader: Reader | None = None
    said: list[ImportedTurn | EditedAway] = []
    while line := stream.readline(limits.RECORD_CHARS):
        try:
            fields = Fields(json.loads(line.decode(ENCODING, "replace")))
        except (ValueError, RecursionError):
            if not line.endswith(b"\n") and len(line) < limits.RECORD_CHARS:
                break
            fields = Fields({})
        reader = reader or reader_for(fields)
        taken = [item for item in reader.take(fields) if not isinstance(item, LeftOut)] if reader else []
        said += taken if position >= known else []
        position += len(line)
        if len(said) >= _TURNS_A_PART:
            yield TranscriptPart(*_sorted_out(said), position)
            said = []
    yield TranscriptPart(*_sorted_out(said), position)


def _sorted_out(said: list[ImportedTurn | EditedAway]) -> tuple[tuple[ImportedTurn, ...], frozenset[str]]:
    turns = tuple(item for item in said if isinstance(item, ImportedTurn))
    return turns, frozenset(id for item in said if isinstance(item, EditedAway) for id in item.ids)
