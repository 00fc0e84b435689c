"""Whether two statements give different answers to one question, judged by their terms."""

from __future__ import annotations

from collections.abc import Set

from compartment.text.terms import stems
from compartment.text.vocabulary import STOP_WORDS

_NEWS = stems("now current currently change move switch update become instead longer latest теперь сейчас")
# Words that an update may add, drop or exchange without changing the subject.
_LIGHT = STOP_WORDS | _NEWS | stems("use run listen set serve today new still")
_SHARED_FRAME = 0.6
_VALUE_WORDS = 3


def substance(terms: str) -> frozenset[str]:
    """Return the terms of a passage that say what it is about."""
    return frozenset(terms.split(" ")) - _LIGHT


def share_a_frame(first: Set[str], second: Set[str]) -> bool:
    """Say whether two statements are mostly the same words: "Dana lives in Paris", "Dana lives in Oslo"."""
    if differ_in_figures(first, second):
        return True
    return len(first & second) >= max(1, _SHARED_FRAME * min(len(first), len(second)))


def reads_as_update(old: str, new: str) -> bool:
    """Say whether, by their terms, one statement revises another and does not just go on about its subject.

    It does if it announces a change, exchanges a figure, or exchanges one word or a short value.
    """
    # The same words in another order, as in "A calls B" and "B calls A", are another statement.
    if sorted(old.split(" ")) == sorted(new.split(" ")):
        return False
    dropped, added = substance(old) - substance(new), substance(new) - substance(old)
    return (
        not _NEWS.isdisjoint(new.split(" "))
        or all(any(not term.isalpha() for term in side) for side in (dropped, added))
        or min(len(dropped), len(added)) <= 1
        or max(len(dropped), len(added)) <= _VALUE_WORDS
        # Character pairs are no words to count.
        or not new.isascii()
    )


def differ_in_figures(first: Set[str], second: Set[str]) -> bool:
    """Say whether nothing but numbers and codes tells two statements apart."""
    return not first.isdisjoint(second) and not any(term.isalpha() for term in first ^ second)
