"""Whether two statements give different answers to one question, judged by their terms."""

from __future__ import annotations

from collections.abc import Set

from compartment.text.terms import stems
from compartment.text.vocabulary import STOP_WORDS

# Words that an update may add, drop or exchange without changing the subject.
_LIGHT = STOP_WORDS | stems(
    "use run listen set serve now current currently today new change move switch update become instead "
    "longer still latest теперь сейчас"
)
_SHARED_FRAME = 0.6


def substance(terms: str) -> frozenset[str]:
    """Return the terms of a passage that say what it is about."""
    return frozenset(terms.split(" ")) - _LIGHT


def share_a_frame(first: Set[str], second: Set[str]) -> bool:
    """Say whether two statements are mostly the same words: "Dana lives in Paris", "Dana lives in Oslo"."""
    if differ_in_figures(first, second):
        return True
    return len(first & second) >= max(1, _SHARED_FRAME * min(len(first), len(second)))


def differ_in_figures(first: Set[str], second: Set[str]) -> bool:
    """Say whether nothing but numbers and codes tells two statements apart."""
    return not first.isdisjoint(second) and not any(term.isalpha() for term in first ^ second)
