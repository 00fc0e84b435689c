"""Cutting a note into pieces that are true when read alone. What cannot be parted safely stays whole."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, product
from typing import Literal

from compartment.text import cues
from compartment.text.outline import LABEL_LEVEL, LISTS, Block, closed, flatten, introduce

# Up to these sizes, parts stay together merely because they read better so.
_ITEM_CHARS = 450
_LIST_CHARS = 1200
_RUN_CHARS = 3000
_STEPS = 15
_FRAGMENT_WORDS = 3
_ITEMS_BACK_TO_A_NAME = 4
_FOOTER_PARAGRAPHS = 3
# Beyond these, context is too long to repeat, so what it governs stays with it.
_LEAD_IN_CHARS = 200
_CONTEXT_CHARS = 1000

_SELF_CONTAINED = re.compile(r"\[|.*\[\[|<?https?://")
_AMOUNT = re.compile(r"[\d½¼¾⅓][\d½¼¾⅓/.,–]* ?[^\W\d]")
_SETS_A_LIMIT = re.compile(
    r"\W*(?:(?:warning|caution|danger|important|note)\W+)?"
    r"(?:(?:\w+ ){0,3}only\b|(?:do not|don['’]t|never) \w+ (?:this|these|any)\b)",
    re.IGNORECASE,
)
_ALL_ABOVE = re.compile(
    r"\b(?:all|none|any|everything|nothing)(?: \w+){0,4} above\b(?! \W?\d)", re.IGNORECASE
)


@dataclass(frozen=True)
class Piece:
    """`context` is what the text stands under, outermost first: headings, lead-ins and caveats.

    An "item" or a "task" is a single entry of a list, and a "heading" has nothing under it.
    """

    kind: Literal["paragraph", "item", "task", "passage", "heading", "comment"]
    context: tuple[str, ...]
    text: str
    line: int


@dataclass
class _Section:
    heading: Block
    blocks: list[Block] = field(default_factory=list)


@dataclass
class _Run:
    """Blocks that depend on each other. It is `open` while a lead-in reaches over the next paragraph."""

    context: tuple[str, ...]
    blocks: list[Block] = field(default_factory=list)
    size: int = 0
    has_code: bool = False
    open: bool = False

    def add(self, block: Block) -> None:
        self.blocks.append(block)
        self.size += len(block.text)
        self.has_code |= block.kind == "code"
        self.open = block.kind == "paragraph" and (self.open or cues.leads_in(block.text))


def read_pieces(outline: Sequence[Block]) -> list[Piece]:
    """Every word of the outline is in some piece's text or context."""
    asides = [Piece("comment", (), it.text, it.line) for it in outline if it.kind == "comment"]
    runs: list[_Run] = []
    sections = _sections(_rules_as_headings([block for block in outline if block.kind != "comment"]))
    qualified = 0
    for section, context, is_empty in _in_context(sections):
        heading = section.heading
        if is_empty and heading.text:
            asides.append(Piece("heading", context[:-1], heading.text, heading.line))
        found = _runs(section.blocks, context, heading)
        if runs and found and cues.points_back(introduce([heading.text], _opening(found[0].blocks[0]))):
            label = Block("paragraph", f"{heading.text.rstrip(':')}:" if heading.text else "", heading.line)
            blocks = [label, *found.pop(0).blocks]
            meant = runs[-1:]
            if _ALL_ABOVE.search(_opening(blocks[1])) and len(flatten(blocks)) <= _CONTEXT_CHARS:
                parent = context[: context.index(heading.text)] if heading.text else context
                meant += (run for run in runs[qualified:-1] if run.context[: len(parent)] == parent)
                qualified = len(runs)
            for run, block in product(meant, blocks):
                run.add(block)
        runs += found
    pieces = [*asides, *(piece for run in runs for piece in _pieces(run))]
    return sorted((_without_echo(piece) for piece in pieces if piece.text), key=lambda piece: piece.line)


def _rules_as_headings(blocks: Sequence[Block]) -> list[Block]:
    """A rule ends a label's reach. Before a footer it ends every heading's but the title's.

    Between entries of one kind it ends no heading's, since that heading may be "Rejected".
    """
    has_title = sum(block.level == 1 for block in blocks) == 1
    found = list(blocks)
    for at, block in enumerate(blocks):
        if block.kind == "rule":
            level = (2 if has_title else 1) if at and _is_footer(blocks, at) else LABEL_LEVEL
            found[at] = Block("heading", "", block.line, level=level)
    return found


