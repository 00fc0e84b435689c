"""What held when: the newer statement first, searches that look back, and hits that lead on to today."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from datetime import date
from itertools import chain
from typing import Literal

import numpy as np

from compartment.memory import judgements
from compartment.memory.table import TABLE, is_binned, to_memory
from compartment.records import Hit, Memory
from compartment.search.arrays import Mask, Rows, Scores, numbers
from compartment.search.catalogue import Catalogue
from compartment.search.index import View
from compartment.search.ranking import Evidence, Query
from compartment.storage.connection import Row
from compartment.storage.instants import from_micros, to_micros
from compartment.storage.transactions import Snapshot
from compartment.text.claims import shape_fault
from compartment.text.dates import end_of_day, local_day
from compartment.text.language import STOP_WORDS
from compartment.text.terms import NEWS, stems

# Words that an update may add, drop or exchange without changing the subject.
_LIGHT = STOP_WORDS | NEWS | stems("use run listen set serve today new still")
_SHARED_FRAME = 0.6
_VALUE_WORDS = 3

# When the older fits the question this much better, their difference is what was asked about:
# "What does Dana drink?" does not make rivals of "Dana likes tea" and "Dana likes jazz".
_BETTER_FIT = 0.15

#: What a query wants to know: what holds, what held earlier, or how the one became the other.
Outlook = Literal["now", "before", "changes"]

_BEFORE = re.compile(
    r"\b(?:previous(?:ly)?|former(?:ly)?|originally|(?<!\bis )(?<!\bare )(?<!\bbe )(?<!\bwas )used to"
    r"|did\b.*\buse to|(?:did|was|were|had)\b.*\b(?:before|earlier|prior to|at first|old)"
    r"|(?:switch|mov|migrat|chang)\w* (?:\w+ )?from(?=\W*$)|did\b.*\breplace(?=\W*$))\b",
    re.IGNORECASE,
)
_CHANGES = re.compile(
    r"\bwhat(?:['’]s| has| have)?(?: \w+)? changed\b|\b(?:any|what|recent) changes\b", re.IGNORECASE
)
_PRESENT = re.compile(r"\b(?:is|are|does|do|will)\b", re.IGNORECASE)
_PAST = re.compile(r"\b(?:was|were|did|had|as of|back in)\b", re.IGNORECASE)
_QUESTION_CHARS = 300
_ONE_CLAIM_CHARS = 200
_MOST_EARLIER = 3


def is_in_the_present(query: str) -> bool:
    """The date in "is the defence on 12 June?" is what is asked about, not the time of which it is asked."""
    return bool(_PRESENT.search(query)) and not _PAST.search(query)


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
        not NEWS.isdisjoint(new.split(" "))
        or all(any(not term.isalpha() for term in side) for side in (dropped, added))
        or min(len(dropped), len(added)) <= 1
        or max(len(dropped), len(added)) <= _VALUE_WORDS
        # Character pairs are no words to count.
        or not new.isascii()
    )


def differ_in_figures(first: Set[str], second: Set[str]) -> bool:
    """Say whether nothing but numbers and codes tells two statements apart."""
    return not first.isdisjoint(second) and not any(term.isalpha() for term in first ^ second)


def find_rivals(
    view: View, query: Query, evidence: Evidence, top: Rows, indexed: Sequence[str]
) -> list[tuple[int, int]]:
    """Return (older, newer) for the rivals at these positions of `evidence`, whose terms are `indexed`."""
    passages = evidence.passages[top]
    catalogue, rows = view.index.catalogue, view.index.owners[passages]
    if not (pairs := _alike(view, passages, evidence.identifier[top])):
        return []
    standing = _standing(catalogue, rows)
    terms = {at: substance(indexed[at]) for at in set(chain(*pairs))}
    cosine = evidence.cosine[top].tolist()
    asked = frozenset(query.words)

    def are_rivals(old: int, new: int) -> bool:
        if not (asked & terms[old]) <= terms[new] or not share_a_frame(terms[old], terms[new]):
            return False
        return reads_as_update(indexed[old], indexed[new]) and (
            differ_in_figures(terms[old], terms[new])
            or cosine[old] - cosine[new] < _BETTER_FIT * view.calibration.span
        )

    # Oldest first, so that a lift carries on through a chain of updates.
    pairs = sorted(
        (pair for pair in pairs if standing[pair[0]] < standing[pair[1]]), key=lambda pair: standing[pair[0]]
    )
    return [(int(top[old]), int(top[new])) for old, new in pairs if are_rivals(old, new)]


def _alike(view: View, passages: Rows, named: Scores) -> list[tuple[int, int]]:
    """Return the pairs of which the second could outdate the first, for all that vectors and labels say."""
    catalogue, rows = view.index.catalogue, view.index.owners[passages]
    vectors, judged = view.index.vectors.unit(passages), view.index.vectors.readable(passages)
    near = (np.vecdot(vectors[:, None], vectors) >= view.calibration.related) | ~(judged[:, None] & judged)
    olds, news = (side.tolist() for side in near.nonzero())
    if olds == news:
        return []
    namespaces, projects = catalogue["namespace"][rows].tolist(), catalogue["project"][rows].tolist()
    general, names = catalogue.equals("project", None, rows).tolist(), named.tolist()
    return [
        (old, new)
        for old, new in zip(olds, news, strict=True)
        if old != new
        and names[old] <= names[new]
        and namespaces[old] == namespaces[new]
        and (projects[old] == projects[new] or general[old] or general[new])
    ]


def _standing(catalogue: Catalogue, rows: Rows) -> list[tuple[bool, bool, int, int, int]]:
    """Return what orders rivals: being live, being trusted, then the day and instant they were last told."""
    names = ("superseded", "quarantined", "day", "created", "confirmed", "key")
    return [
        (
            not superseded,
            not quarantined,
            day if confirmed == created else max(day, local_day(from_micros(confirmed)).toordinal()),
            confirmed,
            key,
        )
        for superseded, quarantined, day, created, confirmed, key in zip(
            *(catalogue[name][rows].tolist() for name in names), strict=True
        )
    ]


def outlook_of(query: str) -> Outlook:
    query = query[:_QUESTION_CHARS]
    return "changes" if _CHANGES.search(query) else "before" if _BEFORE.search(query) else "now"


def held_on(catalogue: Catalogue, snapshot: Snapshot, day: date) -> Mask:
    """Return which memories were known by the end of a day, and neither replaced nor expired by then.

    An earlier wording never held, since an edit corrects.
    """
    end = to_micros(end_of_day(day))
    ended = snapshot.db.execute(
        f"SELECT group_concat(o.key) FROM {TABLE} AS o LEFT JOIN {TABLE} AS n ON n.id = o.superseded_by "
        "AND n.key != o.key WHERE o.superseded_by IS NOT NULL "
        "AND (o.revision_of IS NOT NULL OR coalesce(n.discovered <= ?, o.state_changed <= ?))",
        (day.isoformat(), end),
    ).fetchone()[0]
    held: Mask = (catalogue["day"] <= day.toordinal()) & (catalogue["until"] >= end)
    return held & ~np.isin(catalogue["key"], numbers(ended))


class Lines:
    """Follows hits along what replaced them, or what they replaced, as far as `allowed` reaches."""

    def __init__(self, snapshot: Snapshot, catalogue: Catalogue, allowed: Mask) -> None:
        self._snapshot = snapshot
        self._catalogue = catalogue
        self._allowed = allowed

    def neighbours(self, hits: list[Hit], outlook: Outlook) -> dict[str, list[Memory]]:
        """Map hits to the one memory that outdates each or, looking back, to those that each outdated."""
        memories = [hit.memory for hit in hits]
        if outlook != "now":
            return {memory.id: self._earlier(memory) for memory in memories}
        marked = judgements.doubts(self._snapshot, (memory.id for memory in memories))
        return {
            memory.id: self._later(memory, newer)
            for memory in memories
            if (newer := memory.superseded_by or marked.get(memory.id))
        }

    def out_of_reach(self, hits: list[Hit]) -> set[str]:
        """Return the ids of the replaced hits that were found only to lead to their successors."""
        ids = [hit.memory.id for hit in hits if hit.memory.superseded_by]
        rows = (row for id in ids for row in self._snapshot.select(TABLE, "id = ?", [id]))
        return {row["id"] for row in rows if not self._is_allowed(row)}

    def _later(self, memory: Memory, newer: str) -> list[Memory]:
        # What was split has many successors, and names just one.
        if memory.superseded_by and shape_fault(memory.text, _ONE_CLAIM_CHARS):
            return []
        line = [row for row in judgements.line_from(self._snapshot, newer) if self._is_allowed(row)]
        return [to_memory(row) for row in line[-1:] if not row["quarantined"] and row["id"] != memory.id]

    def _earlier(self, memory: Memory) -> list[Memory]:
        outdated = (
            "(superseded_by = ?1 AND id != ?1 AND revision_of IS NULL OR id IN "
            f"(SELECT older FROM {judgements.JUDGEMENTS} WHERE newer = ?1 AND verdict IN ('sure', 'unsure')))"
        )
        rows = self._snapshot.select(TABLE, outdated, [memory.id], "ORDER BY discovered DESC, created DESC")
        kept = [row for row in rows if self._is_allowed(row) and not is_binned(row, self._snapshot)]
        return [to_memory(row) for row in kept[:_MOST_EARLIER]]

    def _is_allowed(self, row: Row) -> bool:
        return bool(self._allowed[self._catalogue.rows_of([row["key"]])[0]])


def in_order(hits: list[Hit], neighbours: dict[str, list[Memory]], outlook: Outlook) -> list[Hit]:
    """Bring each hit's neighbours beside it. What leads is the newer, unless the query asks for the older."""
    if not any(neighbours.values()):
        return hits
    own = {hit.memory.id: hit for hit in hits}

    def beside(hit: Hit) -> Iterator[Hit]:
        for memory in neighbours.get(hit.memory.id, ()):
            found = own.get(memory.id, replace(hit, memory=memory, passage=memory.text))
            relevance = max(hit.relevance, found.relevance)
            yield replace(found, score=hit.score, relevance=relevance, strong=hit.strong or found.strong)

    ordered: dict[str, Hit] = {}
    for hit in hits:
        others = list(beside(hit))
        # A query that names a value, such as a port or a ticket, asks for the memory that holds it.
        named = hit.why["identifier"] > 0 and not any(
            own[it.memory.id].why["identifier"] for it in others if it.memory.id in own
        )
        leads = outlook == "changes" or (outlook == "now" and named)
        for each in (hit, *others) if leads else (*others, hit):
            ordered.setdefault(each.memory.id, each)
    return list(ordered.values())
