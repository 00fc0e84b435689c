"""The /remember skill, in a host's folder of skills."""

from __future__ import annotations

import contextlib
from importlib import resources
from pathlib import Path

from compartment_integrations.hosts.steps import Step, add_file, remove_file

PART = "/remember skill"
_MARK = b"installed-by: compartment"


def add(skills: Path, *, dry_run: bool) -> Step:
    path = _path(skills)
    # In Claude Code a skill would hide a command of the same name.
    command = skills.parent / "commands" / "remember.md"
    if not _is_ours(path) and (taken := next((file for file in (path, command) if file.exists()), None)):
        return Step(PART, "skipped", taken, "You have a /remember of your own.")
    return add_file(PART, path, (resources.files(__package__) / "SKILL.md").read_bytes(), dry_run=dry_run)


def remove(skills: Path, *, dry_run: bool) -> list[Step]:
    return remove_file(PART, _path(skills), dry_run=dry_run) if _is_ours(_path(skills)) else []


def _path(skills: Path) -> Path:
    return skills / "remember" / "SKILL.md"


def _is_ours(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return _MARK in path.read_bytes()
    return False
