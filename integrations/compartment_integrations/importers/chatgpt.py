"""ChatGPT's data export."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from compartment.errors import InvalidInput

from .fields import Fields, clean, items
from .json_rows import Row
from .records import ImportedConversation, ImportedTurn, Record

_SPOKEN = (None, "text", "multimodal_text")


def matches(fields: Fields) -> bool:
    return fields.has("mapping") and (fields.has("current_node") or fields.has("title"))


def read(row: Row) -> Iterator[Record]:
    if row.wrapper:
        return
    fields = Fields(row.fields)
    mapping = fields.get("mapping")
    nodes = {key: Fields(node) for key, node in mapping.items()} if isinstance(mapping, dict) else {}
    branch = _branch(nodes, fields.label("current_node"))
    at, turns = fields.instant_if_readable("create_time"), []
    for key in branch:
        message = nodes[key].nested("message")
        at = message.instant_if_readable("create_time") or at
        role = message.nested("author").label("role")
        if role in ("user", "assistant") and _is_shown(message) and (text := _text(message)):
            turns.append(ImportedTurn(clean(key), role, text, at))
    if not turns:
        raise InvalidInput("The conversation has no messages with text.", "")
    yield ImportedConversation(
        line=row.line,
        id=fields.label("conversation_id", "id") or turns[0].id or "",
        title=fields.label("title"),
        agent="chatgpt",
        turns=tuple(turns),
    )


def _branch(nodes: dict[str, Fields], current: str | None) -> list[str]:
    """Return the keys from the root to the message last seen, which leaves out abandoned branches."""
    if current not in nodes:
        parents = {node.label("parent") for node in nodes.values()}
        leaves = [key for key in reversed(nodes) if key not in parents]
        current = max(leaves, key=lambda key: _written(nodes[key]), default=None)
    walked: dict[str, None] = {}
    while current is not None and current in nodes and current not in walked:
        walked[current] = None
        current = nodes[current].label("parent")
    return list(reversed(walked))


def _written(node: Fields) -> float:
    at = node.nested("message").instant_if_readable("create_time")
    return at.timestamp() if at else 0


def _is_shown(message: Fields) -> bool:
    return (
        not message.nested("metadata").get("is_visually_hidden_from_conversation")
        and message.label("recipient") in (None, "all")
        and message.nested("content").label("content_type") in _SPOKEN
    )


def _text(message: Fields) -> str:
    parts = map(_part, items(message.nested("content").raw("parts")))
    return "\n\n".join(filter(None, parts))


def _part(part: Any) -> str:
    """Of the parts that are objects, only the transcripts of speech have text."""
    return clean(part.get("text") if isinstance(part, dict) else part)
