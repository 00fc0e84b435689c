"""What a conversation adds to the ranker's evidence: a turn means little without those around it."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from compartment.conversations.surroundings import NOTHING, Surroundings
from compartment.conversations.table import DAY_MICROS, heading_of
from compartment.known_projects import labels_of
from compartment.search import ranking
from compartment.search.arrays import Mask, Rows, Scores, among
from compartment.search.catalogue import Catalogue
from compartment.search.query import Query
from compartment.search.view import View
from compartment.text.dates import local_time
from compartment.text.terms import query_terms, stems

# What a query's word counts for when it stands in the question that a turn answers, next to it, or two away.
_IN_THE_QUESTION = 0.95
_NEXT_TO_IT = 0.55
_TWO_AWAY = 0.45
_QUESTION_MEANING = 0.7
_WORDING_WEIGHT = 1.4

_NAMED_SPEAKER = 2.0
_TELLS_THE_TIME = 1.7
# "Yes, that one" fits many questions and answers none, so a turn counts in full only from this length on.
_FULL_CHARS = 280
_LENGTH_POWER = 0.25

_ASKS_WHEN = re.compile(
    r"\s*(when (did|was|were|is|are|will|has|have)|how long"
    r"|(in |on )?(what|which) (year|month|week|day|date))\b",
    re.I,
)
_TIME_WORDS = stems(
    "yesterday today tomorrow tonight ago recently last next week weekend month year monday tuesday "
    "wednesday thursday friday saturday sunday january february march april june july august september "
    "october november december"
) | {str(year) for year in range(2010, 2040)}
_EPOCH_ORDINAL = 719_163


@dataclass(frozen=True)
class Reading:
    """Evidence for some passages, and for each the passage whose question it answers, if any."""

    evidence: ranking.Evidence
    questions: Rows


def without_speakers(query: Query, catalogue: Catalogue, allowed: Mask) -> tuple[Query, Mask]:
    """Take the names of speakers out of a query's words, and return which turns are theirs.

    A name asks what that person said. As a word it would match the others, who address them by it.
    """
    asked = frozenset(query.words)
    theirs = allowed & catalogue.where("speaker", lambda speaker: frozenset() < _name(speaker) <= asked)
    names = {word for speaker in catalogue.counts("speaker", theirs) for word in _name(speaker)}
    return replace(query, words=[word for word in query.words if word not in names] or query.words), theirs


@lru_cache(maxsize=4096)
def _name(speaker: str) -> frozenset[str]:
    return frozenset(query_terms(heading_of(speaker)).words)


def read_in_context(view: View, match: ranking.Match, around: Surroundings, passages: Rows) -> Reading:
    owners = view.index.owners
    before, after = around.beside(passages, -1), around.beside(passages, 1)
    answers = (before != NOTHING) & (owners[before] != owners[passages])
    answers &= view.index.catalogue["asks"][owners[before]]
    neighbours = np.stack([passages, before, after, around.beside(before, -1), around.beside(after, 1)])
    weights = np.array([[1], [_NEXT_TO_IT], [_NEXT_TO_IT], [_TWO_AWAY], [_TWO_AWAY]]).repeat(len(passages), 1)
    weights[1, answers] = _IN_THE_QUESTION
    own, asked = match.evidence(passages), match.evidence(before[answers])
    meaning, relevance = own.meaning.copy(), own.relevance.copy()
    meaning[answers] += _QUESTION_MEANING * asked.meaning
    relevance[answers] = np.maximum(relevance[answers], _IN_THE_QUESTION * asked.relevance)
    wording = _WORDING_WEIGHT * match.wording_near(neighbours, weights)
    return Reading(
        replace(own, meaning=meaning, wording=wording, relevance=relevance),
        np.where(answers, before, NOTHING),
    )


def priors(view: View, query: Query, passages: Rows, theirs: Mask, project: str | None) -> Scores:
    catalogue, turns = view.index.catalogue, view.index.owners[passages]
    found = ranking.priors(catalogue, turns, days_of(view, turns), query, labels_of(view.snapshot, project))
    found *= np.minimum(catalogue["length"][turns].clip(1) / _FULL_CHARS, 1) ** _LENGTH_POWER
    found[theirs[turns]] *= _NAMED_SPEAKER
    if _ASKS_WHEN.match(query.text):
        holders = (view.index.keywords.holding(view.snapshot.db, word) for word in _TIME_WORDS)
        found[np.any([among(passages, rows) for rows in holders], axis=0)] *= _TELLS_THE_TIME
    return found


def days_of(view: View, turns: Rows | slice = slice(None)) -> Rows:
    """Return the ordinal of each turn's day, by the user's present offset from UTC."""
    offset = local_time(view.snapshot.now).utcoffset()
    micros: Rows = view.index.catalogue["at"][turns] + (int(offset.total_seconds()) * 10**6 if offset else 0)
    return micros // DAY_MICROS + _EPOCH_ORDINAL
