"""A text as blocks: what CommonMark finds, and the labels and lists that people write without its markup."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby, pairwise, zip_longest
from typing import TYPE_CHECKING, Literal

from compartment.text.sentences import join_lines

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token
    from markdown_it.tree import SyntaxTreeNode

Kind = Literal[
    "heading", "rule", "paragraph", "code", "comment", "list", "steps", "table", "lines", "item", "task"
]

LISTS = ("list", "steps", "table", "lines")
#: The level of a line that is set apart like a heading, but is not marked as one.
LABEL_LEVEL = 8

#: Unlike a label's, the reach of a tag such as `<never>` has a marked end.
_TAG_LEVEL = LABEL_LEVEL - 1
_MAX_NESTING = 40
_MAX_HEADING_CHARS = 300
#: Of the names of a table's columns, or of a footnote with all its uses.
_MAX_REPEATED_CHARS = 5000
_LINES_OF_A_PARAGRAPH = 8
_WRAPPED_CHARS = 50
_STOPS = tuple(".!?;,:…。！？；，：、")
_OTHER_MARKER = re.compile(
    r"^(\s*)(?:[–—]\s+|[•◦▪‣・·\uf0a7\uf0b7]\s*|\(([0-9]{1,3})\)\s+|([0-9]{1,3})[、）]\s*|(o)\t)(?=\S)"
)
_CHECK_BOX = re.compile(r"\[([ xX/-]?)\]\s+")
_BOX_STATES = {"": "To do", " ": "To do", "/": "Begun", "-": "Cancelled"}
_EMPHASISED = re.compile(r"(\*\*|__|\*|_)([^*_]{1,100})\1:?")
_CALLOUT = re.compile(r"^\[!(\w+)\][+-]?")
_COMMENT = re.compile(r"<!--(.*?)(?:-->|\Z)", re.DOTALL)
_WRAPPER_TAG = re.compile(r"</?(?:details|summary|div|p|b|br|center)\b[^<>]*>|</[\w-]+>")
_OPENING_TAG = re.compile(r"<([\w-]+)>")
_TAG_LINE = re.compile(r"<(?P<closes>/?)(?P<name>[\w-]+)(?P<terms> [^<>]{1,200})?>")
_CLOSING_LINE = re.compile(r"</([\w-]+)>\s*")
_FOOTNOTE = re.compile(r"\[\^[\w-]+\]")


@dataclass(frozen=True)
class Block:
    """`line` counts from 1, and `level` is a heading's. A heading without text ends the reach of a label."""

    kind: Kind
    text: str
    line: int
    children: tuple[Block, ...] = ()
    level: int = 0


def read_outline(text: str, *, plain: bool = False) -> list[Block]:
    """In `plain` text each line stands by itself, unless it was wrapped."""
    from markdown_it.tree import SyntaxTreeNode

    lines = _with_footnotes_in_place(re.split(r"\r\n?|[\n\x0b\x0c\x85\u2028\u2029]", text))
    tokens = _parse(lines)
    prose = (at for token in tokens if token.type == "inline" and token.map for at in range(*token.map))
    if marked := [at for at in prose if _OTHER_MARKER.match(lines[at])]:
        for at in marked:
            lines[at] = _OTHER_MARKER.sub(_usual_marker, lines[at])
        tokens = _parse(lines)
    # The parser drops whatever lies deeper.
    if any(token.level >= _MAX_NESTING - 1 for token in tokens):
        return [_code(text, "", 1)]
    return _Reader(lines, plain).blocks(SyntaxTreeNode(tokens).children, top=True)


def flatten(blocks: Iterable[Block]) -> str:
    """Return blocks as running text. Only code keeps its lines."""
    return _in_a_row(
        closed(_flat(block)) if block.kind in LISTS and after.kind == "paragraph" else _flat(block)
        for block, after in pairwise([*blocks, Block("rule", "", 0)])
    )


def closed(items: str) -> str:
    """Return a list with a full stop, since what follows a semicolon would read as one more item."""
    return f"{items}." if items[-1:].isalnum() else items


def introduce(labels: Iterable[str], text: str) -> str:
    """Return text after the headings and lead-ins that it stands under."""
    for label in reversed(list(labels)):
        label = label.rstrip(":： ")
        joint = "" if label.endswith(("?", "？", "!", ".", "。")) else ":"
        if label:
            text = label + joint + ("\n" if text.startswith("```") else " ") + text if text else label
    return text


