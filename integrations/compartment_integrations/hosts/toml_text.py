"""TOML."""

from __future__ import annotations

import tomllib
from difflib import SequenceMatcher
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from compartment_integrations.hosts.config_file import KeyPath


def parse(text: str) -> Any:
    return tomllib.loads(text)


def render(data: dict[str, Any]) -> str:
    return tomlkit.dumps(data)


def assign(text: str, keys: KeyPath, value: Any) -> str:
    document = _assigned(text, keys, value)
    # Amid dotted keys, a header would take in the keys that follow it.
    if isinstance(value, dict) and parse(document.as_string()) != document.unwrap():
        inline = tomlkit.inline_table()
        inline.update(value)
        document = _assigned(text, keys, inline)
    return _keep_comments(text, document.as_string())


def delete(text: str, keys: KeyPath) -> str:
    document, container = _open(text, keys[:-1])
    del container[keys[-1]]
    text = _keep_comments(text, document.as_string())
    # A table without a header of its own goes with its last member.
    if len(keys) == 2 and keys[0] not in parse(text):
        return assign(text, keys[:1], {})
    return text


def _assigned(text: str, keys: KeyPath, value: Any) -> tomlkit.TOMLDocument:
    try:
        document, container = _open(text, keys[:-1])
        container[keys[-1]] = value
    except TOMLKitError as error:
        raise ValueError(str(error)) from error
    return document


def _open(text: str, keys: KeyPath) -> tuple[tomlkit.TOMLDocument, Any]:
    document = tomlkit.parse(text)
    container: Any = document
    for key in keys:
        container = container[key]
    return document, container


def _keep_comments(before: str, after: str) -> str:
    """tomlkit counts the comments above a header to the table before it, and drops them with that table."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    lines: list[str] = []
    for action, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        lines += new[new_start:new_end]
        if action != "equal":
            lines += [line for line in old[old_start:old_end] if line.lstrip()[:1] == "#" and line not in new]
    return "".join(lines)
