"""Splice members into and out of `{…}` and `[…]`, as JSON and YAML's flow style write them."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

_COMMA = re.compile(r"(?:\s|//[^\n]*|#[^\n]*|/\*.*?\*/)*+,", re.DOTALL)
_INDENT = re.compile(r"[ \t]*")
_FIRST_INDENT = re.compile(r"^[ \t]+(?=[^\s*])", re.MULTILINE)


@dataclass(frozen=True)
class Member:
    key: str | int
    start: int
    value_start: int
    end: int


@dataclass(frozen=True)
class Brackets:
    """The offsets of the two brackets, and of what stands between them."""

    opening: int
    closing: int
    members: Sequence[Member]

    def find(self, key: str | int) -> Member | None:
        # Of two equal keys the last one counts.
        return next((member for member in reversed(self.members) if member.key == key), None)


def assign(text: str, container: Brackets, key: str | int, value: Any, *, spread: bool) -> str:
    """Replace or append one member. With `spread`, a container that was empty gets a line per member."""
    if container.members:
        spread = "\n" in text[container.opening : container.members[0].start]
    step = match.group() if (match := _FIRST_INDENT.search(text)) else "  "
    member = container.find(key)
    if neighbour := member or (container.members[-1] if container.members else None):
        indent = _indent_at(text, neighbour.start)
    else:
        indent = _indent_at(text, container.opening) + step
    written = json.dumps(value, ensure_ascii=False, indent=step if spread else None)
    written = written.replace("\n", "\n" + indent)
    if member:
        return text[: member.value_start] + written + text[member.end :]
    if isinstance(key, str):
        written = f"{json.dumps(key, ensure_ascii=False)}: {written}"
    return _append(text, container, written, indent, spread=spread)


def _append(text: str, container: Brackets, written: str, indent: str, *, spread: bool) -> str:
    head = text[: container.closing].rstrip()
    gap, tail = text[len(head) : container.closing], text[container.closing :]
    # A line break before the closing bracket may be what ends a comment.
    lead = "\n" + indent if spread or "\n" in gap else " " * bool(container.members)
    if not container.members:
        if spread and "\n" not in gap:
            gap = "\n" + _indent_at(text, container.opening)
    elif _COMMA.match(text, last := container.members[-1].end):
        written += ","
    else:
        head = head[:last] + "," + head[last:]
    return head + lead + written + gap + tail


def delete(text: str, container: Brackets, member: Member) -> str:
    head, tail = text[: member.start], text[member.end :]
    position = container.members.index(member)
    if comma := _COMMA.match(tail):
        tail = tail[: comma.end() - 1] + tail[comma.end() :]
    elif position and (comma := _COMMA.match(head, container.members[position - 1].end)):
        head = head[: comma.end() - 1] + head[comma.end() :]
    if len(head.rstrip()) == container.opening + 1 and tail.lstrip()[0] in "]}":
        return head.rstrip() + tail.lstrip()
    if tail.lstrip(" \t").startswith(("\n", "\r")):
        return head.rstrip() + tail
    return head.rstrip(" ") + tail if tail[0] in "]}" else head + tail.lstrip(" ")


def _indent_at(text: str, offset: int) -> str:
    match = _INDENT.match(text, text.rfind("\n", 0, offset) + 1)
    return match.group() if match else ""
