"""What counts as one claim, and how to cut a longer text into claims that stand alone."""

from __future__ import annotations

import re
from itertools import pairwise

from compartment.text.outline import FENCE, HEADING, ITEM, UNDERLINE, Block, is_table_rule, read_outline
from compartment.text.sentences import cut_to_fit, join_lines, split_sentences

_BOLD_MARK = re.compile(r"(?<!\w)\*\*|\*\*(?!\w)")
_LEANS_BACK = re.compile(
    r"(?:It|Its|He|His|She|Her|They|Their|This|That|These|Those|Both|But|So|Then|Otherwise|However|Instead"
    r"|Therefore|Он|Она|Оно|Они|Его|Её|Их|Это|Этот|Эта|Эти|Но|Поэтому)\b|[他她它这那但]|所以|因此"
    r"|Because\b|\**(?:Why|Reason|How to apply)\**:"
)


def shape_fault(text: str, limit: int) -> str | None:
    """Say why the text is not one claim, or return None if it is. A limit of 0 accepts any shape."""
    if limit <= 0:
        return None
    text = text.strip()
    lines = [line.strip() for line in text.splitlines()]
    if len(lines) > 1 and (fault := _layout_fault(lines)):
        return fault
    if HEADING.match(text):
        return "this starts with a heading" if len(lines) > 1 else "this is a heading"
    if len(text) > limit:
        return f"this is {len(text):,} characters long, over the limit of {limit:,}"
    return None


def split_claims(text: str, limit: int = 200) -> list[str]:
    """Cut the text into pieces that each pass `shape_fault`. Markup is dropped, and no word is.

    A piece starts with the headings and lead-ins that it stood under, as far as they fit.
    """
    if limit <= 0:
        return [text.strip()] if text.strip() else []
    blocks = read_outline(text)
    carried: set[Block] = set()
    pieces_by_block = []
    # Backwards, so that a label is reached after every block that could have carried it.
    for block in reversed(blocks):
        if block.kind != "label" or block not in carried:
            pieces_by_block.append(
                [_with_context(body, block, limit, carried) for body in _bodies(block, limit)]
            )
    pieces = (_without_heading_marks(piece) for group in reversed(pieces_by_block) for piece in group)
    return [piece for piece in pieces if piece]


def _layout_fault(lines: list[str]) -> str | None:
    items = sum(1 for line in lines if ITEM.match(line))
    if items > 1:
        return f"this is a list of {items:,} items"
    if any(is_table_rule(line) for line in lines):
        return "this is a table"
    if any(FENCE.match(line) for line in lines):
        return "this holds a block of code"
    if any(HEADING.match(line) or UNDERLINE.fullmatch(line) for line in lines):
        return "this has a heading"
    paragraphs = 1 + sum(1 for before, line in pairwise(lines) if line and not before)
    return f"this is {paragraphs:,} paragraphs" if paragraphs > 1 else None


def _bodies(block: Block, limit: int) -> list[str]:
    if 0 < len(block.key) < limit // 3:
        cells = cut_to_fit(block.text[len(block.key) + 1 :], limit - len(block.key) - 1)
        return [f"{block.key} {part}" for part in cells]
    if block.kind != "prose":
        return cut_to_fit(block.text, limit)
    bodies: list[str] = []
    for sentence in split_sentences(block.text):
        if (
            bodies
            and _LEANS_BACK.match(sentence)
            and len(joined := join_lines([bodies[-1], sentence])) <= limit
        ):
            bodies[-1] = joined
        else:
            bodies.extend(cut_to_fit(sentence, limit))
    return bodies


def _with_context(body: str, block: Block, limit: int, carried: set[Block]) -> str:
    for parent in reversed(block.context):
        if len(parent.text) + len(": ") + len(body) > limit:
            break
        label = _BOLD_MARK.sub("", parent.text).rstrip(":：.。 ")
        body = f"{label}: {body}" if label else body
        carried.add(parent)
    return body


def _without_heading_marks(piece: str) -> str:
    """A cut can land before a `#`, as in a comment in code, which would then read as a heading."""
    return piece.lstrip("# ") if HEADING.match(piece) else piece
