"""The first of an import's two readings, which stores nothing. So a file beyond a limit is refused whole."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import PurePath

from compartment.errors import InvalidInput, UnknownFormat
from compartment.operations import Progress
from compartment.transfer.records import Skipped

from .decoding import Undecodable
from .records import LeftOut, Notice, Reading
from .sources import Found, Source, Unread

CHAT_FORMATS = ("ChatGPT export", "Claude export", "Claude Code transcript", "Codex transcript")

_CHAT_REMEDY = "Name a data export of ChatGPT or Claude, or a transcript of Claude Code or Codex."
_ANY_FILE_MAY_BE = ("Markdown", "plain text", "table", "JSON rows")
_OPENCLAW_MEMORY = ("MEMORY.md", "USER.md", "DREAMS.md")


@dataclass
class Survey:
    """`formats` and `sizes` go by the position of each file that is to be imported."""

    formats: dict[int, str] = field(default_factory=dict)
    sizes: Counter[int] = field(default_factory=Counter)
    skipped: list[Skipped] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)


def survey(
    name: str,
    sources: Iterator[Found],
    read: Callable[[Source], Reading],
    chats: bool,
    progress: Progress | None,
) -> Survey:
    """Choose the files that hold conversations, if `chats`, or else memories, and count their records."""
    surveyor = _Surveyor(read, chats, progress)
    found, others, position = surveyor.found, surveyor.others, -1
    for position, source in enumerate(sources):
        if isinstance(source, Unread):
            found.unread.append(source.name)
        elif isinstance(source, Skipped):
            found.skipped.append(source)
        else:
            surveyor.look_at(source, position)
    if others and not chats:
        surveyor.leave_out_what_belongs_to_chats()
    if not found.formats and (others or found.skipped or chats or len(found.unread) == position + 1):
        raise _nothing_to_import(name, others, found, chats)
    if chats and others.difference(_ANY_FILE_MAY_BE):
        found.notices.append("It also holds memories, which `compartment import` takes.")
    return found


class _Surveyor:
    def __init__(self, read: Callable[[Source], Reading], chats: bool, progress: Progress | None) -> None:
        self.found = Survey()
        #: The formats that are for the other command.
        self.others: set[str] = set()
        self._read = read
        self._chats = chats
        self._progress = progress
        self._seen = count(1)
        self._chosen: dict[int, Source] = {}
        self._unknown: list[Skipped] = []
        self._openmemory: set[PurePath] = set()
        self._others_are_zipped = True

    def look_at(self, source: Source, position: int) -> None:
        try:
            self._choose(source, position)
        except Undecodable as refusal:
            if not source.member:
                raise
            # One encoding for all the files of a folder would misread those that are UTF-8.
            reason = f"{refusal.message} Import it alone, and name its --encoding."
            self.found.skipped.append(Skipped(1, reason, source.name))
        except UnknownFormat as refusal:
            if not source.member and self._chats:
                raise UnknownFormat(
                    f"{source.name} holds no conversations in a known format.", _CHAT_REMEDY
                ) from refusal
            if not source.member:
                raise
            if self._chats and "conversations" not in source.path.name:
                self.found.unread.append(source.name)
            else:
                self._unknown.append(Skipped(1, refusal.message, source.name))
                self.found.skipped.append(self._unknown[-1])

    def leave_out_what_belongs_to_chats(self) -> None:
        """Beside conversations lie account details, attachments and tools' output, which are not memories."""
        found, unknown = self.found, set(self._unknown)
        found.notices.append("It also holds conversations, which `compartment conversations import` takes.")
        for position, source in self._chosen.items():
            if found.formats[position] in _ANY_FILE_MAY_BE and (source.zipped or not self._others_are_zipped):
                del found.formats[position]
                found.unread.append(source.name)
        found.unread += [skipped.file for skipped in self._unknown]
        found.skipped = [skipped for skipped in found.skipped if skipped not in unknown]

    def _choose(self, source: Source, position: int) -> None:
        path = source.path
        # The rest of OpenClaw's folder is instructions and settings.
        if (
            source.member
            and source.is_openclaws
            and not (path.name in _OPENCLAW_MEMORY or "memory" in path.parts)
        ):
            self.found.unread.append(source.name)
            return
        reading = self._read(source)
        if reading.format == "empty":
            return
        if (reading.format in CHAT_FORMATS) != self._chats:
            self.others.add(reading.format)
            self._others_are_zipped &= source.zipped
            self.found.unread.append(source.name)
            return
        if reading.format == "OpenMemory":
            # Its `memories.json` and `memories.jsonl.gz` hold the same.
            if (copy := PurePath(source.name).with_name(path.stem)) in self._openmemory:
                return
            self._openmemory.add(copy)
        for record in reading.records:
            self.found.sizes[position] += not isinstance(record, Notice | LeftOut)
            if self._progress:
                self._progress(next(self._seen), None)
        self.found.formats[position], self._chosen[position] = reading.format, source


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
