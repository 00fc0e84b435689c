"""Whether a new opinion takes the place of an old one."""

from __future__ import annotations

import re

_COMPARISON = re.compile(r"(.*\bprefers?) (.+) (?:over|to) (.+)")


def same_matter(new: str, old: str, similarity: float | None) -> bool:
    """Tell whether the new opinion surely replaces the old one."""
    ours, theirs = (_COMPARISON.fullmatch(text[:400].lower().rstrip(". ")) for text in (new, old))
    return bool(ours and theirs and ours.groups() == (theirs[1], theirs[3], theirs[2]))