def _is_footer(blocks: Sequence[Block], rule: int) -> bool:
    rest = blocks[rule + 1 : rule + 2 + _FOOTER_PARAGRAPHS]
    # A line in italics is read as a label, though nothing stands under it.
    is_prose = all(it.kind == "paragraph" or it.level == LABEL_LEVEL for it in rest)
    if not (is_prose and 0 < len(rest) <= _FOOTER_PARAGRAPHS):
        return False
    text = rest[0].text
    return cues.signs_off(text) or (blocks[rule - 1].kind in LISTS and not cues.leans_back(text))


def _sections(blocks: Sequence[Block]) -> list[_Section]:
    sections = [_Section(Block("heading", "", 1))]
    for block, following in pairwise([*blocks, Block("heading", "", 0)]):
        current = sections[-1]
        # With nothing under it, "MIT" is what "License" has to say.
        is_last = following.kind == "heading" and following.level < LABEL_LEVEL
        if (
            block.level == LABEL_LEVEL
            and block.text
            and is_last
            and current.heading.text
            and not current.blocks
        ):
            block = replace(block, kind="paragraph", level=0)
        is_label = current.heading.level == LABEL_LEVEL
        if block.kind == "heading":
            if is_label and block.level == LABEL_LEVEL and current.heading.text and not current.blocks:
                current.heading = replace(current.heading, level=LABEL_LEVEL - 1)
            sections.append(_Section(block))
        elif is_label and _ends_before(current, block):
            sections.append(_Section(Block("heading", "", block.line, level=LABEL_LEVEL), [block]))
        elif block.text or block.children:
            current.blocks.append(block)
    return sections


def _ends_before(section: _Section, block: Block) -> bool:
    """Nothing shows where a label ends, and "Never" must not reach over whatever follows its list."""
    label, blocks = section.heading.text, section.blocks
    if not blocks or not cues.restricts(label) or cues.opens_with_condition(label) or label.endswith("?"):
        return False
    is_complete = blocks[-1].kind in LISTS or (
        blocks[-1].line == section.heading.line + 1 and block.kind == "paragraph"
    )
    return is_complete and block.kind != "code" and not cues.leans_back(block.text)


def _in_context(sections: list[_Section]) -> Iterator[tuple[_Section, tuple[str, ...], bool]]:
    """Yield each section with all that it stands under, and whether nothing at all stands under it."""
    above: list[tuple[float, str]] = []
    for section, following in pairwise([*sections, _Section(Block("heading", "", 0))]):
        heading = section.heading
        above = [entry for entry in above if entry[0] < heading.level]
        caveat = _caveat(section)
        if caveat and cues.is_status(f"{heading.text}:"):
            # A section on the status, as in a decision record, speaks of those beside it.
            above.append((heading.level - 0.5, caveat))
        above += [(heading.level, text) for text in (heading.text, caveat) if text]
        is_empty = not section.blocks and (
            following.heading.level <= heading.level or not following.heading.text
        )
        context = tuple(dict.fromkeys(text for _, text in above))
        if not caveat and following.heading.level > heading.level and (preamble := _preamble(section)):
            above.append((heading.level, _aside(preamble.text)))
            if preamble is section.blocks[-1] and preamble.text.endswith(":") and following.heading.text:
                section = replace(section, blocks=section.blocks[:-1])
        yield section, context, is_empty


def _preamble(section: _Section) -> Block | None:
    """Return the paragraph that governs the sections under this one, though not what stands before it."""
    short = [it for it in section.blocks if it.kind == "paragraph" and len(it.text) <= _LEAD_IN_CHARS]
    if not short:
        return None
    first, last = short[0], short[-1]
    if last is section.blocks[-1] and section.heading.level and cues.speaks_of_what_follows(last.text):
        return last
    is_limit = _SETS_A_LIMIT.match(first.text) and not cues.leads_in(first.text)
    return first if is_limit and first is section.blocks[0] else None


def _aside(text: str) -> str:
    bare = text[2:-2] if text.startswith("**") and text.endswith("**") and text.count("**") == 2 else text
    return f"({bare.rstrip('.:')})"