def _flat(block: Block) -> str:
    if block.kind == "task" and (inner := flatten(block.children)) and "\n" not in inner:
        return f"{block.text.rstrip(':：')} ({inner})"
    if block.kind not in LISTS:
        return introduce([block.text], flatten(block.children)) if block.children else block.text
    if block.kind == "table":
        return _in_a_row(f"({row.text})" for row in block.children)
    items = [_among_others(item) for item in block.children]
    if block.kind == "list":
        # After a full stop, the second item under "Never:" would read as an order.
        items[:-1] = (item if item.endswith("..") else item.removesuffix(".") for item in items[:-1])
    return _in_a_row(items)


def _among_others(item: Block) -> str:
    """Brackets show where an item's own list ends and the next item begins."""
    inner = flatten(item.children)
    return f"{item.text.rstrip(':：')} ({inner})" if inner and "\n" not in inner else _flat(item)


def _in_a_row(texts: Iterable[str]) -> str:
    parts: list[str] = []
    for text in filter(None, texts):
        if parts and (parts[-1].endswith("```") or text.startswith("```")):
            parts.append("\n")
        elif parts:
            parts.append(" " if parts[-1].rstrip('*_”"').endswith((*_STOPS, " and", " or")) else "; ")
        parts.append(text)
    return "".join(parts)


def _parse(lines: list[str]) -> list[Token]:
    from markdown_it.common.html_blocks import block_names

    closed_tags = {tag[1] for tag in map(_CLOSING_LINE.fullmatch, lines) if tag}
    own_tags = closed_tags - {*block_names, "a", "code", "picture", "pre", "script", "style", "svg"}
    return _parser().parse("\n".join(lines), {"own_tags": own_tags if _are_flat(own_tags, lines) else ()})


def _are_flat(names: set[str], lines: list[str]) -> bool:
    """A tag is read as a heading, whose reach another tag or heading within it would end too early."""
    is_open = False
    for line in lines:
        tag = _TAG_LINE.fullmatch(line.strip())
        if tag and tag["name"] in names:
            if is_open and not tag["closes"]:
                return False
            is_open = not tag["closes"]
        elif is_open and re.match(r"#{1,6} |[-=]{3}", line):
            return False
    return True


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING}).enable("table")
    # Inline markup stays as it was written, and a link's definition stays in the text.
    parser.disable(["inline", "text_join", "reference"])
    parser.block.ruler.before("paragraph", "after_item", _ends_item, {"alt": ["paragraph"]})
    parser.block.ruler.before("html_block", "own_tag", _own_tag, {"alt": ["paragraph", "blockquote"]})
    return parser


def _own_tag(state: StateBlock, line: int, _end: int, probing: bool) -> bool:
    """Instructions for agents are wrapped in tags of their own, which CommonMark ends at a blank line."""
    tag = _TAG_LINE.fullmatch(state.src[state.bMarks[line] : state.eMarks[line]].rstrip())
    if not tag or tag["name"] not in state.env["own_tags"] or (state.level and not probing):
        return False
    if not probing:
        token = state.push("own_tag", "", 0)
        token.content = "" if tag["closes"] else tag["name"] + (tag["terms"] or "")
        token.map, state.line = [line, line + 1], line + 1
    return True


def _ends_item(state: StateBlock, line: int, _end: int, probing: bool) -> bool:
    """CommonMark adds an unindented line to the item above, even the "Never:" that starts the next list."""
    if not probing or not 0 <= state.sCount[line] < state.blkIndent:
        return False
    before, this = (state.src[state.bMarks[at] : state.eMarks[at]].strip() for at in (line - 1, line))
    return this.endswith((":", "：")) or not (this[:1].islower() or _is_wrapped(before, this))


def _usual_marker(found: re.Match[str]) -> str:
    number = found[2] or found[3]
    # Word marks the second level of a list with an "o", and does not indent it.
    indent = found[1] or ("  " if found[4] else "")
    return indent + (f"{number}. " if number else "- ")


def _with_footnotes_in_place(lines: list[str]) -> list[str]:
    """A footnote may hold the exception to the sentence that it marks."""
    marks = Counter(mark for line in lines for mark in _FOOTNOTE.findall(line))
    notes, rest = {}, []
    for line in lines:
        mark, _, note = line.partition(": ")
        # The definition is one of the marks.
        is_placed = (
            mark not in notes and marks[mark] > 1 and 0 < marks[mark] * len(note) <= _MAX_REPEATED_CHARS
        )
        if is_placed:
            notes[mark] = f" ({note.strip()})"
        rest.append("" if is_placed else line)
    return [_FOOTNOTE.sub(lambda mark: notes.get(mark[0], mark[0]), line) for line in rest]


