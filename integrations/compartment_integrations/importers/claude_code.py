"""Claude Code's transcripts, whole or from where the last reading stopped."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import IO

from compartment.transfer.records import Skipped

from . import limits
from .claude_export import block_text
from .fields import Fields
from .json_rows import Row
from .records import ImportedConversation, ImportedTurn, Record

AGENT = "claude-code"

_TURNS_A_PART = 200
_NOT_SAID = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
_BOOKKEEPING = ("summary", "file-history-snapshot", "queue-operation")
# The host writes these into the user's messages: its reminders, what hooks add, and commands' output.
_HOST_TEXT = re.compile(
    r"<(system-reminder|(?:user-prompt-submit|session-start)-hook|local-command-\w+|command-(?:name|message)|bash-std(?:out|err)"
    r"|task-notification|ide_\w+)>(?:(?!<\1>).)*?</\1>"
    r"|</?command-args>|\[Request interrupted by user[\w ]*\]",
    re.DOTALL,
)


@dataclass(frozen=True)
class TranscriptPart:
    """Turns that follow one another in a transcript. `offset` is the byte at which to read on."""

    turns: tuple[ImportedTurn, ...]
    offset: int


def matches(fields: Fields) -> bool:
    return fields.has("type", "sessionId") or (
        fields.label("type") in _BOOKKEEPING and (fields.has("leafUuid") or fields.has("messageId"))
    )


def read(rows: Iterable[Row | Skipped], session: str) -> Iterator[Record]:
    """Read a whole transcript. `session` is the conversation's id where the records name none."""
    part: ImportedConversation | None = None
    for row in rows:
        if isinstance(row, Skipped):
            yield row
            continue
        fields = Fields(row.fields)
        if (turn := _turn(fields)) is None:
            continue
        conversation = fields.label("sessionId") or session
        if part is not None and (part.id != conversation or len(part.turns) == _TURNS_A_PART):
            yield part
            part = None
        part = part or ImportedConversation(
            line=row.line, id=conversation, agent=AGENT, folder=fields.label("cwd"), turns=()
        )
        part = replace(part, turns=(*part.turns, turn))
    if part is not None:
        yield part


def read_from(stream: IO[bytes], offset: int = 0) -> Iterator[TranscriptPart]:
    """Read the turns after byte `offset` of a transcript that may still be growing.

    A last line that is not yet whole is left for the next reading, and damaged lines are passed over.
    A transcript shorter than `offset` was replaced, and is read from its start.
    """
    if offset > stream.seek(0, io.SEEK_END):
        offset = 0
    stream.seek(offset)
    turns: list[ImportedTurn] = []
    while line := stream.readline(limits.RECORD_CHARS):
        try:
            turn = _turn(Fields(json.loads(line.decode("utf-8-sig", "replace"))))
        except (ValueError, RecursionError):
            if not line.endswith(b"\n") and len(line) < limits.RECORD_CHARS:
                break
            turn = None
        offset += len(line)
        if turn is not None:
            turns.append(turn)
        if len(turns) == _TURNS_A_PART:
            yield TranscriptPart(tuple(turns), offset)
            turns = []
    yield TranscriptPart(tuple(turns), offset)


def _turn(fields: Fields) -> ImportedTurn | None:
    speaker, message = fields.label("type"), fields.nested("message")
    if speaker not in ("user", "assistant") or any(map(fields.get, _NOT_SAID)):
        return None
    text = block_text(message.raw("content"))
    if speaker == "user":
        text = _HOST_TEXT.sub("", text).strip()
    if not text or message.label("model") == "<synthetic>":
        return None
    return ImportedTurn(fields.label("uuid"), speaker, text, fields.instant_if_readable("timestamp"))
