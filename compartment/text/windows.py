"""Overlapping windows of a long text, each short enough to embed without blurring it."""

from __future__ import annotations

import re

WINDOW_CHARS = 600
OVERLAP_CHARS = 120

_BREAKS = (re.compile(r"[.!?]\s+|[。！？]|\n\s*"), re.compile(r"\s+|[，、]"))


def windows(text: str) -> list[tuple[int, int]]:
    """Return (start, stop) offsets that cover the text, cut between sentences or else between words."""
    spans = []
    start = 0
    while len(text) - start > WINDOW_CHARS:
        stop = _breaks(text, start + WINDOW_CHARS // 2, start + WINDOW_CHARS)[-1]
        spans.append((start, stop))
        start = _breaks(text, stop - OVERLAP_CHARS, stop - 1)[0]
    return [*spans, (start, len(text))]


def _breaks(text: str, low: int, high: int) -> list[int]:
    for pattern in _BREAKS:
        if found := [match.end() for match in pattern.finditer(text, low, high)]:
            return found
    return [low, high]
