"""Numbers, times and stored text, as the panel words them."""

from __future__ import annotations

import os
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable
from datetime import datetime

# More than fits on any line of the panel.
_LINE_CHARS = 200


def counted(number: float, noun: str) -> str:
    return f"{number:,.10g} {noun}{'' if number == 1 else 's'}"


def duration(minutes: float) -> str:
    for unit, length in (("day", 1440), ("hour", 60)):
        if minutes % length == 0:
            return counted(minutes / length, unit)
    return counted(minutes, "minute")


def age(then: datetime, now: datetime) -> str:
    minutes = int((now - then).total_seconds() // 60)
    if minutes >= 7 * 1440:
        local = then.astimezone()
        return f"{local.day} {local:%b %Y}"
    for unit, length in (("day", 1440), ("hour", 60), ("minute", 1)):
        if minutes >= length:
            return f"{counted(minutes // length, unit)} ago"
    return "just now"


def prose(message: str) -> str:
    """Return a message that was written for a terminal with quotes for its backticks, and ~ for home."""
    home = re.escape(os.path.join(os.path.expanduser("~"), ""))
    return re.sub("`(.*?)`", r"“\1”", re.sub(rf"(?<![^\s'`]){home}", lambda _: f"~{os.sep}", message))


def fitted(text: str, measure: Callable[[str], int], width: int, lines: int) -> str:
    """Break text into at most `lines` lines of `width` pixels, ending in an ellipsis if there is more."""
    start = " ".join(text.split())[: _LINE_CHARS * (lines + 1)]
    rest = "".join("\ufffd" if unicodedata.category(c) in ("Cc", "Cs") else c for c in start)

    def room(text: str, suffix: str = "") -> int:
        lengths = range(1, min(len(text), _LINE_CHARS) + 1)
        return max(1, bisect_left(lengths, True, key=lambda length: measure(text[:length] + suffix) > width))

    done: list[str] = []
    while (fits := room(rest)) < len(rest):
        if len(done) == lines - 1:
            rest = rest[: room(rest, "…")]
            space = rest.rfind(" ", len(rest) * 3 // 4)
            rest = (rest[:space] if space > 0 else rest) + "…"
            break
        space = rest.rfind(" ", fits // 2, fits + 1)
        cut = space if space > 0 else fits
        done.append(rest[:cut])
        rest = rest[cut:].lstrip()
    return "\n".join([*done, rest])
