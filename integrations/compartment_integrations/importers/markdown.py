"""Notes in Markdown or plain text: basic-memory's, agents' memory files, and anyone's own."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import PurePath

from compartment import ImportedMemory, ImportedRelation, InvalidInput, Skipped
from compartment.text.cues import caveat
from compartment.text.dates import local_day
from compartment.text.front_matter import split_front_matter
from compartment.text.outline import Block, introduce, read_outline
from compartment.text.pieces import Piece, read_pieces
from compartment.text.secrets import without_private, without_secrets_or_recalls
from compartment_integrations.importers.fields import DateOrder, Fields, clean, plain_key, tidy
from compartment_integrations.importers.records import LeftOut, Notice, Reading, Record
from compartment_integrations.importers.sources import Source, Text

_CLAUDE_CODE_TYPES = ("user", "feedback", "project", "reference")
_INSTRUCTION_FILES = ("claude", "claude.local", "agents", "gemini", "readme", "contributing")
_MAX_TITLE_CHARS = 300
_WORDS_OF_A_STATEMENT = 4
_KEYS_READ = ("title", "tags", "type", "created", "date", "modified", "description", "summary", "metadata")
_BOOKKEEPING = re.compile(r"permalink|slug|layout|css\w*|(?:uu|u|\w*session)?id|publish|updated\w*|nodetype")

_BADGES = re.compile(r"(?:\[!\[[^\]]*\]\([^)]*\)\]\([^)]*\)[; ]*)+")
_BOILERPLATE = re.compile(r"Page \d+ of \d+|This file provides guidance to [^.]*(?:\.ai[^.]*)? repository\.")
_ONLY_A_LINK = re.compile(
    r"(?:See(?: also)?:? )?(!?\[[^\]]*\]\([^)]*\)|!?\[\[[^\]]*\]\]|<?https?://\S+)\.?$|\[[^\]]+\]: \S+$"
    r"|@[\w./~-]+\.md$"
)
_NAVIGATION = re.compile(r"[<«←◀]+(?:[ |·•]*\[\[[^\[\]]+\]\])+ *[>»→▶]+")
_INDEX_ENTRY = re.compile(r"\[[^\]]*\]\([^)]*\.md\)\s*[—–:-]")
_FACT = re.compile(r"\[([^\[\]]{1,40})\]\s+(.+)")
_RELATION = re.compile(r"([^\W\d][\w-]*(?: [a-z]+){0,3}):? \[\[([^\[\]|#]+)[^\[\]]*\]\]( \([^()]*\))?")
_CODE = r"(?P<code>(?<!`)(?P<ticks>`++)(?s:.{1,20000}?)(?<!`)(?P=ticks)(?!`))"
_MARKUP = re.compile(
    rf"{_CODE}|<!--(?P<comment>(?:(?!<!--).)*?)-->"
    r"|%%\s(?P<aside>[^%]+)\s%%|(?P<gap><br ?/?>)|(?P<anchor> \^(?=[a-z]*\d)[a-z\d]{4,8}$)"
    r"|(?<!\S)==(?=[^\s=])(?P<marked>[^=]+)(?<=\S)==(?![\w=])|(?<![\w~])~~(?=\S)(?P<struck>[^~]+)~~"
    r"|!?(?<![\w\]])\[\[(?P<target>(?=[^\[\]|]*[^\W\d])\w(?:[^\[\]|,]|, [A-Z])*)"
    r"(?:\\?\|(?P<alias>[^\[\]]+))?\]\]"
    r"|(?<![\w*/])\*\*(?=[^\s/])(?P<bold>[^*]+)(?<=\S)\*\*(?![\w*])"
)
_TAG = re.compile(r"#(?![0-9a-fA-F]{3}(?:[0-9a-fA-F]{3}(?:[0-9a-fA-F]{2})?)?$)[^\W\d][\w/-]*")
_BEFORE_A_VALUE = re.compile(
    r"is|are|was|be|in|into|to|at|on|of|for|from|via|the|and|or|use|join|channel|.*[:=]"
)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_FILE_NAME = re.compile(r"^[\w.-]+\.md(?: [—–-] |$)")
_SAYS_NOTHING = re.compile(
    r"(long.term )?memor(y|ies)( index)?|notes?|observations|facts?|relations|\W*", re.IGNORECASE
)
_NAMES_NOTHING = re.compile(r"(claims|index|input|untitled|export)?[\W\d]{0,4}", re.IGNORECASE)


def looks_like_markdown(head: str) -> bool:
    return (
        re.search(r"\A\s*---[ \t]*\n[\w-]+:|^#{1,6} \S|^[ \t]*[-*] (\[\w+\] |\w+ \[\[)", head, re.M)
        is not None
    )


def read(text: Text, source: Source, dates: DateOrder | None = None) -> Reading:
    matter, body = split_front_matter(text.whole_note(), source.name)
    fields = Fields(matter, dates)
    format_name, shared = _origin(fields, source)

    def records() -> Iterator[Record]:
        note = shared
        try:
            if day := fields.day("created", "date", "modified") or fields.nested("metadata").day("modified"):
                note = replace(shared, discovered=day)
        except InvalidInput as refusal:
            yield Notice(f"Its date was left out. {refusal}")
        outline = read_outline(_prepared(body, note))
        title = _spelled(fields.raw("title") or fields.raw("name")) or _title_of(source.path, outline)
        if (status := caveat(f"status: {fields.label('status')}")) and len(status) <= _MAX_TITLE_CHARS:
            note = replace(note, subject=f"({status})")
        properties, unused = _properties(matter, title)
        yield from (LeftOut(f"{key} in front matter") for key in unused)
        about = _prepared(fields.label("description") or fields.label("summary") or "", note)
        front = [Piece("passage", (), _prepared(properties, note), 1)] if properties else []
        yield from _records([*_described(read_pieces(outline), about), *front], note, title, source.path.stem)

    return Reading(format_name, records())


def read_plain(text: Text, source: Source) -> Iterator[Record]:
    """A file of nothing but one claim a line has no subject. Any other is about what its name says."""
    note, content = ImportedMemory(text=""), "\n".join(line for _, line in text.lines())
    outline = read_outline(_prepared(content, note), plain=True)
    pieces = read_pieces(outline)
    is_named = any(piece.context for piece in pieces) or _is_a_title(source.path.stem)
    has_caption = bool(outline) and outline[0].kind == "heading" and outline[0].line == 1
    title = _title_of(source.path, outline) if is_named and not has_caption else ""
    yield from _records(pieces, note, title, source.path.stem)


def read_body(body: str, shared: ImportedMemory, title: str) -> Iterator[Record]:
    """`shared` is what all the memories have in common, and `title` the subject of the relations."""
    return _records(read_pieces(read_outline(_prepared(body, shared))), shared, "", title)


def _prepared(text: str, shared: ImportedMemory) -> str:
    # Before it is cut into claims, since a private key or a recall spans many lines.
    text = without_secrets_or_recalls(text) if shared.agent else without_private(text, keep_lines=True)
    # Tidying alone would also take away the blank lines at the start, by which lines are counted.
    return tidy(f".{text}")[1:]


def _origin(fields: Fields, source: Source) -> tuple[str, ImportedMemory]:
    """Name the format, and return what all of the note's memories have in common."""
    path = source.path
    memory_type = fields.nested("metadata").label("type") or fields.label("type")
    shared = ImportedMemory(
        text="", source=path.name, tags=fields.tags("tags"), discovered=_day_in(path.stem)
    )
    if memory_type and memory_type != "note":
        shared = replace(shared, tags=(*shared.tags, memory_type))
    typed = memory_type in _CLAUDE_CODE_TYPES and fields.has("name")
    if typed or (path.parent.name == "memory" and path.parent.parent.parent.name == "projects"):
        return "Claude Code memory", replace(
            shared,
            source="Claude Code memory",
            agent="claude-code",
            discovered=local_day(source.modified) if source.modified else None,
        )
    if source.is_openclaws:
        return "OpenClaw memory", replace(shared, source="OpenClaw memory", agent="openclaw")
    return "Markdown", shared


