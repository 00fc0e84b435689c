"""ChatGPT's data export."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from datetime import datetime

from compartment_integrations.importers.branches import Message, standing
from compartment_integrations.importers.fields import Fields, clean, items
from compartment_integrations.importers.json_rows import Row
from compartment_integrations.importers.records import ImportedConversation, ImportedTurn, LeftOut, Record

_SPOKEN = (None, "text", "multimodal_text")
_THINKING = ("thoughts", "reasoning_recap")
# The app draws a card, a link or a footnote for each of these. It holds a kind and its arguments.
_MARKER = re.compile("( ?)\ue200([^\ue200\ue201]*)\ue201")
_OTHER_MARKS = re.compile(
    r"[\ue200-\ue206]| ?【[\d:]+†[^【】]*】| ?:{1,2}contentReference\[oaicite:\d+\]\{index=\d+\}"
)


def matches(fields: Fields) -> bool:
    return fields.has("mapping") and (fields.has("current_node") or fields.has("title"))


def read(row: Row) -> Iterator[Record]:
    if row.wrapper:
        return
    fields = Fields(row.fields)
    mapping = fields.get("mapping")
    nodes = {key: Fields(node) for key, node in mapping.items()} if isinstance(mapping, dict) else {}
    messages = {}
    for key, node in nodes.items():
        message = node.nested("message")
        at = message.instant_if_readable("create_time")
        messages[key] = Message(node.label("parent"), at, list(_parts(clean(key), message, at)))
    chat = ImportedConversation(
        line=row.line,
        id=fields.label("conversation_id", "id") or "",
        title=fields.label("title"),
        agent="chatgpt",
        turns=(),
    )
    yield from standing(
        chat, messages, fields.label("current_node"), fields.instant_if_readable("create_time")
    )


def _parts(id: str, message: Fields, at: datetime | None) -> Iterator[ImportedTurn | LeftOut]:
    role, content, metadata = (
        message.nested("author").label("role"),
        message.nested("content"),
        message.nested("metadata"),
    )
    kind, parts = content.label("content_type"), items(content.raw("parts"))
    if role is None or parts == [""]:
        pass
    elif kind in _THINKING:
        yield LeftOut("thinking")
    elif kind == "user_editable_context":
        yield LeftOut("custom instructions")
    elif role == "system" or metadata.get("is_visually_hidden_from_conversation"):
        yield LeftOut("the host's own messages")
    elif role == "tool" or message.label("recipient") not in (None, "all") or kind not in _SPOKEN:
        yield LeftOut("tool calls and their results")
    else:
        # Of the parts that are objects, only the transcripts of speech have text.
        texts = [clean(part.get("text") if isinstance(part, dict) else part) for part in parts]
        yield LeftOut(
            "images and other media", sum(isinstance(part, dict) and "text" not in part for part in parts)
        )
        text = "\n\n".join(filter(None, texts))
        if role == "assistant":
            yield LeftOut("citations", sum(not _as_shown(marker) for marker in _MARKER.finditer(text)))
            text = _OTHER_MARKS.sub("", _MARKER.sub(_as_shown, text)).strip()
        if text:
            yield ImportedTurn(id, role, text, at)
    yield LeftOut("attached files", len(items(metadata.get("attachments"))))


def _as_shown(marker: re.Match[str]) -> str:
    """Return the words that a marker puts into the sentence. A citation or a gallery has none."""
    kind, _, rest = marker[2].partition("\ue202")
    words = rest.partition("\ue202")[0]
    if kind.endswith("entity"):
        try:
            words = clean(json.loads(words)[1])
        except (ValueError, LookupError, TypeError, RecursionError):
            words = words.strip("[]")
    elif kind not in ("url", "link_title", "video"):
        return ""
    return marker[1] + words
