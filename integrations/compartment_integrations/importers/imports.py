"""Importing a file, an archive or a folder. It is read twice, so that what is too large is refused whole."""

from __future__ import annotations

import io
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path, PurePath
from typing import IO, TYPE_CHECKING, Protocol

from compartment import ImportedMemory, InvalidInput, Skipped, TooLarge, UnknownFormat
from compartment.core.operations import Progress
from compartment.files import file_errors
from compartment.paths import StrPath
from compartment.text.cleaning import clean_label
from compartment_integrations.importers import limits, own_export, transcripts
from compartment_integrations.importers.batches import ChatLoader, MemoryLoader
from compartment_integrations.importers.claude_projects import EXCLUDED, ClaudeProjects, slug_in
from compartment_integrations.importers.detection import read_source
from compartment_integrations.importers.fields import DateOrder
from compartment_integrations.importers.records import ImportReport, LeftOut, Notice, Reading, Record, Tally
from compartment_integrations.importers.sources import (
    Found,
    Source,
    Undecodable,
    Unread,
    path_sources,
    unpack,
)

if TYPE_CHECKING:
    from compartment import Vault

CHAT_FORMATS = ("ChatGPT export", "Claude export", *transcripts.FORMATS)

_CHAT_REMEDY = "Name a data export of ChatGPT or Claude, or a transcript of Claude Code, Codex or Copilot."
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


class _Loader(Protocol):
    @property
    def waiting(self) -> int: ...

    def take(self, record: Record, file: str) -> None: ...

    def finish(self) -> None: ...


def import_file(
    vault: Vault,
    file: StrPath | IO[bytes],
    *,
    namespace: str | None = None,
    project: str | None = None,
    encoding: str | None = None,
    dates: DateOrder | None = None,
    passphrase: str | Callable[[], str] | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> ImportReport:
    """Import the memories and relations of a file, an archive or a folder, in any format that is known.

    It can be stopped and run again: nothing is added twice. `namespace` and `project` take the place of the
    file's own. `passphrase`, or a function that asks for it, is used only for a Compartment export that
    changes settings or rules which the vault has.
    """
    namespace, project = clean_label(namespace, "namespace"), _label(vault, project, dry_run)
    incoming = _Incoming(
        ClaudeProjects(vault, dry_run=dry_run), file, partial(read_source, encoding=encoding, dates=dates)
    )
    found = incoming.survey(progress, chats=False)
    if (namespace or project) and own_export.NAME in found.formats.values():
        raise InvalidInput(
            "A Compartment export is restored as it was, not into another namespace or project.",
            "Leave that option out, or export as CSV and import that.",
        )
    tally = Tally(dry_run)
    return incoming.load(found, MemoryLoader(vault, tally, namespace, project, passphrase), tally, progress)


def import_conversations(
    vault: Vault,
    file: StrPath | IO[bytes],
    *,
    namespace: str | None = None,
    project: str | None = None,
    encoding: str | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> ImportReport:
    """Import a ChatGPT or Claude export, or a coding agent's transcripts, with secrets masked.

    It can be stopped and run again: no turn is added twice, and none that was forgotten.
    """
    namespace, project = clean_label(namespace, "namespace"), _label(vault, project, dry_run)
    incoming = _Incoming(
        ClaudeProjects(vault, dry_run=dry_run), file, partial(read_source, encoding=encoding)
    )
    found, tally = incoming.survey(progress, chats=True), Tally(dry_run)
    return incoming.load(found, ChatLoader(vault, tally, namespace, project), tally, progress)


def _label(vault: Vault, project: str | None, dry_run: bool) -> str | None:
    return vault.projects.resolve(project, dry_run=dry_run).label if project and project.strip() else None


class _Incoming:
    """What was named to import, which can be read more than once."""

    def __init__(
        self, projects: ClaudeProjects, file: StrPath | IO[bytes], read: Callable[[Source], Reading]
    ) -> None:
        self._projects = projects
        self._read = read
        self._origin: Path | bytes
        if isinstance(file, str | os.PathLike):
            self._origin, self._name = Path(os.path.expanduser(file)), os.fspath(file)
            if not self._name:
                raise InvalidInput("The path is empty.", "Name a file or a folder.")
        else:
            self._origin, self._name = file.read(limits.PIPED_BYTES + 1), "The input"
            if len(self._origin) > limits.PIPED_BYTES:
                raise TooLarge(
                    f"The input is larger than {limits.spell(limits.PIPED_BYTES)}.", "Name a file."
                )

    def survey(self, progress: Progress | None, *, chats: bool) -> Survey:
        with file_errors("read", self._name):
            return survey(self._name, self._sources(), self._read, chats, progress)

    def load(self, found: Survey, loader: _Loader, tally: Tally, progress: Progress | None) -> ImportReport:
        tally.skipped += found.skipped
        tally.notices += found.notices
        tally.unread += found.unread
        done, total = 0, sum(found.sizes[position] for position in found.formats)
        for record, file in self._records(found):
            if isinstance(record, Notice):
                tally.notices.append(f"{file}: {record.text}")
                continue
            if isinstance(record, LeftOut):
                tally.left_out[record.what] += record.count
                continue
            if isinstance(record, Skipped):
                tally.skipped.append(replace(record, file=file))
            else:
                loader.take(record, file)
            done += 1
            if progress and done < total:
                progress(done - loader.waiting, total)
        loader.finish()
        if progress:
            progress(total, total)
        if not total:
            tally.notices.append(f"{self._name} holds no records.")
        return tally.report(list(dict.fromkeys(found.formats.values())))

    def _records(self, found: Survey) -> Iterator[tuple[Record, str]]:
        with file_errors("read", self._name):
            for position, source in enumerate(self._sources()):
                if position in found.formats and isinstance(source, Source):
                    slug = slug_in(source.path)
                    for record in self._read(source).records:
                        yield self._in_project(record, slug) if slug else record, source.name

    def _in_project(self, record: Record, slug: str) -> Record:
        if isinstance(record, Skipped | Notice | LeftOut):
            return record
        if self._projects.is_excluded(slug):
            return Skipped(record.line, EXCLUDED)
        return self._projects.place(record, slug) if isinstance(record, ImportedMemory) else record

    def _sources(self) -> Iterator[Found]:
        if isinstance(self._origin, bytes):
            return unpack(Source("input", PurePath("input"), io.BytesIO(self._origin)))
        return path_sources(self._origin)