def _title_of(path: PurePath, outline: Sequence[Block]) -> str:
    """Return what the file's name adds to its headings."""
    stem, folder = path.stem, path.parent.name
    tops = [block for block in outline if block.kind == "heading" and block.level == 1]
    heading = _label(tops[0].text) if len(tops) == 1 and tops[0] is outline[0] else ""
    if stem.casefold() in _INSTRUCTION_FILES:
        is_needed = folder and not folder.startswith(".") and not _words(folder) <= _words(heading)
        return f"{folder}/{path.name}" if is_needed else ""
    if stem == "USER":
        return "The user"
    if heading and (_words(stem) & _words(heading) or not (_is_a_title(stem) or _day_in(stem))):
        return heading
    return "" if _NAMES_NOTHING.fullmatch(stem) else _label(stem.replace("_", " "))


def _is_a_title(stem: str) -> bool:
    """`Ilse Brandt` was written to be read, unlike `export-2` or `TODO`."""
    return stem[:1].isupper() and not stem.isupper()


def _properties(matter: object, title: str) -> tuple[str, list[str]]:
    """Return what the front matter says, and the names of the keys that only tools care about."""
    said, unused = [], []
    for key, value in matter.items() if isinstance(matter, Mapping) else ():
        name, text = plain_key(str(key)), _spelled(value)
        if _BOOKKEEPING.fullmatch(name):
            unused.append(clean(key))
        elif text and name not in _KEYS_READ and text != title and not caveat(f"{name}: {text}"):
            said.append(f"{clean(key)}: {text}")
    return "; ".join(said), unused


def _spelled(value: object) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{clean(key)} {_spelled(inner)}" for key, inner in value.items())
    return ", ".join(map(_spelled, value)) if isinstance(value, list) else " ".join(tidy(value).split())


def _described(pieces: list[Piece], description: str) -> list[Piece]:
    """A description is seldom a claim by itself, so it introduces the first one."""
    first = next((it for it in pieces if it.kind in ("paragraph", "passage")), None)
    if not description or any(description in piece.text for piece in pieces):
        return pieces
    if first is None or first is not pieces[0]:
        return [Piece("passage", (), description, 1), *pieces]
    return [replace(first, kind="passage", text=introduce([description], first.text)), *pieces[1:]]


