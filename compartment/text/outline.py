"""Reading Markdown as a flat run of blocks, each with the headings and lead-ins that it stands under."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from compartment.text.sentences import join_lines, split_sentences

HEADING = re.compile(r"(#{1,6})\s+(?=\S)")
ITEM = re.compile(r"(?:[-*+–—]\s+|[•◦▪‣・]\s*|\(?[0-9]{1,3}[.)]\s+|[0-9]{1,3}[、）]\s*)(?=\S)")
FENCE = re.compile(r"(?:`{3,}+|~{3,}+)(?=[^`]*$)")
UNDERLINE = re.compile(r"={3,}|-{3,}")
_RULE = re.compile(r"[-=*_ ]{3,}|[-*+>#]")
_CHECK_BOX = re.compile(r"\[([ xX])\]\s+")
_BOLD_LINE = re.compile(r"\*\*([^*]+)\*\*:?")
_LATER_NUMBER = re.compile(r"(?![01][.)])[0-9]")
_QUOTE = re.compile(r"(?:> ?)+")
# A heading's depth is 1 to 6. Lead-ins stand below those, and list items lower still, by their indent.
_BOLD_DEPTH, _LEAD_IN_DEPTH, _ITEM_DEPTH = 7, 8, 9
_DEEPEST = 8


@dataclass(frozen=True, eq=False)
class Block:
    """A `label` only introduces other blocks. `context` holds what this one stands under, outermost first."""

    text: str
    kind: Literal["prose", "verbatim", "label"]
    context: tuple[Block, ...]
    line: int  # Where it starts, from 1.
    key: str = ""  # The start of `text` that says what a table row is about.


def is_table_rule(line: str) -> bool:
    return "|" in line and "--" in line and not line.strip("|-: ")


def read_outline(text: str) -> list[Block]:
    reader = _Reader(text.splitlines())
    while reader.position < len(reader.lines):
        reader.read_block()
    return reader.blocks


@dataclass
class _Reader:
    lines: list[str]
    position: int = 0
    start: int = 0
    blocks: list[Block] = field(default_factory=list)
    parents: list[tuple[int, Block]] = field(default_factory=list)

    def read_block(self) -> None:
        raw = self.lines[self.position].expandtabs(4)
        indent = len(raw) - len(raw.lstrip())
        line = self._peek()
        self.position += 1
        self.start = self.position
        if not line or _RULE.fullmatch(line):
            return
        if fence := FENCE.match(line):
            self._read_code(fence[0], line[fence.end() :].strip())
        elif heading := HEADING.match(line):
            self._add_parent(line[heading.end() :].removesuffix(" " + heading[1]), "label", len(heading[1]))
        elif item := ITEM.match(line):
            self._read_item(line[item.end() :], indent)
        elif UNDERLINE.fullmatch(self._peek()) and not line.endswith("."):
            self._add_parent(line, "label", 1 if self._peek().startswith("=") else 2)
        elif "|" in line and is_table_rule(self._peek()):
            self._read_table(line)
        elif (bold := _BOLD_LINE.fullmatch(line)) and not bold[1].endswith((".", "!")):
            self._add_parent(bold[1], "label", _BOLD_DEPTH)
        else:
            self._read_paragraph(line, indent)

    def _peek(self) -> str:
        line = self.lines[self.position].strip() if self.position < len(self.lines) else ""
        quote = _QUOTE.match(line) if line.startswith(("> ", ">>")) or line == ">" else None
        return line[quote.end() :].strip() if quote else line

    def _leave(self, depth: int) -> None:
        while self.parents and self.parents[-1][0] >= depth:
            self.parents.pop()

    def _add(self, text: str, kind: Literal["prose", "verbatim", "label"], key: str = "") -> Block:
        context = tuple(parent for _, parent in self.parents[-_DEEPEST:])
        block = Block(" ".join(text.split()), kind, context, self.start, " ".join(key.split()))
        self.blocks.append(block)
        return block

    def _add_parent(self, text: str, kind: Literal["prose", "label"], depth: int) -> None:
        self._leave(depth)
        self.parents.append((depth, self._add(text, kind)))

    def _unwrap(self, first: str, *, in_list: bool) -> str:
        lines = [first]
        while (line := self._peek()) and _runs_on(lines[-1], line):
            # A sentence may wrap just before its last word, as in "the port is / 443. It is open".
            wrapped_number = not in_list and lines[-1][-1].isalpha() and _LATER_NUMBER.match(line)
            if _starts_block(line) and not wrapped_number:
                break
            lines.append(line)
            self.position += 1
        return join_lines(lines)

    def _read_item(self, first: str, indent: int) -> None:
        text = self._unwrap(first, in_list=True)
        if box := _CHECK_BOX.match(text):
            text = ("To do: " if box[1] == " " else "Done: ") + text[box.end() :]
        self._add_parent(text, "label" if _leads_in(text) else "prose", _ITEM_DEPTH + indent)

    def _read_paragraph(self, first: str, indent: int) -> None:
        text = self._unwrap(first, in_list=False)
        just_led_in = self.parents[-1:] == [(_LEAD_IN_DEPTH, block) for block in self.blocks[-1:]]
        if indent:
            self._leave(_ITEM_DEPTH + indent)
        else:
            self._leave(_ITEM_DEPTH if just_led_in and not _leads_in(text) else _LEAD_IN_DEPTH)
        if not _leads_in(text):
            self._add(text, "prose")
            return
        *earlier, lead_in = split_sentences(text)
        if earlier:
            self._add(join_lines(earlier), "prose")
        self._add_parent(lead_in, "label", _ITEM_DEPTH + indent - 1 if indent else _LEAD_IN_DEPTH)

    def _read_code(self, fence: str, language: str) -> None:
        lines = []
        while self.position < len(self.lines):
            line = self.lines[self.position].strip()
            self.position += 1
            if line.startswith(fence) and not line.strip(fence[0]):
                break
            if line:
                lines.append(line)
        # Comments stay apart, since on one line a comment would swallow the code after it.
        runs = [list(run) for _, run in groupby(lines, lambda line: line.startswith(("# ", "// ")))]
        for *earlier, last in runs or [[""]]:
            code = " ".join([*map(_as_statement, earlier), last])
            self._add(f"({language}) {code}" if language else code, "verbatim")
            language = ""

    def _read_table(self, header: str) -> None:
        names = _cells(header)
        self.position += 1
        rows = []
        while "|" in (line := self._peek()):
            rows.append(_cells(line))
            self.position += 1
        named = set()
        for row in rows:
            pairs = []
            for column, cell in enumerate(row):
                # Each row repeats the names of its columns, unless they would dwarf it.
                name = names[column] if column < len(names) and len(names[column]) <= 40 else ""
                if cell:
                    pairs.append(f"{name}: {cell}" if name else cell)
                    named.add(name)
            self._add("; ".join(pairs), "verbatim", key=f"{pairs[0]};" if len(pairs) > 1 else "")
        self._add("; ".join(name for name in names if name and name not in named), "verbatim")


def _as_statement(line: str) -> str:
    return line.removesuffix("\\") if line[-1] in ";,:{[(|&\\" else line + ";"


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", row.removeprefix("|").removesuffix("|"))]


def _leads_in(text: str) -> bool:
    return text.rstrip("*").endswith((":", "："))


def _starts_block(line: str) -> bool:
    marked = HEADING.match(line) or ITEM.match(line) or FENCE.match(line) or _RULE.fullmatch(line)
    return bool(marked or _BOLD_LINE.fullmatch(line)) or line.startswith("|")


def _runs_on(previous: str, line: str) -> bool:
    """Tell a hard-wrapped sentence from notes written one to a line without full stops."""
    if _leads_in(previous) and len(previous) < 60:
        return False
    return len(previous) >= 60 or previous[-1] in ".,;!?。，" or not line[0].isupper()
