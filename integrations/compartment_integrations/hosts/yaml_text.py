"""YAML. The parser's offsets guide a splice, because dumping a document anew refolds and reindents it."""

from __future__ import annotations

import io
import textwrap
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from compartment_integrations.hosts.config_file import KeyPath
from compartment_integrations.hosts.json_text import Brackets, Member, assign_member, delete_member

# The parser is pure Python.
MAX_CHARS = 500_000


def parse(text: str) -> Any:
    if len(text) > MAX_CHARS:
        raise ValueError(f"it has over {MAX_CHARS:,} characters")
    try:
        data = YAML(typ="safe", pure=True).load(text)
    except YAMLError as error:
        # The error's own text quotes the line, which may hold an API key.
        mark = getattr(error, "problem_mark", None)
        raise ValueError("it is not valid YAML" + (f" at line {mark.line + 1}" if mark else "")) from error
    return {} if data is None else data


def render(data: Any) -> str:
    yaml, out = YAML(), io.StringIO()
    yaml.width = 1_000_000
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(data, out)
    return textwrap.dedent(out.getvalue())


def assign(text: str, keys: KeyPath, value: Any) -> str:
    node, key = _node(text, keys[:-1]), keys[-1]
    written = render([value] if isinstance(key, int) else {key: value})
    if node is None or isinstance(node, ScalarNode):
        return _ended(text) + written
    container = _members(text, node)
    if _is_flow(node) and not container.members and len(keys) > 1:
        return assign(text, keys[:-1], [value] if isinstance(key, int) else {key: value})
    if _is_flow(node):
        return assign_member(text, container, key, value, spread=False)
    last = container.members[-1]
    written = textwrap.indent(written, " " * (last.start - _line_start(text, last.start)))
    if member := container.find(key):
        return text[: member.start] + written.strip() + text[member.end :]
    end = _line_end(text, last.end)
    return _ended(text[:end]) + written + text[end:]


def delete(text: str, keys: KeyPath) -> str:
    node = _node(text, keys[:-1])
    container = _members(text, node)
    member = container.find(keys[-1])
    if member is None:
        raise ValueError(f"{keys[-1]!r} is merged in from elsewhere")
    if _is_flow(node):
        return delete_member(text, container, member)
    text = text[: _line_start(text, member.start)] + text[_line_end(text, member.end) :]
    if len(container.members) == 1 and len(keys) > 1:
        return assign(text, keys[:-1], {} if isinstance(node, MappingNode) else [])
    return text


def _node(text: str, keys: KeyPath) -> Any:
    node = YAML(typ="safe", pure=True).compose(text)
    for key in keys:
        children = {name.value: child for name, child in node.value} if isinstance(key, str) else node.value
        if isinstance(key, str) and key not in children:
            raise ValueError(f"{key!r} is merged in from elsewhere")
        node = children[key]
    return node


def _is_flow(node: Any) -> bool:
    return bool(node.flow_style)


def _members(text: str, node: Node) -> Brackets:
    members = []
    for index, item in enumerate(node.value):
        if isinstance(node, MappingNode):
            key, start, value = item[0].value, item[0].start_mark.index, item[1]
            end = _pair_end(text, *item)
        else:
            key, start, value, end = index, item.start_mark.index, item, _end(text, item)
            if not _is_flow(node):
                start = text.rfind("-", 0, start)
        members.append(Member(key, start, value.start_mark.index, end))
    return Brackets(node.start_mark.index, node.end_mark.index - 1, members)


def _end(text: str, node: Node) -> int:
    """Where the node's own text ends. A block's end mark lies past the comments that follow it."""
    if isinstance(node, ScalarNode) or _is_flow(node):
        return len(text[: node.end_mark.index].rstrip())
    last = node.value[-1]
    return _pair_end(text, *last) if isinstance(node, MappingNode) else _end(text, last)


def _pair_end(text: str, key: Node, value: Node) -> int:
    colon = text.find(":", key.end_mark.index) + 1
    is_empty = value.start_mark.index == value.end_mark.index
    # An alias has the marks of its anchor, which stands further up.
    is_alias = value.start_mark.index < key.end_mark.index
    if is_alias:
        alias = f"*{value.anchor}"
        return text.index(alias, colon) + len(alias)
    return colon if is_empty else _end(text, value)


def _line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def _line_end(text: str, offset: int) -> int:
    return text.find("\n", offset) + 1 or len(text)


def _ended(text: str) -> str:
    return text if text.endswith("\n") or not text else text + "\n"
