"""The fragments into which vault format 1 cut what it imported, and which a new import makes whole.

A fragment is known by three things: its id follows from its text, it still has the stamp that such an
import gave it, and its words stand in the file that is imported again.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from compartment.memory.erased_texts import ErasedTexts
from compartment.memory.table import TABLE, is_live
from compartment.storage.connection import Row
from compartment.storage.transactions import Snapshot, is_erased
from compartment.text.cleaning import digest, normalise
from compartment.text.sentences import split_sentences
from compartment.transfer.identity import derived_id

UNTOUCHED = "changed IN (0, created) AND state_changed = 0 AND pack IS NULL"

# Sentences of this length and more, with their headings, were cut between any two words.
_CUT_CHARS = 150
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_CLAUSE_END = re.compile(r"[^\w\s'’]|\n|(?<=\s)(?=[A-Z])")
_JOINT = re.compile(r"[:;] ")
_LANGUAGE = re.compile(r"\(([\w+-]+)\) ")
_MARKUP = re.compile(r"\[\^[\w-]+\]|</?(?:details|summary)>")
_TAGS = re.compile(r"(?: #[\w/-]+)+$")


@dataclass(frozen=True)
class Whole:
    """A claim of the file that is imported now. `id` is the memory that stands for it, if it is live."""

    text: str
    id: str | None
    is_old: bool


def is_imported(row: Row) -> bool:
    mark = derived_id(row["namespace"], normalise(row["text"]))
    return row["id"] in (mark, derived_id(mark, row["project"]))


def successors(wholes: Sequence[Whole], rows: Sequence[Row], source: str | None) -> Iterator[tuple[Row, str]]:
    """Yield each of the rows that was cut from one file's claims, with the id of the claim."""
    index = _Index(wholes)
    found = [(row, whole) for row in rows if (whole := index.origin_of(row["text"]))]
    # One text in common may be chance, since many files share a source such as "Claude Code memory".
    names_a_file = (source or "").endswith((".md", ".markdown"))
    is_most = 3 * sum(len(row["text"]) for row, _ in found) > 2 * sum(len(whole.text) for whole in wholes)
    if names_a_file or is_most or len(found) + sum(whole.is_old for whole in wholes) > 1:
        yield from ((row, whole.id) for row, whole in found if whole.id)


def holds_a_withdrawn_part(snapshot: Snapshot, namespace: str, text: str) -> bool:
    """Whether the user erased a part of the text, or forgot, corrected or replaced it as a fragment."""
    erased = ErasedTexts(snapshot)
    for part in _parts(normalise(text)):
        if erased.bars({"namespace": namespace, "project": None, "digest": digest(part)}):
            return True
        if is_erased(snapshot.db, TABLE, derived_id(namespace, part)):
            return True
        rows = snapshot.select(TABLE, "digest = ? AND namespace = ?", [digest(part), namespace])
        if any(_is_withdrawn(snapshot, row) for row in rows):
            return True
    return False


def was_withdrawn_as(snapshot: Snapshot, id: str, text: str) -> bool:
    """Whether the user forgot, corrected or replaced the record when its text had no subject."""
    rows = snapshot.select(TABLE, "digest = ? AND ? IN (id, revision_of)", [digest(normalise(text)), id])
    return any(_was_ended_by_the_user(snapshot, row) for row in rows)


def _is_withdrawn(snapshot: Snapshot, row: Row) -> bool:
    if is_live(row, snapshot) or (row["changed"] and row["revision_of"] is None):
        return False
    return _was_ended_by_the_user(snapshot, row)


def _was_ended_by_the_user(snapshot: Snapshot, row: Row) -> bool:
    following = snapshot.select(TABLE, "id = ?", [row["superseded_by"]])
    return row["forgotten"] is not None or any(not is_imported(each) for each in following)


def _parts(text: str) -> set[str]:
    """Return each sentence and each entry of a list, with and without the labels before it."""
    sentences = split_sentences(text)
    parts: set[str] = set()
    for unit in {text, *sentences, *(entry for sentence in sentences for entry in _entries(sentence))}:
        labelled = unit.split(": ", 8)
        parts.update(": ".join(labelled[start:]) for start in range(len(labelled)))
    return {*parts, *(_TAGS.sub("", part) for part in parts)} - {text}


def _entries(sentence: str) -> list[str]:
    """All but the last entry of a list have given up their full stop, if they had one."""
    entries = sentence.split("; ")
    return [*entries, *(f"{entry}." for entry in entries[:-1])]


class _Index:
    def __init__(self, wholes: Sequence[Whole]) -> None:
        self._wholes = wholes
        self._holding: dict[object, set[int]] = defaultdict(set)
        for at, whole in enumerate(wholes):
            words = _WORD.findall(whole.text)
            clauses = [found for clause in _CLAUSE_END.split(whole.text) if (found := _WORD.findall(clause))]
            edges = [edge for clause in clauses for edge in ((None, clause[0]), (clause[-1], None))]
            for key in (*words, *pairwise(words), *edges):
                self._holding[key].add(at)

    def origin_of(self, fragment: str) -> Whole | None:
        """All of a fragment must stand in the file, but a label before it may be from another claim."""
        fragment = _MARKUP.sub("", fragment)
        segments = [
            words for text in _JOINT.split(_LANGUAGE.sub(r"\1: ", fragment)) if (words := _WORD.findall(text))
        ]
        if not segments or not (origins := self._with(segments[-1])):
            return None
        labelled = [self._with(words) for words in segments[:-1]]
        if not all(labelled):
            return None
        best = max(sorted(origins), key=lambda at: sum(at in holders for holders in labelled))
        return self._wholes[best]

    def _with(self, words: list[str]) -> set[int]:
        """Return the claims that hold the words in a row, from the start of a clause to the end of one."""
        first, *rest = sorted((self._of(word) for word in words), key=len)
        pairs = list(pairwise(words))
        return {
            at
            for at in first.intersection(*rest)
            if sum(at not in self._of(pair) for pair in pairs) <= len(pairs) // 4
            and (
                (at in self._of((None, words[0])) and at in self._of((words[-1], None)))
                or (len(self._wholes[at].text) > _CUT_CHARS and len(words) > 1)
            )
        }

    def _of(self, key: object) -> set[int]:
        return self._holding.get(key, set())