@dataclass(frozen=True)
class _Reader:
    lines: list[str]
    plain: bool

    def blocks(self, nodes: Sequence[SyntaxTreeNode], top: bool = False) -> list[Block]:
        found = (block for node in nodes for block in self._read(node, top))
        blocks: list[Block] = []
        # Another kind of bullet starts a new list, though it stands under the same lead-in.
        for is_list, run in groupby(found, lambda block: block.kind == "list"):
            first, *rest = run
            if is_list:
                blocks.append(replace(first, children=tuple(i for it in (first, *rest) for i in it.children)))
            else:
                blocks += (first, *rest)
        return blocks

    def _read(self, node: SyntaxTreeNode, top: bool) -> Iterator[Block]:
        line = _line(node)
        match node.type:
            case "heading":
                yield from self._heading(node, top)
            case "paragraph":
                yield from self._paragraphs(node.children[0].content, line, top)
            case "fence" | "code_block":
                yield _code(node.content, node.info.strip(), line)
            case "bullet_list" | "ordered_list":
                items = tuple(map(self._item, node.children))
                yield Block("list" if node.type == "bullet_list" else "steps", "", line, items)
            case "table" if len(self.lines[line - 1].replace(" ", "")) > _MAX_REPEATED_CHARS:
                yield _code("\n".join(self.lines[line - 1 : _line(node.children[-1].children[-1])]), "", line)
            case "table":
                yield Block("table", "", line, tuple(self._rows(node)))
            case "blockquote":
                yield self._quote(node)
            case "html_block":
                yield from self._html(node.content, line, top)
            case "own_tag":
                yield Block("heading", node.content, line, level=_TAG_LEVEL)
            case "hr" if top:
                yield Block("rule", "", line)

    def _heading(self, node: SyntaxTreeNode, top: bool) -> Iterator[Block]:
        text = node.children[0].content
        ruled_off = node.markup[0] != "#" and ("\n" in text or text.endswith("."))
        if top and not ruled_off and len(text) <= _MAX_HEADING_CHARS:
            yield Block("heading", " ".join(text.split()), _line(node), level=int(node.tag[1]))
        else:
            yield from self._paragraphs(text if ruled_off else f"{text}:", _line(node), top)

    def _paragraphs(self, text: str, line: int, top: bool) -> Iterator[Block]:
        lines = [Block("item", " ".join(each.split()), at) for at, each in enumerate(text.split("\n"), line)]
        lines = [each for each in lines if each.text]
        if not top:
            yield _paragraph(lines, line)
            return
        labels = {each.line: _label(each.text) for each in lines}
        for before, after in pairwise(lines):
            if _is_wrapped(before.text, after.text) or (after.text[0].islower() and not self.plain):
                labels[after.line] = None
        if is_captioned := bool(lines) and self._is_caption(lines):
            caption = lines.pop(0)
            yield Block("heading", caption.text, line, level=LABEL_LEVEL if lines else 1)
        for is_label, group in groupby(lines, lambda each: labels[each.line] is not None):
            run = list(group)
            if is_label:
                yield from (Block("heading", labels[it.line] or "", it.line, level=LABEL_LEVEL) for it in run)
            elif len(run) > (1 if self.plain else _LINES_OF_A_PARAGRAPH) and not _is_prose(run):
                yield Block("lines", "", run[0].line, tuple(run))
            else:
                yield _paragraph(run, run[0].line)
        if is_captioned and lines and line > 1:
            yield Block("heading", "", lines[-1].line, level=LABEL_LEVEL)

    def _is_caption(self, lines: list[Block]) -> bool:
        """Plain text has no mark for a heading but a short line after a blank one, with more to follow."""
        first = lines[0]
        short = len(first.text.split()) <= 6 and first.text[0].isupper() and not first.text.endswith(_STOPS)
        if not (self.plain and short) or ": " in first.text or _label(first.text):
            return False
        if len(lines) == 1:
            return first.line == 1
        return first.line > 1 or any(not each.strip() for each in self.lines[: len(lines) + 2][:-1])

    def _item(self, node: SyntaxTreeNode) -> Block:
        inner = self.blocks(node.children)
        text = inner.pop(0).text if inner and inner[0].kind == "paragraph" else ""
        if box := _CHECK_BOX.match(text):
            text = f"{_BOX_STATES.get(box[1], 'Done')}: {text[box.end() :]}"
        numbered = f"{node.info}. {text}".strip() if node.info else text
        return Block("task" if box else "item", numbered, _line(node), tuple(inner))

    def _rows(self, table: SyntaxTreeNode) -> Iterator[Block]:
        header, *rows = (row for part in table.children for row in part.children)
        names, named = _cells(header), set[str]()
        for row in rows:
            cells = _cells(row)
            written = re.split(r"(?<!\\)\|", self.lines[_line(row) - 1].lstrip("> \t").removeprefix("|"))
            # The parser drops the cells that have no column.
            if beyond := "|".join(written[len(cells) :]).strip("| \t"):
                cells[-1] += f" | {beyond}"
            pairs = [(name, cell) for name, cell in zip_longest(names, cells, fillvalue="") if cell]
            named.update(name for name, _ in pairs)
            text = "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs)
            # An empty first cell stands for the one above it.
            yield Block("item", text if cells[0] or not text else f"also {text}", _line(row))
        if unused := [name for name in names if name and name not in named]:
            yield Block("comment", "; ".join(unused), _line(header))

    def _quote(self, node: SyntaxTreeNode) -> Block:
        text = flatten(self.blocks(node.children))
        title = " ".join(self.lines[_line(node) - 1].lstrip("> \t").split())
        if _CALLOUT.match(title) and text.startswith(f"{title};") and not _CALLOUT.fullmatch(title):
            text = f"{title}:{text[len(title) + 1 :]}"
        text = _CALLOUT.sub(lambda kind: f"{kind[1].capitalize()}:", text).replace(":;", ":", 1)
        # As in "> 5 retries means that it is down".
        sign = "> " if text[:1].isdigit() else ""
        return Block("code" if "\n" in text else "paragraph", sign + text, _line(node))

    def _html(self, html: str, line: int, top: bool) -> Iterator[Block]:
        for comment in _COMMENT.findall(html):
            yield Block("comment", " ".join(comment.split()), line)
        rest = _COMMENT.sub("", html).strip()
        text = _WRAPPER_TAG.sub("", rest).strip()
        opening = _OPENING_TAG.fullmatch(text)
        if top and (opening or rest.endswith("</summary>")) and len(text) <= _MAX_HEADING_CHARS:
            yield Block("heading", opening[1] if opening else " ".join(text.split()), line, level=LABEL_LEVEL)
        elif text:
            if tag := _OPENING_TAG.match(text):
                text = f"{tag[1]}:{text[tag.end() :]}"
            yield from self._paragraphs(text, line, top=False)
        elif top and rest.startswith("</"):
            yield Block("heading", "", line, level=LABEL_LEVEL)


