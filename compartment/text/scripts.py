"""Which writing system a text is in."""

from __future__ import annotations

import re

_LETTER = re.compile(r"[^\W\d_]")
_LATIN = re.compile("[A-Za-z\u00c0-\u024f\u1e00-\u1eff]")
_IDEOGRAPH_OR_SYLLABLE = re.compile("[\u3040-\u9fff\uac00-\ud7af]")


def is_mostly_latin(text: str) -> bool:
    """Say whether Latin letters carry most of a text. One Han character says as much as three letters."""
    if text.isascii():
        return _LETTER.search(text) is not None
    letters = len(_LETTER.findall(text)) + 2 * len(_IDEOGRAPH_OR_SYLLABLE.findall(text))
    return len(_LATIN.findall(text)) > 0.6 * letters


def has_letters(text: str) -> bool:
    return _LETTER.search(text) is not None
