"""Which words of a hit are also in the query."""

from __future__ import annotations

import re
from itertools import groupby

from compartment.text.terms import STOP_TERMS, terms

# Thai, kana and Han, which put no space between words.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[^\\W_{_UNSPACED}]+")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_START_OF_HASH = re.compile(r"[0-9a-f]{6,}")


def marked(text: str, query: str) -> list[tuple[str, bool]]:
    """Cut a text into pieces, each with whether it matches."""
    wanted = set(terms(query)) - STOP_TERMS
    hashes = tuple(_START_OF_HASH.findall(query.lower()))
    spans = [
        word.span()
        for word in _WORD.finditer(text)
        if wanted.intersection(terms(word[0])) or word[0].lower().startswith(hashes)
    ]
    for term in filter(_UNSPACED_RUN.fullmatch, wanted):
        spans += (found.span() for found in re.finditer(term, text))
    places = {place for span in spans for place in range(*span)}
    return [
        ("".join(text[place] for place in run), matches)
        for matches, run in groupby(range(len(text)), places.__contains__)
    ]
