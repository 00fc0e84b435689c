"""JSON, JSON with comments and JSON5, and the brackets that YAML shares with them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from compartment_integrations.hosts.config_file import KeyPath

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


def assign_member(text: str, container: Brackets, key: str | int, value: Any, *, spread: bool) -> str:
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


def delete_member(text: str, container: Brackets, member: Member) -> str:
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


# The JSON5 parser is slow. Files this large are written by programs, as plain JSON.
MAX_JSON5_CHARS = 500_000

_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?\*/)|"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|[\[\]{},:]|[^\s\[\]{},:/]+""",
    re.DOTALL,
)


def parse(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if _is_blank(text):
            return {}
        if len(text) > MAX_JSON5_CHARS:
            raise ValueError(f"{error}, and only {MAX_JSON5_CHARS:,} characters are read as JSON5") from error
    import json5

    try:
        return json5.loads(text)
    except ValueError as error:
        raise ValueError(str(error).replace("<string>:", "line ")) from error


def render(data: dict[str, Any]) -> str:
    return json.dumps(data, ensure_ascii=False, indent=2) + "\n"


def assign(text: str, keys: KeyPath, value: Any) -> str:
    if _is_blank(text):
        text = f"{text.rstrip()}\n{{}}\n".lstrip()
    return assign_member(text, _container(text, keys[:-1]), keys[-1], value, spread=True)


def delete(text: str, keys: KeyPath) -> str:
    container = _container(text, keys[:-1])
    return delete_member(text, container, _member(container, keys[-1]))


def _is_blank(text: str) -> bool:
    return not _TOKEN.sub(lambda token: "" if token["comment"] else token[0], text).strip()


def _tokens(text: str, start: int) -> Iterator[re.Match[str]]:
    return (token for token in _TOKEN.finditer(text, start) if not token["comment"])


def _container(text: str, keys: KeyPath) -> Brackets:
    container = _scan(text, 0)
    for key in keys:
        container = _scan(text, _member(container, key).value_start)
    return container


def _member(container: Brackets, key: str | int) -> Member:
    if member := container.find(key):
        return member
    raise ValueError(f"{key!r} cannot be located")


def _scan(text: str, start: int) -> Brackets:
    """Locate the members of the container at `start`. The text has been parsed, so it is well formed."""
    tokens = _tokens(text, start)
    opening = next(tokens)
    members: list[Member] = []
    while (first := next(tokens))[0] not in "]}":
        if first[0] == ",":
            continue
        key: str | int = len(members)
        value = first
        if opening[0] == "{":
            key = parse(first[0]) if first[0][0] in "\"'" else first[0]
            _colon, value = next(tokens), next(tokens)
        members.append(Member(key, first.start(), value.start(), _skip_value(value, tokens)))
    return Brackets(opening.start(), first.start(), members)


def _skip_value(token: re.Match[str], tokens: Iterator[re.Match[str]]) -> int:
    depth = 0
    while depth := depth + (token[0] in "[{") - (token[0] in "]}"):
        token = next(tokens)
    return token.end()
