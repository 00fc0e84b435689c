"""Which project a folder of Claude Code's `projects` belongs to. Its name is a slug of the project's path."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import compress
from pathlib import PurePath
from typing import TYPE_CHECKING

from compartment.repositories import label_of, name_in

if TYPE_CHECKING:
    from compartment import ImportedMemory, Vault

EXCLUDED = "Its project is excluded from capture."

_TYPES_OF_A_PROJECT = frozenset({"project", "reference"})


class ClaudeProjects:
    def __init__(self, vault: Vault, *, dry_run: bool) -> None:
        self._vault = vault
        self._dry_run = dry_run
        self._entries: list[str] = vault.settings["capture_excluded_projects"]
        self._folders = cache(self._find_folders)
        self.is_excluded = cache(self._is_excluded)
        self.label = cache(self._label)

    def place(self, memory: ImportedMemory, slug: str) -> ImportedMemory:
        return in_project(self._vault, [memory], self.label(slug))[0]

    def _is_excluded(self, slug: str) -> bool:
        """Of a folder that is gone only the slug is left, so any entry that could mean it holds."""
        if not self._entries:
            return False
        folders = self._folders(slug)
        if any(map(self._vault.projects.is_excluded, folders)):
            return True
        if any(map(os.path.isdir, folders)):
            return False
        paths = [os.path.expanduser(entry) for entry in self._entries]
        forms = [os.path.realpath(path) if os.path.isabs(path) else name_in(path) for path in paths]
        return any(f"-{_slug(form).strip('-')}-".lower() in f"-{slug}-".lower() for form in (*paths, *forms))

    def _label(self, slug: str) -> str:
        """A project that cannot be found gets a label of its own, lest its memories reach all others."""
        if len(folders := self._folders(slug)) == 1:
            return self._vault.projects.resolve(folders[0], dry_run=self._dry_run).label
        return label_of(slug.rpartition("-")[2], slug)

    def _find_folders(self, slug: str) -> list[str]:
        """`a-b` and `a/b` have one slug, so the disk decides, or else what the vault remembers."""
        drive = re.match(r"([A-Za-z])--", slug) if os.name == "nt" else None
        existing = _descend(f"{drive[1]}:\\", slug[2:]) if drive else _descend(os.sep, slug)
        return existing or [
            folder
            for project in self._vault.projects.list()
            for folder in project.folders
            if _slug(folder) == slug
        ]


def in_project(vault: Vault, memories: Sequence[ImportedMemory], project: str) -> list[ImportedMemory]:
    """Give `project` to all but facts about the user. Where a file's type says which they are, that holds."""
    undecided = [it.text for it in memories if {"user", *_TYPES_OF_A_PROJECT}.isdisjoint(it.tags)]
    personal = set(compress(undecided, vault.projects.are_personal(undecided))) if undecided else set()
    return [
        it if "user" in it.tags or it.text in personal else replace(it, project=it.project or project)
        for it in memories
    ]


def slug_in(path: PurePath) -> str | None:
    """Return SLUG for a transcript or a memory file in `projects/SLUG`, or in a copy of `SLUG`."""
    for name, below in zip(path.parts[-2::-1], path.parts[::-1], strict=False):
        if re.fullmatch(r"(?:[A-Za-z]-)?-[A-Za-z0-9-]*", name) and (
            below == "memory" or path.suffix == ".jsonl"
        ):
            return name
    return None


def _slug(path: str) -> str:
    return re.sub("[^A-Za-z0-9]", "-", path)


def _descend(folder: str, rest: str) -> list[str]:
    if not rest:
        return [folder] if os.path.isdir(folder) else []
    try:
        names = os.listdir(folder)
    except OSError:
        return []
    slugs = ((name, f"-{_slug(name)}") for name in names)
    return [
        found
        for name, slug in slugs
        if f"{rest}-".startswith(f"{slug}-")
        for found in _descend(os.path.join(folder, name), rest[len(slug) :])
    ]