def _line(node: SyntaxTreeNode) -> int:
    return node.map[0] + 1 if node.map else 1


def _cells(row: SyntaxTreeNode) -> list[str]:
    return [" ".join(cell.children[0].content.split()) for cell in row.children]


def _code(code: str, language: str, line: int) -> Block:
    fence = "`" * max([2, *map(len, re.findall("`+", code))]) + "`"
    body = code.strip("\n").rstrip()
    text = f"{fence}{language.replace('`', '')}\n{body}\n{fence}" if body or language else ""
    return Block("code", text, line)


def _label(line: str) -> str | None:
    if emphasised := _EMPHASISED.fullmatch(line):
        return None if emphasised[2].endswith((".", "!", "。")) else emphasised[2]
    shouted = line.isupper() and re.fullmatch(r"[^\W\d_]{2}(?:[^\W\d_]|[ '’&/-]){1,50}:?", line)
    return line if shouted else None


def _is_wrapped(line: str, following: str) -> bool:
    if line.endswith((",", "，", "、")):
        return True
    is_field = re.match(r"[*_]{2}|[\w ]{1,20}: ", following)
    return len(line) >= _WRAPPED_CHARS and not line.endswith(_STOPS) and not is_field


def _is_prose(lines: list[Block]) -> bool:
    """Tell hard-wrapped sentences from notes that are written one to a line."""
    ends_with_stop = lines[-1].text.endswith(_STOPS)
    return any(
        _is_wrapped(before.text, after.text)
        and (ends_with_stop or (after.text[0].islower() and lines[0].text[0].isupper()))
        for before, after in pairwise(lines)
    )


def _paragraph(lines: list[Block], line: int) -> Block:
    runs: list[list[str]] = []
    for each in lines:
        if runs and each.text.startswith(": "):
            # A definition, under its term.
            runs[-1][-1] += each.text
        elif runs and (
            (each.text[0].islower() and ":: " not in each.text)
            or _is_wrapped(runs[-1][-1], each.text)
            or _runs_on(runs[-1][-1])
        ):
            runs[-1].append(each.text)
        else:
            runs.append([each.text])
    return Block("paragraph", _in_a_row(map(join_lines, runs)), line)


def _runs_on(line: str) -> bool:
    """Whether a line cannot be the end of a sentence, or is in a script that is wrapped anywhere."""
    return bool(re.search(r"\b(?:an?|the|is|are|of|to|in|at|by|for|with|not)$|[\u3001-\u9fff]$", line[-6:]))
