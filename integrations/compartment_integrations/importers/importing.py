"""Importing a file, an archive or a folder."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath
from typing import IO, TYPE_CHECKING, Protocol

from compartment.errors import InvalidInput, TooLarge
from compartment.files import file_errors
from compartment.operations import Progress
from compartment.paths import StrPath
from compartment.text.cleaning import clean_label
from compartment.transfer.records import ImportedMemory, Skipped

from . import limits, own_export
from .chat_loading import ChatLoader
from .claude_projects import EXCLUDED, ClaudeProjects, slug_in
from .detection import read_source
from .loading import MemoryLoader
from .records import LeftOut, Notice, Reading, Record
from .report import ImportReport, Tally
from .sources import Found, Source, path_sources, unpack
from .survey import Survey, survey
from .written_dates import DateOrder

if TYPE_CHECKING:
    from compartment import Vault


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
    """Import a ChatGPT or Claude export, or transcripts of Claude Code or Codex, with secrets masked.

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
