"""The first of an import's two readings, which stores nothing. So a file beyond a limit is refused whole."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count

from compartment.errors import InvalidInput, UnknownFormat
from compartment.operations import Progress
from compartment.transfer.records import Skipped

from .decoding import Undecodable
from .records import Notice, Reading
from .sources import Source

CHAT_FORMATS = ("ChatGPT export", "Claude export", "Claude Code transcript")

_CHAT_REMEDY = "Name a data export of ChatGPT or Claude, or a transcript of Claude Code."
_ANY_FILE_MAY_BE = ("Markdown", "plain text", "table", "JSON rows")
_OPENCLAW_MEMORY = ("MEMORY.md", "USER.md", "DREAMS.md")


@dataclass
class Survey:
    """`formats` and `sizes` go by the position of each file that is to be imported."""

    formats: dict[int, str] = field(default_factory=dict)
    sizes: Counter[int] = field(default_factory=Counter)
    skipped: list[Skipped] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def survey(
    name: str,
    sources: Iterator[Source],
    read: Callable[[Source], Reading],
    chats: bool,
    progress: Progress | None,
) -> Survey:
    """Choose the files that hold conversations, if `chats`, or else memories, and count their records."""
    found, others = Survey(), set[str]()
    twice_over, position, seen = set[object](), -1, count(1)
    for position, source in enumerate(sources):
        try:
            if (reading := _reading(source, read, found, chats)) is None:
                continue
            if (reading.format in CHAT_FORMATS) != chats:
                others.add(reading.format)
            elif reading.format != "OpenMemory" or _copy_of(source) not in twice_over:
                twice_over.add(_copy_of(source) if reading.format == "OpenMemory" else None)
                found.sizes[position] = _count(reading, seen, progress)
                found.formats[position] = reading.format
        except Undecodable as refusal:
            # One encoding for all the files of a folder would misread those that are UTF-8.
            if not source.member:
                raise
            reason = f"{refusal.message} Import it alone, and name its --encoding."
            found.skipped.append(Skipped(1, reason, source.name))
    if chats:
        found.skipped = [skipped for skipped in found.skipped if "conversations" in skipped.file]
    elif others:
        _leave_out_what_belongs_to_chats(found)
    if not found.formats and (others or found.skipped or chats or position < 0):
        raise _nothing_to_import(name, others, found, chats)
    if chats and others.difference(_ANY_FILE_MAY_BE):
        found.notices.append("It also holds memories, which `compartment import` takes.")
    return found


def _count(reading: Reading, seen: Iterator[int], progress: Progress | None) -> int:
    size = 0
    for record in reading.records:
        size += not isinstance(record, Notice)
        if progress:
            progress(next(seen), None)
    return size


def _reading(source: Source, read: Callable[[Source], Reading], found: Survey, chats: bool) -> Reading | None:
    path = source.path
    # The rest of OpenClaw's folder is instructions and settings.
    if (
        source.member
        and ".openclaw" in path.parts
        and path.name not in _OPENCLAW_MEMORY
        and "memory" not in path.parts
    ):
        return None
    try:
        reading = read(source)
    except UnknownFormat as refusal:
        if not source.member:
            if chats:
                raise UnknownFormat(
                    f"{source.name} holds no conversations in a known format.", _CHAT_REMEDY
                ) from refusal
            raise
        found.skipped.append(Skipped(1, refusal.message, source.name))
        return None
    return None if reading.format == "empty" else reading


def _copy_of(source: Source) -> object:
    """OpenMemory's `memories.json` and `memories.jsonl.gz` hold the same."""
    return source.path.with_suffix("")


def _leave_out_what_belongs_to_chats(found: Survey) -> None:
    """Beside conversations lie account details, attachments and tools' output, which are not memories."""
    kept = {position: name for position, name in found.formats.items() if name not in _ANY_FILE_MAY_BE}
    found.notices.append("It also holds conversations, which `compartment conversations import` takes.")
    if left_out := len(found.formats) - len(kept):
        found.notices.append(f"Other files beside them were left out: {left_out:,}. To import one, name it.")
    found.formats, found.skipped = kept, []


def _nothing_to_import(name: str, others: set[str], found: Survey, chats: bool) -> InvalidInput:
    if others and not chats:
        return InvalidInput(
            f"{name} holds conversations ({', '.join(sorted(others))}), not memories.",
            "Use `compartment conversations import`.",
        )
    if others:
        return InvalidInput(f"{name} holds no conversations.", "For memories, use `compartment import`.")
    detail = f" {found.skipped[0].reason}" if found.skipped else ""
    return UnknownFormat(f"{name} holds nothing in a known format.{detail}")