def _caveat(section: _Section) -> str | None:
    texts = [block.text for block in section.blocks if block.kind == "paragraph"]
    items = [item.text for block in section.blocks if block.kind != "table" for item in block.children]
    if texts and cues.is_status(f"{section.heading.text}:"):
        texts = [f"Status: {texts[0]}"]
    fields = [part for text in (*texts, *items) for part in text.split("; ")]
    # Of several, each is the status of something else.
    statuses = list(filter(cues.is_status, fields))
    said = [text for text in texts if not cues.is_status(text) and not text.endswith(":")]
    found = next(filter(None, map(cues.caveat, statuses + said if len(statuses) == 1 else said)), None)
    return _aside(found) if found and len(found) <= _CONTEXT_CHARS else None


def _without_echo(piece: Piece) -> Piece:
    """Fold each caveat into the heading before it, unless the piece itself says it."""
    context: list[str] = []
    for text in piece.context:
        if not (text.startswith("(") and text.endswith(")")):
            context.append(text)
        elif text[1:-1] not in introduce(piece.context[-1:] if text != piece.context[-1] else (), piece.text):
            context.append(f"{context.pop()} {text}" if context else text[1:-1])
    return replace(piece, context=tuple(context))


def _opening(block: Block) -> str:
    return (block.children[0] if block.kind in LISTS else block).text[:200] if block.kind != "code" else ""


def _runs(blocks: Sequence[Block], context: tuple[str, ...], heading: Block) -> list[_Run]:
    # A narrow section is about one matter, so its short paragraphs tell one story.
    is_narrow = heading.level > 1 and bool(heading.text)
    may_negate = is_narrow and cues.restricts(heading.text) and not cues.opens_with_condition(heading.text)
    runs: list[_Run] = []
    has_list = False
    for block in blocks:
        # "Never" may mean only its list. Straight after that heading, a later remark would be turned around.
        is_remark = has_list and may_negate and runs[-1].size <= _RUN_CHARS
        has_list |= block.kind in LISTS
        if (
            runs
            and block.kind == "paragraph"
            and cues.points_at_all(block.text)
            and not cues.leads_in(block.text)
        ):
            for later in runs[1:]:
                runs[0].blocks += later.blocks
            del runs[1:]
        elif not runs or not (
            is_remark or _goes_on(runs[-1], block) or (is_narrow and _fits(runs[-1], block))
        ):
            runs.append(_Run(context))
        runs[-1].add(block)
    return runs


def _fits(run: _Run, block: Block) -> bool:
    is_prose = run.blocks[-1].kind == block.kind == "paragraph" and not cues.leads_in(block.text)
    return is_prose and run.size + len(block.text) <= _ITEM_CHARS


def _goes_on(run: _Run, block: Block) -> bool:
    before = run.blocks[-1]
    if before.kind == "paragraph" and cues.leads_in(before.text):
        return True
    if run.size > _RUN_CHARS and before.kind == block.kind == "paragraph":
        return False
    if run.has_code or block.kind == "code":
        return True
    if block.kind in LISTS:
        numbered = "steps" in (before.kind, block.kind)
        resumed = block.kind == "steps" and not block.children[0].text.startswith(("0.", "1."))
        return resumed or (numbered and before.kind != "table") or _introduces(run, block)
    if cues.leans_back(block.text):
        return True
    if before.kind != "paragraph":
        return not cues.is_english(block.text)
    is_caption = len(before.text.split()) <= _FRAGMENT_WORDS and before.text[-1].isalnum()
    if is_caption and block.text.endswith((".", ":")):
        return True
    conditional = cues.opens_with_condition(before.text) and not cues.opens_with_condition(block.text)
    return not cues.leads_in(block.text) and (
        run.open or conditional or not cues.is_english(f"{before.text} {block.text}")
    )


def _introduces(run: _Run, block: Block) -> bool:
    if block.kind == "lines":
        return run.open or cues.leans_back(block.children[0].text)
    return run.blocks[-1].kind == "paragraph"


