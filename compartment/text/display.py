"""Stored text on its way to a terminal or a prompt."""

from __future__ import annotations

import re
from collections.abc import Container

from compartment.caller import DEFAULT_NAMESPACE
from compartment.records import Memory

#: Controls, line separators, and the marks that reorder what follows them on a screen.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
#: A memory up to this long is shown whole, since its last words may turn it around.
WHOLE_CHARS = 1200


def one_line(text: str, limit: int | None = None) -> str:
    """Return text in a form that can neither start a new line nor steer a terminal, cut to `limit`."""
    line = UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], " ".join(text.split()))
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"


def whole_or_part(text: str, passage: str | None, reader: str) -> str:
    """Return a text as one line. Of a long one it is a part, with a warning that names its `reader`."""
    line = one_line(text)
    if len(line) <= WHOLE_CHARS:
        return line
    part = one_line(passage or text)[: WHOLE_CHARS // 2]
    return (
        f"{'' if line.startswith(part) else '…'}{part}{'' if line.endswith(part) else '…'} {cut_note(reader)}"
    )


def cut_note(reader: str) -> str:
    return f"[CUT: the rest may change the meaning; read it with {reader}]"


def stale_note(reason: str | None, limit: int) -> str | None:
    """A long reason loses its start, since a path ends with the name of its file."""
    if not reason:
        return None
    line, room = one_line(reason), limit - len("STALE: ")
    return f"STALE: {line if len(line) <= room else '…' + line[1 - room :]}"


def origin_notes(project: str | None, namespace: str, own: Container[str]) -> list[str]:
    """Say where a record is from, unless that is the usual namespace and no project or one of `own`."""
    notes = [] if project is None or project in own else [f"from project {project}"]
    return notes if namespace == DEFAULT_NAMESPACE else [*notes, f"namespace {namespace}"]


def newer_note(memory: Memory, newer_text: str) -> str:
    """Return what ends the line of a memory that no longer holds, or may not: the newer one's words."""
    if not newer_text:
        return ""
    lead = f"MAY BE OUTDATED by [{memory.outdated_by[:8]}]" if memory.outdated_by else "NOW"
    return f" {lead}: {newer_text}"