def _records(pieces: Sequence[Piece], shared: ImportedMemory, title: str, name: str) -> Iterator[Record]:
    """`name` is the subject of relations where there is no title."""
    title = _prepared(title, shared)
    if len(title) > _MAX_TITLE_CHARS:
        pieces, title = [Piece("passage", (), title, 1), *pieces], ""
    subject = " ".join(filter(None, [_label(title), shared.subject]))
    for piece in pieces:
        days = (_day_in(text) for text in reversed(piece.context))
        note = replace(
            shared,
            line=piece.line,
            whole=True,
            subject=subject or None,
            discovered=next(filter(None, days), shared.discovered),
        )
        context = [label for text in piece.context if (label := _label(text)) and label != _label(title)]
        if subject and context and context[0].startswith(f"{subject} ("):
            note = replace(note, subject=context.pop(0))
        text, comments = _plain(piece.text)
        comments += (comment for label in piece.context for comment in _plain(label)[1])
        yield from (_left_out(piece.line, "It is a comment", comment) for comment in comments if comment)
        if reason := _why_not(piece, text):
            if piece.kind != "heading" or _label(text) not in ("", _label(title)):
                yield _left_out(piece.line, reason, introduce(context, text))
            continue
        relation = _RELATION.fullmatch(piece.text) if piece.kind == "item" else None
        # Under another heading, or with a remark, it may be one that has ended or never held.
        if (
            relation
            and _is_predicate(relation[1])
            and not (context or relation[3])
            and note.subject == (_label(title) or None)
        ):
            yield ImportedRelation(
                line=piece.line, subject=title or name, predicate=relation[1], object=relation[2].strip()
            )
        else:
            yield _memory(note, context, text, piece.kind == "item")


def _why_not(piece: Piece, text: str) -> str | None:
    if piece.kind == "comment":
        return "It is a comment"
    if piece.kind == "heading" and len(text.split()) < _WORDS_OF_A_STATEMENT:
        return "It is a heading with nothing under it"
    if _BOILERPLATE.fullmatch(text) or _BADGES.fullmatch(text) or _NAVIGATION.fullmatch(piece.text):
        return "It is about the file, not a fact"
    if not any(map(str.isalnum, text)):
        return "It has no words"
    if piece.kind == "paragraph" and not piece.context and all(map(_TAG.fullmatch, text.split())):
        return "It is only tags"
    if piece.kind != "passage" and (_ONLY_A_LINK.match(piece.text) or _INDEX_ENTRY.match(piece.text)):
        return "It is a link, not a fact"
    return None


def _left_out(line: int, reason: str, text: str) -> Skipped:
    return Skipped(line, f"{reason}: {text}" if text else f"{reason}.")


def _memory(note: ImportedMemory, context: list[str], text: str, is_item: bool) -> ImportedMemory:
    tags = _tags(text)
    if is_item and (fact := _FACT.fullmatch(text)):
        category, text = fact[1].strip(), fact[2]
        context = [*context, _label(category)]
        if day := _day_in(category):
            note = replace(note, discovered=day)
        else:
            tags.append(category)
    return replace(note, text=introduce(context, text), tags=(*note.tags, *tags))


def _day_in(text: str) -> date | None:
    match = _DAY.match(text)
    try:
        return date.fromisoformat(match[0]) if match else None
    except ValueError:
        return None


def _is_predicate(words: str) -> bool:
    """`works at [[Acme]]` is a relation; `Dana works at [[Acme]]` is a sentence."""
    return " " not in words or words[0].islower()


def _label(heading: str) -> str:
    text = _FILE_NAME.sub("", _plain(heading)[0])
    return "" if _SAYS_NOTHING.fullmatch(text.rstrip(":")) else text


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))


def _plain(text: str) -> tuple[str, list[str]]:
    """Return text without the marks of emphasis and of wiki links, and its comments. Code stays as it is."""
    comments = []

    def plain(found: re.Match[str]) -> str:
        if found["comment"] is not None or found["aside"]:
            comments.append((found["aside"] or found["comment"]).strip())
            return ""
        if found["gap"] or found["anchor"]:
            return " "
        if found["struck"]:
            return f"(struck out: {_MARKUP.sub(plain, found['struck'])})"
        if found["target"]:
            target, alias = found["target"].rstrip("\\"), found["alias"]
            if not alias or _words(alias) <= _words(target):
                return target
            return f"{alias} ({target})"
        return found["code"] or _MARKUP.sub(plain, found["bold"] or found["marked"])

    return _MARKUP.sub(plain, text).strip(), comments


def _tags(text: str) -> list[str]:
    """Return the tags that end a line. They stay in its text, since any of them may be a value too."""
    words = re.sub(r" \([^()]*\)$", "", text).split(" ")
    tags: list[str] = []
    while len(words) > 1 and _TAG.fullmatch(words[-1]):
        tags.insert(0, words.pop()[1:])
    return tags[1:] if _BEFORE_A_VALUE.fullmatch(words[-1]) else tags