def _pieces(run: _Run) -> Iterator[Piece]:
    blocks, first = run.blocks, run.blocks[0]
    lists = [at for at, block in enumerate(blocks) if block.kind in LISTS]
    if len(lists) == 1 and not run.has_code:
        lead_in, items, remark = (
            flatten(blocks[: lists[0]]),
            blocks[lists[0]],
            flatten(blocks[lists[0] + 1 :]),
        )
        is_small = len(flatten(blocks)) <= _LIST_CHARS
        if not (is_small and (remark or len(lead_in) > _LEAD_IN_CHARS)) and len(remark) <= _CONTEXT_CHARS:
            for piece in _items(items, run.context, lead_in):
                text = flatten([Block("paragraph", text, 0) for text in (closed(piece.text), remark)])
                yield replace(piece, text=text, kind="passage") if remark else piece
            return
    kind: Literal["paragraph", "passage"] = (
        "passage" if blocks[1:] or first.kind != "paragraph" else "paragraph"
    )
    yield Piece(kind, run.context, flatten(blocks), first.line)


def _items(items: Block, context: tuple[str, ...], lead_in: str) -> Iterator[Piece]:
    context = (*context, lead_in) if lead_in else context
    yield from (Piece("comment", context, it.text, it.line) for it in items.children if it.kind == "comment")
    entries = [item for item in items.children if item.kind != "comment" and (item.text or item.children)]
    if not entries:
        yield Piece("passage", context[:-1], "".join(context[-1:]), items.line)
        return
    for group in [entries] if _is_one(items.kind, entries, context) else _groups(entries, items.kind):
        first = group[0]
        text = flatten([replace(items, children=tuple(group))] if group[1:] else group)
        if not group[1:] and not first.children:
            yield Piece("task" if first.kind == "task" else "item", context, text, first.line)
        elif not group[1:] and len(text) > _ITEM_CHARS and [it.kind for it in first.children] == ["list"]:
            yield from _items(first.children[0], context, first.text)
        else:
            yield Piece("passage", context, text, first.line)


def _is_one(kind: str, items: list[Block], context: tuple[str, ...]) -> bool:
    """Whether a list says one thing: a procedure, the terms of a condition, a few names or amounts."""
    if sum(map(len, context)) > _CONTEXT_CHARS:
        return True
    if kind == "table" or all(item.kind == "task" for item in items):
        return False
    if any(item.text.endswith((" and", " or", " AND", " OR")) for item in items):
        return True
    if len(items) > _STEPS or any(_SELF_CONTAINED.match(item.text) for item in items if kind != "steps"):
        return False
    if kind == "steps" or (context and cues.sets_terms(context[-1])):
        return True
    if context and kind == "list" and not all(cues.is_english(item.text) for item in items):
        return True
    bare = (not it.children and it.kind == "item" and not it.text.endswith((".", "。")) for it in items)
    is_recipe = 2 * sum(bool(_AMOUNT.match(it.text)) for it in items) >= len(items)
    is_names = all(len(it.text.split()) <= _FRAGMENT_WORDS for it in items)
    return bool(context) and all(bare) and (is_recipe or is_names)


def _groups(items: list[Block], kind: str) -> list[list[Block]]:
    groups: list[list[Block]] = []
    for item in items:
        reach = _reach(item, groups, kind) if groups else 0
        if not reach:
            groups.append([])
        elif reach > 1:
            groups[-reach:] = [[each for group in groups[-reach:] for each in group]]
        groups[-1].append(item)
    return groups


def _reach(item: Block, groups: list[list[Block]], kind: str) -> int:
    """Return how many of the groups before it an item needs."""
    before, text = groups[-1], item.text.partition(" ")[2] if kind == "steps" else item.text
    # Lines of plain text may be any number of claims that have nothing to do with each other.
    if cues.points_at_all(text) and kind != "lines":
        return sys.maxsize
    if _heads_the_rest(before[-1]) or (_heads_the_rest(before[0]) and not _heads_the_rest(item)):
        return 1
    if len(before) >= _STEPS or text.startswith("[") or item.kind == "task":
        return 0
    if cues.leans_on_a_person(text) and sum(map(len, groups[-_ITEMS_BACK_TO_A_NAME:])) < _STEPS:
        return _ITEMS_BACK_TO_A_NAME
    return int(cues.leans_back(text))


def _heads_the_rest(item: Block) -> bool:
    """As "Never do these:" does, when the items that it means are not indented."""
    return not item.children and item.text.rstrip("*_").endswith((":", "："))
