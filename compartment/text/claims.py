"""What counts as one claim, and how to cut a longer text into claims that stand alone."""

from __future__ import annotations

import re
from itertools import pairwise

from compartment.text.cues import restricts, separate_statements
from compartment.text.outline import introduce, read_outline
from compartment.text.pieces import read_pieces

_HEADING = re.compile(r"#{1,6}\s+\S")
_ITEM = re.compile(r"(?:[-*+–—]\s+|[•◦▪‣・]\s*|\(?[0-9]{1,3}[.)]\s+|[0-9]{1,3}[、）]\s*)\S")
_FENCE = re.compile(r"(?:`{3,}+|~{3,}+)[^`]*$")
_UNDERLINE = re.compile(r"={3,}|-{3,}")


def shape_fault(text: str, limit: int) -> str | None:
    """Say why the text is not one claim, or return None if it is. A limit of 0 accepts any shape.

    A text that cannot be cut without changing its meaning is one claim, however long.
    """
    fault = _fault(text, limit)
    return fault if fault and not _is_indivisible(split_claims(text, limit), limit) else None


def split_claims(text: str, limit: int = 200) -> list[str]:
    """Cut the text into pieces that each pass `shape_fault`. Markup is dropped, and no word is.

    Each piece starts with all the headings and lead-ins that it stood under. No sentence is ever cut, so a
    piece may be longer than `limit`.
    """
    if limit > 0:
        pieces = _pieces(text, limit)
        if all(not _fault(it, limit) or _is_indivisible(_pieces(it, limit), limit) for it in pieces):
            return pieces
    return [text.strip()] if text.strip() else []


def _pieces(text: str, limit: int) -> list[str]:
    claims = []
    for piece in read_pieces(read_outline(text.strip())):
        # A lead-in's colon, unlike its full stop, keeps the piece from being split again.
        context = [label if restricts(label) else label.rstrip(".") for label in piece.context]
        is_long = piece.kind in ("paragraph", "item") and len(introduce(context, piece.text)) > limit
        bodies = separate_statements(piece.text) if is_long else [piece.text]
        claims += [introduce(context, body) for body in bodies]
    return claims


def _is_indivisible(pieces: list[str], limit: int) -> bool:
    return len(pieces) == 1 and _fault(pieces[0], limit) is not None


def _fault(text: str, limit: int) -> str | None:
    if limit <= 0:
        return None
    text = text.strip()
    lines = [line.strip() for line in text.splitlines()]
    if len(lines) > 1 and (fault := _layout_fault(lines)):
        return fault
    if _HEADING.match(text):
        return "this starts with a heading" if len(lines) > 1 else "this is a heading"
    if len(text) > limit:
        return f"this is {len(text):,} characters long, over the limit of {limit:,}"
    return None


def _layout_fault(lines: list[str]) -> str | None:
    items = sum(1 for line in lines if _ITEM.match(line))
    if items > 1:
        return f"this is a list of {items:,} items"
    if any("|" in line and "--" in line and not line.strip("|-: ") for line in lines):
        return "this is a table"
    if any(_FENCE.match(line) for line in lines):
        return "this holds a block of code"
    if any(_HEADING.match(line) or _UNDERLINE.fullmatch(line) for line in lines):
        return "this has a heading"
    paragraphs = 1 + sum(1 for before, line in pairwise(lines) if line and not before)
    return f"this is {paragraphs:,} paragraphs" if paragraphs > 1 else None
