"""Searching turns. A turn means little without those around it, so each is scored in its context."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from compartment.conversations.records import TurnHit
from compartment.conversations.table import DAY_MICROS, TURNS, Filter, heading_of, to_turn
from compartment.conversations.transcripts import NOTHING, Surroundings
from compartment.core.scope import labels_of
from compartment.core.session import Session
from compartment.core.settings import read_setting
from compartment.errors import InvalidInput
from compartment.search import ranking, reranking
from compartment.search.arrays import Mask, Rows, Scores, among
from compartment.search.catalogue import Catalogue
from compartment.search.index import View
from compartment.search.ranking import Query, understand
from compartment.search.reranking import Contender
from compartment.storage.connection import Row
from compartment.storage.instants import micros_of
from compartment.text.dates import end_of_day, local_day, local_time, start_of_day
from compartment.text.terms import query_terms, stems, terms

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
# An answer names things. So the best few gain by the names and numbers that the query does not have.
_READ_CLOSELY = 12
_MOST_PARTICULARS = 4
_PARTICULARS_POWER = 0.35
_PARTICULAR = re.compile(r"(?<=[^.!?\s] )[A-Z\d]\w+")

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

_QUESTION = re.compile(r"(?:^|(?<=[.!?\n]))[^.!?\n]*\?")
_QUESTION_CHARS = 300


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


def _priors(view: View, query: Query, passages: Rows, theirs: Mask, project: str | None) -> Scores:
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


@dataclass(frozen=True)
class Search:
    query: str
    chosen: Filter
    top_k: int
    min_relevance: float | None
    project: str | None
    thorough: bool


def search(session: Session, request: Search) -> list[TurnHit]:
    ranking.check_limits(request.top_k, request.min_relevance)
    if not request.query.strip() and request.chosen == Filter():
        raise InvalidInput("The query is empty.", "Ask something, or give a filter such as a date.")
    session.warm_up(TURNS)
    query = understand(request.query, session.engine.embedder(), local_day(session.now()))
    with session.view(TURNS) as view:
        contenders = _rank(view, query, request)
    return reranking.settle(query, contenders, request.thorough)[: request.top_k]


def _rank(view: View, query: Query, request: Search) -> list[Contender[TurnHit]]:
    index, catalogue = view.index, view.index.catalogue
    allowed = request.chosen.mask(catalogue, view.snapshot)
    query, theirs = without_speakers(query, catalogue, allowed)
    match = ranking.Match(view, query)
    if query.browses:
        allowed &= _in_period(view, query)
        passages = match.with_newest(allowed, "at", request.top_k)
    else:
        passages = match.shortlist(allowed, lambda: days_of(view), request.top_k)
    if not len(passages):
        return []
    around = Surroundings(index, Filter().mask(catalogue, view.snapshot), passages)
    # An answer may share nothing with the query but the question before it.
    replies = around.beside(passages, 1)
    passages = np.union1d(passages, replies[(replies != NOTHING) & allowed[index.owners[replies]]])
    reading = read_in_context(view, match, around, passages)
    evidence, turns = reading.evidence, index.owners[passages]
    priors = _priors(view, query, passages, theirs, request.project)
    scores = evidence.weighed(priors, query.browses)
    scores *= ranking.company_prior(catalogue["thread"][turns], scores)
    relevance = np.ones(len(passages)) if query.browses else evidence.relevance
    order = ranking.best_of_each(turns, scores)
    least = (
        read_setting(view.snapshot, "min_relevance")
        if request.min_relevance is None
        else request.min_relevance
    )
    order = order[relevance[order] >= least]
    if len(top := order[:_READ_CLOSELY]) and not query.browses:
        scores[top] *= _by_particulars(view, passages[top], request.query, allowed)
        order = order[(-scores[order]).argsort(kind="stable")]
    order = order[: reranking.needed(request.top_k, request.thorough)]

    sides = [around.turns_beside(turns[order], step).tolist() for step in (-1, 1)]
    wanted = np.setdiff1d([turns[order], *sides], [NOTHING]).astype(np.intp)
    records = dict(zip(wanted.tolist(), view.records(wanted), strict=True))
    contenders = []
    for at, window, *beside in zip(order.tolist(), view.passages(passages[order]), *sides, strict=True):
        record = records[turns[at]]
        hit = TurnHit(
            to_turn(record),
            score=float(scores[at]),
            context=[to_turn(records[row]) for row in (beside[0], turns[at], beside[1]) if row != NOTHING],
            passage=record["text"][window["start"] : window["stop"]].strip(),
            strong=bool(relevance[at] >= ranking.STRONG),
            relevance=float(relevance[at]),
            why=evidence.why(at),
        )
        asked = (
            _questions(records[beside[0]]) if request.thorough and reading.questions[at] != NOTHING else ""
        )
        text = asked + heading_of(record["speaker"]) + hit.passage
        contenders.append(Contender(hit, text, float(priors[at]), float(evidence.identifier[at])))
    return contenders


def _by_particulars(view: View, passages: Rows, query: str, allowed: Mask) -> Scores:
    known = set(terms(" ".join([query, *view.index.catalogue.counts("speaker", allowed)])))
    texts = (
        record["text"][window["start"] : window["stop"]]
        for record, window in zip(
            view.records(view.index.owners[passages]), view.passages(passages), strict=True
        )
    )
    counts = [len(set(terms(" ".join(_PARTICULAR.findall(text)))) - known) for text in texts]
    factors: Scores = (1 + np.minimum(counts, _MOST_PARTICULARS)) ** _PARTICULARS_POWER
    return factors


def _in_period(view: View, query: Query) -> Mask:
    now, period, times = view.snapshot.now, query.period, view.index.catalogue["at"]
    if period is None:
        return np.ones(len(times), np.bool_)
    inside: Mask = times <= micros_of(period.last, now, end_of_day)
    # A period with no start begins on a day that has no instant in UTC.
    return (
        inside if period.first.year == 1 else inside & (times >= micros_of(period.first, now, start_of_day))
    )


def _questions(record: Row) -> str:
    """Return what a turn asked at its end, to be read before the answer."""
    asked = " ".join(found.strip() for found in _QUESTION.findall(record["text"][-_QUESTION_CHARS:]))
    return f"{heading_of(record['speaker'])}{asked} " if asked else ""
