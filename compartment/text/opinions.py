"""Whether a new opinion takes the place of an old one.

Similarity cannot decide this: "tabs in Go" and "tabs in Python" lie closer than "uv" and "Poetry" for the
same job. So the wording decides, and since a wrong yes hides a memory, whatever is unclear is a no.
"""

from __future__ import annotations

import re

from compartment.text.alternatives import Row, rows_of, singular
from compartment.text.stances import Stance, Words, read_stance

_LONGEST = 400
# Names that no table knows count as rivals only when the model also finds the two opinions close.
_CLOSE = 0.5
_NUMBER = re.compile(r"[0-9][0-9.:]*(?:[ap]m|px|pt|h)?|two|three|four|five|six|eight|ten")
_COMPLAINT = re.compile(r"(?:was|were|is|are|got|felt|became) (?:too|(?:so )?(?:slow|buggy|flaky|bloated))\b")


def _forms(words: str) -> frozenset[str]:
    return frozenset(map(singular, words.split()))


# Of these one has one kind at a time, so even a mere liking for another kind is a change of mind.
_SETTINGS = _forms("answer theme explanation summary message tone quote indentation indent unit spelling")
# What can be done in one language, on one day or by one channel. Coffee can be had morning and evening.
_ARRANGED = _SETTINGS | _forms(
    "meeting standup call deploy deploying release review documentation comment temperature contacted "
    "notification update work working exercise exercising workout report 1:1 "
    "travel travelling commute commuting"
)
# Jobs for which people keep one tool.
_JOBS = _forms(
    "dependency management manager formatting linting hosting note taking tracking ci monitoring logging "
    "diagram editing editor chat email search navigation streaming music backup payment authentication "
    "orchestration control bundling call slide spreadsheet password styling analytics design"
)


def same_matter(new: str, old: str, similarity: float | None) -> bool:
    """Tell whether the new opinion surely replaces the old one, by reversing, changing or restating it.

    `similarity` is the cosine of the two under the model, or None when it cannot read them.
    """
    if max(len(new), len(old)) > _LONGEST:
        return False
    ours, theirs = read_stance(new), read_stance(old)
    if ours is None or theirs is None or not (ours.choice and theirs.choice):
        return False
    if (ours.holder, ours.topic) != (theirs.holder, theirs.topic) or not _comparable(ours, theirs):
        return False
    if _same_choice(ours, theirs):
        return True
    if not (ours.positive and theirs.positive):
        return False
    close = similarity is not None and similarity >= _CLOSE
    return _overturns(ours, theirs) or _picks_rival(ours, theirs) or (close and _refills_role(ours, theirs))


def _comparable(new: Stance, old: Stance) -> bool:
    """One can use a tool and hate it, or like dogs and not want one."""
    attitudes = {new.attitude, old.attitude}
    return len(attitudes) == 1 or new.switched or attitudes in ({"prefer", "like"}, {"prefer", "want"})


def _implied(*choices: Words) -> set[str]:
    return {word for choice in choices for name in choice for row in rows_of(name) for word in row.subject}


def _same_scope(new: Stance, old: Stance) -> bool:
    return set(new.scope) ^ set(old.scope) <= _implied(old.choice)


def _same_thing(one: Words, other: Words) -> bool:
    if len(one) != len(other):
        return False
    return all(
        a == b or any(_place(row, a) == _place(row, b) for row in rows_of(a))
        for a, b in zip(one, other, strict=True)
    )


def _place(row: Row, word: str) -> int | None:
    return row.alternatives.get(word)


def _same_choice(new: Stance, old: Stance) -> bool:
    """The same thing again, for or against."""
    if not (_same_thing(new.choice, old.choice) and new.scope == old.scope):
        return False
    if new.rejected == old.rejected:
        return True
    return (not old.rejected and _plainly_compares(new)) or (
        not new.rejected and new.attitude == old.attitude == "prefer" and not new.positive
    )


def _plainly_compares(stance: Stance) -> bool:
    """In "short emails to clients", what reads as the rejected side is really a scope."""
    return not stance.rejected or bool(rows_of(stance.rejected[0]))


