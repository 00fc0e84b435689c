"""Regular expressions that can hang nothing, neither while they are compiled nor while they are sought."""

from __future__ import annotations

import time
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

import regex

from compartment.errors import InvalidInput, TooLarge
from compartment.guard.records import Anchor
from compartment.text.secrets import without_private

MAX_PATTERN_CHARS = 1000
SECONDS_EACH = 0.1
SECONDS_IN_ALL = 0.5

_MAX_UNROLLED = 20_000
_CONTEXT_CHARS = 100
_PRIVATE = "[private]"
_VERBOSE_OR_COMMENT = regex.compile(r"\(\?(?:\w*x[\w-]*[:)]|#)")
_TOKEN = regex.compile(r"(?s)\\.|\[\^?\]?(?:\\.|[^\]])*\]|\{(\d+)(?:,\d*)?\}|.")


class Found(NamedTuple):
    """`excerpt` is the match amid its line, or None if the search could not be finished."""

    anchor: Anchor
    excerpt: str | None


@lru_cache(maxsize=1024)
def compiled(pattern: str) -> regex.Pattern[str]:
    if len(pattern) > MAX_PATTERN_CHARS or _unrolled_size(pattern) > _MAX_UNROLLED:
        raise TooLarge(
            f"The pattern has over {MAX_PATTERN_CHARS:,} characters, or repeats to over {_MAX_UNROLLED:,}.",
            "Simplify it, or make several rules of it.",
        )
    if _VERBOSE_OR_COMMENT.search(pattern):
        raise InvalidInput("A pattern cannot be verbose or hold comments.", "Explain it in the rule's text.")
    try:
        expression = regex.compile(pattern, regex.MULTILINE)
        matches_anything = all(expression.search(text, timeout=SECONDS_IN_ALL) for text in ("", "a"))
    except (regex.error, ValueError, KeyError, RecursionError, MemoryError, TimeoutError) as error:
        raise InvalidInput(f"The pattern is no usable regular expression: {error}.") from None
    if matches_anything:
        raise InvalidInput("The pattern matches even an empty text.", "For every call of a tool, use `.`.")
    return expression


def _unrolled_size(pattern: str) -> int:
    """The compiler writes out each repeat's least count, and has no timeout."""
    sizes, last = [0], 0
    for token in _TOKEN.finditer(pattern):
        if token[0] == "(":
            sizes.append(0)
            continue
        if token[0] == ")" and len(sizes) > 1:
            last = added = sizes.pop()
        elif token[1] or token[0] == "+":
            added = last * int(token[1] or 1)
        else:
            last = added = 1
        sizes[-1] += added
    return sum(sizes)


def seek(rules: Sequence[Anchor], texts: Sequence[str], tools: Sequence[str]) -> list[Found]:
    """Return the rules that match, and those that block but could not be ruled out. The first go first.

    `tools` are the names of the tool that is called, if one is.
    """
    deadline = time.monotonic() + SECONDS_IN_ALL
    found = []
    for rule in rules:
        if tools and rule.tool and not any(fnmatchcase(it.casefold(), rule.tool.casefold()) for it in tools):
            continue
        try:
            if excerpt := _excerpt(rule, texts, deadline):
                found.append(Found(rule, excerpt))
        except (TimeoutError, MemoryError, InvalidInput):
            if rule.blocks:
                found.append(Found(rule, None))
    return found


def _excerpt(rule: Anchor, texts: Sequence[str], deadline: float) -> str | None:
    _seconds_until(deadline)
    expression = compiled(rule.pattern or "")
    deadline = min(deadline, time.monotonic() + SECONDS_EACH)
    for text in texts:
        if match := expression.search(text, timeout=_seconds_until(deadline), concurrent=True):
            # A rule holds for private text too, but the excerpt is kept.
            if (public := without_private(text)) != text:
                text = public
                match = expression.search(text, timeout=_seconds_until(deadline), concurrent=True)
            if match is None:
                return _PRIVATE
            start = max(text.rfind("\n", 0, match.start()) + 1, match.start() - _CONTEXT_CHARS)
            return match.string[start : match.end()] + text[match.end() :].partition("\n")[0] or " "
    return None


def _seconds_until(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return left
