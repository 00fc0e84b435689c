"""JSON, JSON with comments, and JSON5."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from compartment_integrations.hosts.formats import KeyPath, brackets
from compartment_integrations.hosts.formats.brackets import Brackets, Member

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
    return brackets.assign(text, _container(text, keys[:-1]), keys[-1], value, spread=True)


def delete(text: str, keys: KeyPath) -> str:
    container = _container(text, keys[:-1])
    return brackets.delete(text, container, _member(container, keys[-1]))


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
