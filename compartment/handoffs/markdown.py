"""Reading handoffs from Markdown files: YAML front matter for the terms, and a task list for the work."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from compartment.errors import FileUnusable, InvalidInput, TooLarge, VaultError
from compartment.files import read_user_file
from compartment.handoffs.records import Task
from compartment.text.cleaning import decode_text
from compartment.text.front_matter import split_front_matter

MAX_FILES = 5000
MAX_FILE_BYTES = 1024 * 1024

_TASK = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+\[([ xX])\]\s+(\S.*)")
_FENCE = re.compile(r"\s*(```|~~~)")
_HEADING = re.compile(r"^#+ +(.+)$", re.MULTILINE)
_TERM = re.compile(r"(?<!\S)(?:@(?P<to>[\w.-]*\w)|due:(?P<due>\S+)|evidence:(?P<evidence>\S+))(?!\S)")
# Colour codes from a terminal, and the NULs of a padded export.
_PASTED = re.compile(r"\x1b\[[\d;]*m|\x00")
_DONE = {"done", "closed", "complete", "completed"}


def read_folder(folder: Path) -> tuple[list[Task], list[str]]:
    """Return the tasks of a folder's Markdown files, and the reason for each file that was skipped."""
    if not os.path.isdir(folder):
        raise FileUnusable(f"{folder} is not a folder.", "Name the folder that holds the handoff files.")
    tasks, skipped = [], []
    for count, file in enumerate(_markdown_files(folder), 1):
        if count > MAX_FILES:
            raise TooLarge(f"{folder} has more than {MAX_FILES:,} Markdown files.", "Name a smaller folder.")
        try:
            tasks += _tasks_in(file)
        except VaultError as error:
            skipped.append(f"{file}: {error}")
    return tasks, skipped


def _markdown_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder.resolve()):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        yield from (
            Path(parent, name) for name in sorted(names) if name.lower().endswith((".md", ".markdown"))
        )


def _tasks_in(file: Path) -> list[Task]:
    text = "\n".join(decode_text(read_user_file(file, MAX_FILE_BYTES), file.name).splitlines())
    text = _PASTED.sub("", text)
    front, body = split_front_matter(text + "\n", file.name)
    fields = {str(name).lower(): value for name, value in front.items()} if isinstance(front, Mapping) else {}
    heading = _HEADING.search(body)
    whole = Task(
        source=str(file),
        title=_text(fields.get("title")) or (heading[1].strip() if heading else file.stem),
        done=str(fields.get("status", "")).strip().lower() in _DONE,
        sender=_text(fields.get("from")),
        to=_text(fields.get("to")),
        due=_text(fields.get("due")),
        inputs=_texts(fields.get("inputs")),
        after=tuple(_sibling(file, name) for name in _texts(fields.get("after"))),
        evidence=_texts(fields.get("evidence")),
    )
    return list(_listed(body, whole)) or ([whole] if {"from", "to"} & fields.keys() else [])


def _listed(body: str, whole: Task) -> Iterator[Task]:
    fenced = False
    for line in body.splitlines():
        fenced ^= bool(_FENCE.match(line))
        if not fenced and (item := _TASK.fullmatch(line)):
            said = [(term.lastgroup, term[term.lastgroup or 0]) for term in _TERM.finditer(item[2])]
            yield replace(
                whole,
                title=" ".join(_TERM.sub("", item[2]).split()),
                done=item[1] != " " or whole.done,
                to=dict(said).get("to", whole.to),
                due=dict(said).get("due", whole.due),
                evidence=tuple(value for name, value in said if name == "evidence") or whole.evidence,
            )


def _sibling(file: Path, name: str) -> str:
    for candidate in (name, f"{name}.md"):
        if os.path.isfile(found := os.path.normpath(file.parent / candidate)):
            return found
    raise InvalidInput(
        f"`after` names {name!r}, and there is no such file.", "Name a handoff file beside it."
    )


def _text(value: Any) -> str | None:
    return None if value is None else str(value).strip() or None


def _texts(value: Any) -> tuple[str, ...]:
    items = value if isinstance(value, list) else str(value or "").split(",")
    return tuple(text for item in items if (text := _text(item)))
