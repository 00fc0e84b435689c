"""Copying the memory files of Claude Code, Hermes and OpenClaw into a vault. The files are only read."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from compartment import FileUnusable, ImportedMemory, ImportedRelation, InvalidInput, Skipped, connect
from compartment.files import file_errors, read_user_file
from compartment.paths import StrPath
from compartment.text.importance import is_small_talk
from compartment.text.secrets import without_secrets_or_recalls
from compartment_integrations.hooks import folders
from compartment_integrations.importers import claude_code, hermes, markdown
from compartment_integrations.importers.claude_projects import ClaudeProjects, in_project
from compartment_integrations.importers.records import Record
from compartment_integrations.importers.sources import Source, Text

if TYPE_CHECKING:
    from compartment import Vault
    from compartment_integrations.hooks.call import Call

MAX_FILE_BYTES = 1024 * 1024

_PATTERNS = {
    "claude": ("projects/*/memory/**/*.md",),
    "hermes": tuple(f"memories/{name}" for name in folders.HERMES_FILES),
    "openclaw": ("MEMORY.md", "USER.md", "memory/*.md"),
}


@dataclass(frozen=True)
class HostImport:
    """Counts of files and of their claims. `problems` says why each file that was passed over was.

    `skipped` are the parts of the other files that became no memory.
    """

    files: int
    stored: int
    known: int
    superseded: int
    refused: int
    problems: list[str]
    skipped: list[Skipped]


def memory_files(host: str, folder: StrPath) -> list[Path]:
    """`folder` is Claude Code's folder of settings, Hermes's home or OpenClaw's workspace."""
    if host not in _PATTERNS:
        raise InvalidInput(f"No memory files are known of {host!r}.", f"Choose from: {', '.join(_PATTERNS)}.")
    files = {file for pattern in _PATTERNS[host] for file in Path(folder).absolute().glob(pattern)}
    if host == "claude" and (moved := folders.moved_memory_folder(os.fspath(folder))):
        files.update(Path(moved).rglob("*.md"))
    return sorted(filter(Path.is_file, files))


def import_host(vault: Vault, host: str, folder: StrPath, *, dry_run: bool = False) -> HostImport:
    """Bring the vault up to date with all of a host's memory files. A second run changes nothing."""
    projects = ClaudeProjects(vault, dry_run=dry_run)
    has_exclusions = bool(vault.settings["capture_excluded_projects"])
    results, problems, skipped = [], [], list[Skipped]()
    for file in memory_files(host, folder):
        slug = folders.slug_of(os.fspath(folder), str(file)) if host == "claude" else None
        try:
            if host == "claude" and slug is None and has_exclusions:
                problems.append(f"{file} is shared by all projects, and so may hold what is excluded.")
            elif not (slug and projects.is_excluded(slug)):
                records = list(_read(host, file))
                memories = _memories(vault, host, file, records, slug and projects.label(slug))
                results.append(vault.briefing.mirror(os.path.realpath(file), memories, dry_run=dry_run))
                skipped += _skipped(file, records)
        except (FileUnusable, InvalidInput) as refusal:
            problems.append(refusal.message)
    return HostImport(
        files=len(results),
        stored=sum(result.stored for result in results),
        known=sum(result.known for result in results),
        superseded=sum(result.superseded for result in results),
        refused=sum(result.refused for result in results),
        problems=problems,
        skipped=skipped,
    )


def capture_file(call: Call) -> None:
    """Follow the memory file that the agent has just written."""
    vault = connect(call.vault, agent=call.host)
    if not vault.settings["capture_memory_files"]:
        return
    file = Path(call.text("tool_input", "file_path"))
    slug = folders.slug_of(folders.claude_folder(), str(file))
    if slug and (is_excluded(vault, call) or ClaudeProjects(vault, dry_run=True).is_excluded(slug)):
        return
    # Hermes has one memory for all that it does, wherever it was started.
    project = vault.projects.resolve(call.project).label if call.host == "claude" else None
    memories = _memories(vault, call.host, file, _read(call.host, file), project)
    if is_excluded(vault, call):
        # All projects share this file, so the next write in another would bring this one along.
        vault.briefing._withhold(os.path.realpath(file), memories)
    else:
        vault.briefing.mirror(os.path.realpath(file), memories)


def _memories(
    vault: Vault, host: str, file: Path, records: Iterable[Record], project: str | None
) -> list[ImportedMemory]:
    memories = [
        replace(
            memory,
            text=text,
            source=str(file),
            agent=claude_code.AGENT if host == "claude" else host,
        )
        for memory in records
        if isinstance(memory, ImportedMemory) and (text := keepable(memory.text))
    ]
    return in_project(vault, memories, project) if project else memories


def _skipped(file: Path, records: Iterable[Record]) -> Iterator[Skipped]:
    for record in records:
        if isinstance(record, Skipped):
            yield replace(record, file=str(file))
        elif isinstance(record, ImportedRelation):
            link = f"{record.predicate} {record.object}"
            yield Skipped(
                record.line, f"It is a relation, which `compartment import` takes: {link}", str(file)
            )
        elif isinstance(record, ImportedMemory) and not keepable(record.text):
            yield Skipped(record.line, f"It is small talk: {record.text}", str(file))


def _read(host: str, file: Path) -> Iterator[Record]:
    content = Text(io.BytesIO(read_user_file(file, MAX_FILE_BYTES)), str(file), None).whole_note()
    with file_errors("read", file):
        modified = min(datetime.fromtimestamp(file.stat().st_mtime, UTC), datetime.now(UTC))
    # Before it is cut into claims, since a private key or a recall spans many lines.
    stream = io.BytesIO(without_secrets_or_recalls(content).encode("utf-8", "replace"))
    text, source = Text(stream, str(file), None), Source(str(file), file, stream, modified)
    return hermes.read(text, source) if host == "hermes" else markdown.read(text, source).records


def is_excluded(vault: Vault, call: Call) -> bool:
    """Say whether the agent was started in an excluded project, or has since gone into one."""
    return any(map(vault.projects.is_excluded, {call.folder, call.text("cwd") or call.folder}))


def keepable(text: str) -> str:
    """Return text without secrets and our own recalls, or "" if no more than "ok thanks" is left."""
    text = without_secrets_or_recalls(text.replace("\0", "")).strip()
    return "" if is_small_talk(text) else text.encode("utf-8", "replace").decode()
