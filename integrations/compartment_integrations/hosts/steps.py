"""What connecting or disconnecting a host did, step by step."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from compartment import VaultError
from compartment_integrations.hosts.backups import TrackedFile
from compartment_integrations.hosts.config_file import ConfigFile

Status = Literal["written", "removed", "imported", "unchanged", "skipped", "failed"]
Ask = Callable[[str], bool]


@dataclass(frozen=True)
class Step:
    part: str
    status: Status
    path: Path | None = None
    detail: str = ""
    backup: Path | None = None
    snippet: str = ""  # What to paste after a failure; what would be written in a dry run.


@dataclass(frozen=True)
class Outcome:
    host: str
    title: str
    steps: tuple[Step, ...]

    @property
    def ok(self) -> bool:
        return all(step.status != "failed" for step in self.steps)

    @property
    def changed(self) -> bool:
        return any(step.status in ("written", "removed") for step in self.steps)


def add_to_config(
    part: str, path: Path, edit: Callable[[ConfigFile], bool], snippet: str, *, dry_run: bool
) -> Step:
    """`edit` makes the changes, and returns whether the file held nothing of ours before."""
    try:
        config = ConfigFile(path)
        first = edit(config)
        if not config.changed:
            return Step(part, "unchanged", path)
        if dry_run:
            return Step(part, "written", path, snippet=snippet)
        return Step(part, "written", path, backup=config.save(first=first))
    except VaultError as error:
        return Step(part, "failed", path, str(error), snippet=snippet)


def remove_from_config(
    part: str, path: Path, edit: Callable[[ConfigFile], None], *, dry_run: bool, shared: bool = False
) -> list[Step]:
    """A `shared` file may hold another part of ours, for whose removal its original is kept in mind."""
    try:
        config = ConfigFile(path)
        edit(config)
        if not config.changed:
            return []
        if shared and not (dry_run or config.is_as_it_was):
            return [Step(part, "removed", path, backup=config.save(first=False))]
        return [Step(part, "removed", path, backup=None if dry_run else config.release())]
    except VaultError as error:
        return [Step(part, "failed", path, str(error))]


def add_file(part: str, path: Path, content: bytes, *, dry_run: bool) -> Step:
    try:
        file = TrackedFile(path)
        if file.content == content:
            return Step(part, "unchanged", path)
        return Step(
            part, "written", path, backup=None if dry_run else file.write(content, first=not file.content)
        )
    except VaultError as error:
        return Step(part, "failed", path, str(error))


def remove_file(part: str, path: Path, *, dry_run: bool, restore: bool = False) -> list[Step]:
    """With `restore`, the file that ours replaced comes back."""
    try:
        file = TrackedFile(path)
        if file.content is None:
            return []
        return [
            Step(
                part,
                "removed",
                path,
                backup=None if dry_run else file.release(file.original if restore else None),
            )
        ]
    except VaultError as error:
        return [Step(part, "failed", path, str(error))]
