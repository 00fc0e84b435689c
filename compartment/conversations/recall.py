"""Searching turns: the candidates, their scores in context, and the turns around each hit."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from compartment.conversations import scoring
from compartment.conversations.filters import Filter
from compartment.conversations.records import TurnHit
from compartment.conversations.surroundings import NOTHING, Surroundings
from compartment.conversations.table import TURNS, heading_of, to_turn
from compartment.errors import InvalidInput
from compartment.known_settings import read_setting
from compartment.search import ranking, reranking
from compartment.search.arrays import Mask
from compartment.search.query import Query, understand
from compartment.search.reranking import Contender
from compartment.search.view import View
from compartment.session import Session
from compartment.storage.connection import Row
from compartment.storage.instants import micros_of
from compartment.text.dates import end_of_day, local_day, start_of_day

_QUESTION = re.compile(r"(?:^|(?<=[.!?\n]))[^.!?\n]*\?")
_QUESTION_CHARS = 300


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
    query, theirs = scoring.without_speakers(query, catalogue, allowed)
    match = ranking.Match(view, query)
    if query.browses:
        allowed &= _in_period(view, query)
        passages = match.with_newest(allowed, "at", request.top_k)
    else:
        passages = match.shortlist(allowed, lambda: scoring.days_of(view), request.top_k)
    if not len(passages):
        return []
    around = Surroundings(index, Filter().mask(catalogue, view.snapshot), passages)
    # An answer may share nothing with the query but the question before it.
    replies = around.beside(passages, 1)
    passages = np.union1d(passages, replies[(replies != NOTHING) & allowed[index.owners[replies]]])
    reading = scoring.read_in_context(view, match, around, passages)
    evidence, turns = reading.evidence, index.owners[passages]
    priors = scoring.priors(view, query, passages, theirs, request.project)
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
