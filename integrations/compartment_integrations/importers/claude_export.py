"""Claude's data export: its conversations, and the memory that it keeps of them."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import PurePosixPath

from compartment import ImportedMemory, InvalidInput, Skipped
from compartment.text.dates import local_day
from compartment.text.secrets import without_secrets_or_recalls
from compartment_integrations.importers import markdown
from compartment_integrations.importers.branches import Message, standing
from compartment_integrations.importers.fields import Fields, clean, items
from compartment_integrations.importers.json_rows import Row
from compartment_integrations.importers.records import (
    ImportedConversation,
    ImportedTurn,
    LeftOut,
    Notice,
    Record,
)
from compartment_integrations.importers.sources import Source, Text

_SPEAKERS = {"human": "user", "user": "user", "assistant": "assistant"}
_ROOT = "00000000-0000-4000-8000-000000000000"
_PASTE = re.compile(r"(paste(d_text)?[-_ ]?\d*\.txt)?", re.IGNORECASE)


def matches_conversation(fields: Fields) -> bool:
    return fields.has("chat_messages")


def matches_memory(fields: Fields) -> bool:
    return any(map(fields.has, ("conversations_memory", "project_memories", "memory_files")))


def block_text(content: object) -> str:
    """Return what was said in a message, without thinking, tool calls and their results."""
    return "\n\n".join(filter(None, map(_text_of, items(content))))


def unspoken_blocks(content: object) -> Iterator[LeftOut]:
    for block in items(content):
        kind = Fields(block).label("type") or "text"
        if "thinking" in kind:
            yield LeftOut("thinking")
        elif "tool" in kind:
            yield LeftOut("tool calls and their results")
        elif kind in ("image", "document") and not _text_of(block):
            yield LeftOut("images and other media")
        elif kind != "text" and not _text_of(block):
            yield LeftOut("the host's own messages")


def _text_of(block: object) -> str:
    if not isinstance(block, dict):
        return clean(block)
    if block.get("type") == "document":
        source = Fields(block.get("source"))
        return clean(source.raw("data")) if source.label("type") == "text" else ""
    return clean(block.get("text")) if block.get("type") in ("text", "voice_note", None) else ""


def read_conversation(row: Row) -> Iterator[Record]:
    if row.wrapper:
        return
    fields = Fields(row.fields)
    messages: dict[str, Message] = {}
    listed = [Fields(message) for message in items(fields.get("chat_messages"))]
    uuids, previous = {message.label("uuid") for message in listed} - {None}, None
    for number, message in enumerate(listed):
        key, parent = message.label("uuid"), message.label("parent_message_uuid")
        key = key if key and key not in messages else f"#{number}"
        # Older exports have no links, and a missing link must not cut off all that came before it.
        if parent not in uuids and not (parent == _ROOT and message.label("sender") != "assistant"):
            parent = previous
        at = message.instant_if_readable("created_at")
        messages[key], previous = Message(parent, at, list(_parts(message, at))), key
    chat = ImportedConversation(
        line=row.line, id=fields.label("uuid") or "", title=fields.label("name"), agent="claude", turns=()
    )
    current = fields.label("current_leaf_message_uuid")
    yield from standing(chat, messages, current, fields.instant_if_readable("created_at"))


def _parts(message: Fields, at: datetime | None) -> Iterator[ImportedTurn | LeftOut]:
    uuid, speaker = message.label("uuid"), _SPEAKERS.get(message.label("sender") or "")
    if speaker is None:
        yield LeftOut("the host's own messages")
        return
    named = set()
    for number, attachment in enumerate(map(Fields, items(message.get("attachments"))), 1):
        name, id = attachment.label("file_name") or "", uuid and f"{uuid}-{number}"
        if not (text := clean(attachment.raw("extracted_content"))):
            yield LeftOut("attached files")
        # The app turns a long paste into an attachment. A file that was uploaded is not the user's words.
        elif _PASTE.fullmatch(name):
            yield ImportedTurn(id, speaker, text, at)
        else:
            yield ImportedTurn(id, "attachment", f"{name}\n\n{text}", at)
        named.add(name)
    names = (Fields(file).label("file_name") or "" for file in items(message.get("files")))
    yield LeftOut("attached files", sum(name not in named for name in names))
    yield from unspoken_blocks(message.raw("content"))
    # `text` also holds the thinking and placeholders for tool calls, so it is only the fallback.
    if text := block_text(message.raw("content")) or clean(message.raw("text")):
        yield ImportedTurn(uuid, speaker, text, at)


def read_memory(row: Row) -> Iterator[Record]:
    fields = Fields(row.fields)
    projects = fields.get("project_memories")
    by_id = projects.items() if isinstance(projects, dict) else enumerate(items(projects), 1)
    # The export has only a project's id here. Without it, "Current state: done" would speak of any.
    passages = [(f"Claude project {clean(str(id))[:8]}", passage) for id, passage in by_id]
    shared = ImportedMemory(text="", source="Claude memory", agent="claude")
    for subject, passage in [(None, fields.get("conversations_memory")), *passages]:
        text = clean(
            Fields(passage).get("memory", "content", "text") if isinstance(passage, dict) else passage
        )
        records = markdown.read_body(text, replace(shared, subject=subject), "user")
        yield from (_on_line(record, row.line) for record in records)
    for file in map(Fields, items(fields.get("memory_files"))):
        path = file.label("path") or "memory.md"
        try:
            yield from [_on_line(record, row.line) for record in _memory_file(file, path, shared)]
        except InvalidInput as refusal:
            yield Skipped(row.line, f"{path[:100]}: {refusal}".strip())
    yield from fields.left_out("account_uuid")


def _memory_file(file: Fields, path: str, shared: ImportedMemory) -> Iterator[Record]:
    """Each is a Markdown note, whose name may be all that says whom it is about."""
    stream = io.BytesIO(without_secrets_or_recalls(file.text("content")).encode())
    updated = file.instant_if_readable("updated_at")
    for record in markdown.read(Text(stream, path), Source(path, PurePosixPath(path), stream)).records:
        if isinstance(record, ImportedMemory):
            day = record.discovered or (local_day(updated) if updated else None)
            record = replace(record, source=shared.source, agent=shared.agent, discovered=day)
        yield record


def _on_line(record: Record, line: int) -> Record:
    return record if isinstance(record, Notice | LeftOut) else replace(record, line=line)
