"""Tell a file's format by its shape. Names collide, so they only settle what the shape leaves open."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from itertools import chain

from compartment import Skipped, UnknownFormat
from compartment.transfer.formats import MARKDOWN_MARK
from compartment_integrations.importers import (
    chatgpt,
    claude_export,
    compartment4,
    hermes,
    limits,
    markdown,
    mcp_memory,
    mem0,
    openmemory,
    own_export,
    tables,
    transcripts,
)
from compartment_integrations.importers.fields import DateOrder, Fields
from compartment_integrations.importers.json_rows import Row, convert, json_rows, looks_like_json
from compartment_integrations.importers.records import LeftOut, Reading, Record
from compartment_integrations.importers.sources import Source, Text

_ROWS_TO_TELL_BY = 100
_JSON_FORMATS: tuple[tuple[str, Callable[[Fields], bool], Callable[[Row], Iterable[Record]]], ...] = (
    ("compartment 4.x export", compartment4.matches, compartment4.read),
    ("ChatGPT export", chatgpt.matches, chatgpt.read),
    ("Claude export", claude_export.matches_conversation, claude_export.read_conversation),
    ("Claude memory", claude_export.matches_memory, claude_export.read_memory),
    ("MCP memory server", mcp_memory.matches, mcp_memory.read),
    ("OpenMemory", openmemory.matches, openmemory.read),
)
_JSON_NAMES = (".json", ".jsonl", ".ndjson")
_TABLE_NAMES = (".csv", ".tsv", ".tab")
_MARKDOWN_NAMES = (".md", ".markdown")
_OTHER_NAMES = re.compile(r"\.(ya?ml|toml|ini|cfg|conf|env|xml|html?|log|sql|py|js|ts|sh|pem|key)")


def read_source(source: Source, *, encoding: str | None = None, dates: DateOrder | None = None) -> Reading:
    """Raise `UnknownFormat` unless the file is in a format that can be imported."""
    if source.path.suffix == ".vault":
        raise UnknownFormat(f"{source.name} is a vault.", "Join it to this one with `compartment merge`.")
    return _read(Text(source.stream, source.name, encoding), source, dates)


def _read(text: Text, source: Source, dates: DateOrder | None) -> Reading:
    suffix = source.path.suffix.lower()
    if not text.head.strip():
        return Reading("empty", iter(()))
    if suffix in _JSON_NAMES or (suffix not in _MARKDOWN_NAMES and looks_like_json(text.head)):
        return _read_json(text, source, dates)
    if _OTHER_NAMES.fullmatch(suffix):
        raise UnknownFormat(f"{source.name} is a {suffix} file, which is not a format for memories.")
    if re.match(r"\s*<(\?xml|!doctype|html)", text.head, re.IGNORECASE):
        raise UnknownFormat(f"{source.name} is XML or HTML.")
    if text.head.startswith(MARKDOWN_MARK):
        raise UnknownFormat(
            f"{source.name} is a Markdown export, which is for reading.",
            "To import, export as JSON Lines or CSV.",
        )
    if hermes.matches(text.head, source):
        return Reading("Hermes memory", hermes.read(text, source))
    if suffix not in _MARKDOWN_NAMES and (header := tables.find_header(text.head, suffix in _TABLE_NAMES)):
        above = sum(any(map(str.isalnum, line)) for line in text.head.split("\n")[: header.line - 1])
        rows = convert(tables.table_rows(text, header), tables.reader(dates))
        return Reading("table", chain([LeftOut("lines above the header", above)] if above else [], rows))
    if suffix in _TABLE_NAMES:
        raise UnknownFormat(
            f"{source.name} is a table with no column named `text`.",
            "Give that name to the column of memories.",
        )
    if suffix in _MARKDOWN_NAMES or markdown.looks_like_markdown(text.head):
        return markdown.read(text, source, dates)
    text.require_within(limits.NOTE_CHARS, "plain text")
    return Reading("plain text", markdown.read_plain(text, source))


def _read_json(text: Text, source: Source, dates: DateOrder | None) -> Reading:
    rows = json_rows(text)
    seen: list[Row | Skipped] = []
    for row in rows:
        seen.append(row)
        if isinstance(row, Row) and not row.wrapper:
            fields, everything = Fields(row.fields), chain(seen, rows)
            if own_export.matches(fields):
                return Reading(own_export.NAME, own_export.read(everything, source.name))
            for name, matches, read in _JSON_FORMATS:
                if matches(fields):
                    return Reading(name, convert(everything, read))
            if reader := transcripts.reader_for(fields):
                return Reading(reader.format, transcripts.read(reader, everything, source.path.stem))
            if mem0.matches(fields):
                return Reading("mem0", mem0.read(everything))
            if tables.matches(fields):
                return Reading("JSON rows", convert(everything, tables.reader(dates)))
        if len(seen) == _ROWS_TO_TELL_BY:
            break
    if all(isinstance(row, Row) and row.wrapper for row in seen):
        return Reading("empty", iter(()))
    raise UnknownFormat(_describe(source.name, seen))


def _describe(name: str, rows: list[Row | Skipped]) -> str:
    first = next((row for row in rows if isinstance(row, Row)), rows[0])
    if isinstance(first, Skipped):
        return f"{name} holds no JSON records. Line {first.line}: {first.reason}"
    keys = ", ".join(repr(key[:30]) for key in list(first.fields)[:8]) or "none"
    return f"{name} is JSON in an unknown format. Its keys are {keys}."
