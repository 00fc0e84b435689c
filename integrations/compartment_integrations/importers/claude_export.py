"""Claude's data export: its conversations, and the memory that it keeps of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from compartment.errors import InvalidInput
from compartment.transfer.records import ImportedMemory

from .fields import Fields, clean, items
from .json_rows import Row
from .markdown import read_body
from .records import ImportedConversation, ImportedTurn, Notice, Record

_SPEAKERS = {"human": "user", "user": "user", "assistant": "assistant"}


def matches_conversation(fields: Fields) -> bool:
    return fields.has("chat_messages")


def matches_memory(fields: Fields) -> bool:
    return fields.has("conversations_memory") or fields.has("project_memories")


def block_text(content: object) -> str:
    """Return what was said in a message, without thinking, tool calls and their results."""
    blocks = (block if isinstance(block, dict) else {"text": block} for block in items(content))
    texts = (clean(block.get("text")) for block in blocks if block.get("type") in ("text", None))
    return "\n\n".join(filter(None, texts))


def read_conversation(row: Row) -> Iterator[Record]:
    if row.wrapper:
        return
    fields = Fields(row.fields)
    at, turns = fields.instant_if_readable("created_at"), []
    for message in map(Fields, items(fields.get("chat_messages"))):
        at = message.instant_if_readable("created_at") or at
        speaker = _SPEAKERS.get(message.label("sender") or "")
        # `text` also holds the thinking and placeholders for tool calls, so it is only the fallback.
        text = block_text(message.raw("content")) or clean(message.raw("text"))
        if speaker and text:
            turns.append(ImportedTurn(message.label("uuid"), speaker, text, at))
    if not turns:
        raise InvalidInput("The conversation has no messages with text.", "")
    yield ImportedConversation(
        line=row.line,
        id=fields.label("uuid") or turns[0].id or "",
        title=fields.label("name"),
        agent="claude",
        turns=tuple(turns),
    )


def read_memory(row: Row) -> Iterator[Record]:
    fields = Fields(row.fields)
    projects = fields.get("project_memories")
    passages = list(projects.values()) if isinstance(projects, dict) else items(projects)
    shared = ImportedMemory(text="", source="Claude memory", agent="claude")
    for passage in [fields.get("conversations_memory"), *passages]:
        text = clean(
            Fields(passage).get("memory", "content", "text") if isinstance(passage, dict) else passage
        )
        for record in read_body(text, shared, "user"):
            yield record if isinstance(record, Notice) else replace(record, line=row.line)