def _overturns(new: Stance, old: Stance) -> bool:
    """One of the two names the other's choice as the thing that it turns down."""
    if not _same_scope(new, old):
        # "Reading on paper over screens" has one of its two sides in the scope.
        return (new.choice, new.scope, new.rejected) == (old.choice, old.rejected, old.scope) and bool(
            new.scope and old.scope
        )
    if _names(new.rejected, new.choice, old.choice):
        # Tea over coffee and then water over tea can both hold, and so can a liking for the runner-up.
        ranks_three = old.rejected and not _names(old.rejected, old.choice, new.choice)
        return new.switched or (not ranks_three and old.attitude != "like")
    if new.attitude == "prefer" and not new.rejected and _names(old.rejected, old.choice, new.choice):
        return True
    complaint = new.reason[: len(old.choice)] == old.choice and _COMPLAINT.match(
        " ".join(new.reason[len(old.choice) :])
    )
    return bool(complaint) and new.attitude == old.attitude == "prefer"


def _names(rejected: Words, beside: Words, choice: Words) -> bool:
    """In "dark over light themes" and "dark themes over light ones", the noun belongs to both sides."""
    named = set(rejected) - {"one"}
    return bool(named) and (named == set(choice) or (named <= set(choice) <= named | set(beside[1:])))


def _picks_rival(new: Stance, old: Stance) -> bool:
    """The two differ in one place only, and what stands there cannot both hold."""
    ours, theirs = set(new.choice + new.scope), set(old.choice + old.scope)
    shared = ours & theirs
    if not (_plainly_compares(new) and _plainly_compares(old)):
        return False
    for word in ours - shared:
        for other in theirs - shared:
            rest = (ours ^ theirs) - {word, other}
            if not rest and _NUMBER.fullmatch(word) and _NUMBER.fullmatch(other):
                return _changes_number(new, word, shared)
            for row in rows_of(word):
                rivals = _place(row, other) not in (None, _place(row, word))
                if "indentation" in row.subject:
                    rest = {extra for extra in rest if not _NUMBER.fullmatch(extra)}
                if (
                    rivals
                    and rest <= row.subject
                    and _excludes(row, word, new)
                    and _excludes(row, other, old)
                ):
                    return True
    return False


def _changes_number(new: Stance, number: str, shared: set[str]) -> bool:
    exclusive = new.attitude == "prefer" or (
        new.attitude != "judge" and bool(shared & (_SETTINGS | {"space"}))
    )
    return exclusive and (number in new.choice or (new.scope == (number,) and bool(shared & _ARRANGED)))


def _excludes(row: Row, word: str, stance: Stance) -> bool:
    """Tell whether the word, where it stands, rules out the others of its row."""
    others = set(stance.choice) - {word}
    chosen = word in stance.choice
    firm = stance.attitude in ("prefer", "want")
    if row.sort == "manner":
        alone = chosen or set(stance.scope) - row.subject == {word}
        return firm and alone and bool((others or set(stance.scope)) & _ARRANGED)
    if row.sort == "quality" and stance.attitude == "judge":
        return bool(stance.topic) and chosen and not others
    if row.sort == "quality":
        return chosen and (stance.attitude == "prefer" or bool(others & _SETTINGS))
    if not chosen or not all(other in row.subject or _NUMBER.fullmatch(other) for other in others):
        return False
    if row.sort == "broad":
        return stance.attitude == "prefer" and bool(stance.scope)
    return stance.attitude == "prefer" or (firm and "indentation" in row.subject)


def _refills_role(new: Stance, old: Stance) -> bool:
    """Two names are preferred for the same job."""
    if not (new.attitude == old.attitude == "prefer" and new.scope and set(new.scope) == set(old.scope)):
        return False
    if new.role and old.role:
        return new.named == old.named
    ours, theirs = rows_of(new.choice[0]), rows_of(old.choice[0])
    # Known names that share no row do different jobs, and a language or a format is no tool.
    unlike = (ours and theirs) or any(row.sort != "thing" for row in ours + theirs)
    return new.named and old.named and not unlike and new.scope[-1] in _JOBS
