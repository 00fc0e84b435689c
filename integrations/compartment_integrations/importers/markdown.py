"""Markdown notes: basic-memory's, Claude Code's and OpenClaw's memory files, and anyone's own."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from compartment.errors import InvalidInput
from compartment.text.dates import local_day
from compartment.text.front_matter import split_front_matter
from compartment.text.outline import HEADING, ITEM, Block, read_outline
from compartment.text.secrets import without_secrets_or_recalls
from compartment.transfer.records import ImportedMemory, ImportedRelation, Skipped

from .decoding import Text
from .fields import Fields, tidy
from .records import Notice, Reading, Record
from .sources import Source
from .written_dates import DateOrder

_CLAUDE_CODE_TYPES = ("user", "feedback", "project", "reference")
_CHECK_BOX = re.compile(r"\[[ xX/-]?\](\s|$)")
_ONLY_A_LINK = re.compile(r"(!?\[[^\]]*\]\([^)]*\)|!?\[\[[^\]]*\]\]|<?https?://\S+)\.?$|\[[^\]]+\]: \S+$")
_INDEX_ENTRY = re.compile(r"\[[^\]]*\]\([^)]*\.md\)\s*[—–:-]")
_FACT = re.compile(r"\[([^\[\]]{1,40})\]\s+(.+)")
_RELATION = re.compile(r"([^\W\d][\w-]*(?: [a-z]+){0,3}):? \[\[([^\[\]|#]+)[^\[\]]*\]\](?: \([^()]*\))?")
_WIKI_LINK = re.compile(r"\[\[(?:[^\[\]|]*\|)?([^\[\]\s][^\[\]]*)\]\]")
_BOLD = re.compile(r"(?<![\w*`/])\*\*(?=[^\s/])([^*]+)(?<=\S)\*\*(?![\w*])")
_TAG = re.compile(r"#[^\W\d][\w/-]*")
_COMMENT = re.compile(r"(?<!`)<!--(?:(?!<!--).)*?-->", re.DOTALL)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_SAYS_NOTHING = re.compile(
    r"(long.term )?memor(y|ies)|notes?|observations|facts|relations|[\W\d]*|.*\.md\b.*", re.I
)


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
        heading = re.search(r"^# +(\S.*)", body, re.MULTILINE)
        title = fields.label("title") or (tidy(heading[1]) if heading else source.path.stem)
        yield from read_body(body if body.strip() else fields.label("description") or "", note, title)

    return Reading(format_name, records())


def read_body(body: str, shared: ImportedMemory, title: str) -> Iterator[Record]:
    """`shared` is what all the memories have in common, and `title` the subject of the relations."""
    if shared.agent:
        # Before it is cut into claims, since a private key or a recall spans many lines.
        body, title = without_secrets_or_recalls(body), without_secrets_or_recalls(title)
    body = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), body)
    lines = [tidy(line) for line in body.splitlines()]
    blocks = read_outline(body)
    introducing = {parent for block in blocks for parent in block.context}
    for block in blocks:
        line = lines[block.line - 1]
        if block.text and not (block.kind == "label" and (block in introducing or HEADING.match(line))):
            bullet = ITEM.match(line)
            if bullet and _CHECK_BOX.match(line, bullet.end()):
                yield Skipped(block.line, "It is a check box, not a fact.")
            else:
                yield _record(block, bullet is not None, shared, title)


def _origin(fields: Fields, source: Source) -> tuple[str, ImportedMemory]:
    """Name the format, and return what all of the note's memories have in common."""
    path = source.path
    shared = ImportedMemory(
        text="", source=path.name, tags=fields.tags("tags"), discovered=_day_in(path.stem)
    )
    memory_type = fields.nested("metadata").label("type") or fields.label("type")
    typed = memory_type in _CLAUDE_CODE_TYPES and fields.has("name")
    if typed or (path.parent.name == "memory" and path.parent.parent.parent.name == "projects"):
        return "Claude Code memory", replace(
            shared,
            source="Claude Code memory",
            agent="claude-code",
            prose=True,
            tags=(*shared.tags, memory_type) if memory_type else shared.tags,
            discovered=local_day(source.modified) if source.modified else None,
        )
    if ".openclaw" in path.parts:
        return "OpenClaw memory", replace(shared, source="OpenClaw memory", agent="openclaw", prose=True)
    return "Markdown", shared


def _day_in(text: str) -> date | None:
    match = _DAY.match(text)
    try:
        return date.fromisoformat(match[0]) if match else None
    except ValueError:
        return None


def _record(block: Block, is_item: bool, shared: ImportedMemory, title: str) -> Record:
    text = tidy(block.text)
    days = (_day_in(parent.text) for parent in reversed(block.context))
    note = replace(shared, line=block.line, discovered=next(filter(None, days), shared.discovered))
    if block.kind == "verbatim":
        return replace(note, text=text, subject=_subject(block), prose=False)
    if _ONLY_A_LINK.match(text) or _INDEX_ENTRY.match(text):
        return Skipped(block.line, "It is a link, not a fact.")
    if is_item and (relation := _RELATION.fullmatch(text)) and _is_predicate(relation[1]):
        return ImportedRelation(
            line=block.line, subject=title, predicate=relation[1], object=relation[2].strip()
        )
    fact = _FACT.fullmatch(text) if is_item else None
    claim, tags = _take_tags(_plain(fact[2] if fact else text))
    if not any(map(str.isalnum, claim)):
        return Skipped(block.line, "It has no words.")
    note = replace(note, text=claim, tags=(*note.tags, *tags))
    if fact is None:
        return replace(note, subject=_subject(block))
    if day := _day_in(fact[1]):
        return replace(note, discovered=day)
    return replace(note, tags=(*note.tags, fact[1].strip()))


def _is_predicate(words: str) -> bool:
    """`works at [[Acme]]` is a relation; `Dana works at [[Acme]]` is a sentence."""
    return " " not in words or words[0].islower()


def _subject(block: Block) -> str | None:
    """A fragment such as "port 8443" means little without the heading or the line that leads to it."""
    above = [_plain(parent.text) for parent in reversed(block.context) if len(parent.text) <= 100]
    if _plain(block.text).endswith((".", "。", "!", "?")):
        above = [text for text in above[:1] if text.endswith((":", "："))]
    names = (text.rstrip(":：.。 ") for text in above)
    return next((name for name in names if not _SAYS_NOTHING.fullmatch(name)), None)


def _plain(text: str) -> str:
    return _BOLD.sub(r"\1", _WIKI_LINK.sub(r"\1", text))


def _take_tags(text: str) -> tuple[str, list[str]]:
    """Take the tags off the end of a line, where `(a remark)` may follow them."""
    remark = re.search(r" \([^()]*\)$", text)
    words = text[: remark.start() if remark else None].split(" ")
    tags: list[str] = []
    while len(words) > 1 and _TAG.fullmatch(words[-1]):
        tags.append(words.pop()[1:])
    return " ".join(words) + (remark[0] if remark else ""), tags[::-1]
