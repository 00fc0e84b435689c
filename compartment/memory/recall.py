"""Searching memories: the ranker's evidence, the priors that memories have, and the cut."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from compartment.arguments import require_between
from compartment.errors import InvalidInput
from compartment.memory.filters import Filter, in_state
from compartment.memory.freshness import put_newer_rivals_first
from compartment.memory.listing import first_by
from compartment.memory.table import MEMORIES, to_memory
from compartment.records import Hit
from compartment.search import ranking
from compartment.search.arrays import Mask, Rows, Scores
from compartment.search.catalogue import Catalogue
from compartment.search.query import Query, understand
from compartment.search.view import View
from compartment.session import Session
from compartment.settings.definitions import read_setting
from compartment.text.cleaning import normalise
from compartment.text.dates import local_day
from compartment.text.importance import STATEMENT

MAX_TOP_K = 1000

_IMPORTANCE_WEIGHT = 0.2
_SAME_PROJECT = 1.25
_SUPERSEDED = 0.8
_QUARANTINED = 0.8


@dataclass(frozen=True)
class Search:
    query: str
    chosen: Filter
    top_k: int
    min_relevance: float | None
    project: str | None
    history: bool


def search(session: Session, request: Search) -> list[Hit]:
    require_between("top_k", request.top_k, 1, MAX_TOP_K)
    require_between("min_relevance", request.min_relevance, 0, 1)
    if not request.query.strip() and request.chosen.is_empty():
        raise InvalidInput("The query is empty.", "Ask something, or give a filter such as a tag.")
    query = understand(request.query, session.engine.embedder(), local_day(session.now()))
    with session.view(MEMORIES) as view:
        catalogue, snapshot = view.index.catalogue, view.snapshot
        allowed = request.chosen.mask(catalogue, snapshot)
        allowed &= in_state(catalogue, snapshot, "kept" if request.history else "live")
        own = allowed & ~catalogue["reference"]
        match = ranking.Match(view, query)
        if query.browses:
            return _browse(view, match, query, own, request)
        least = (
            read_setting(snapshot, "min_relevance")
            if request.min_relevance is None
            else request.min_relevance
        )
        return _rank(view, match, query, own, request, least)


def _rank(
    view: View, match: ranking.Match, query: Query, allowed: Mask, request: Search, least: float
) -> list[Hit]:
    catalogue = view.index.catalogue
    count = max(ranking.CANDIDATES, 2 * request.top_k)
    passages = match.candidates(allowed, count)
    if query.period:
        then = allowed & ranking.around(query.period, catalogue["day"])
        passages = np.union1d(passages, match.candidates(then, count))
    evidence = match.evidence(passages)
    owners = view.index.owners[passages]
    scores = evidence.total * _priors(catalogue, owners, query, request.project)
    relevance = evidence.relevance.copy()
    order = ranking.best_of_each(owners, scores)
    if query.period is None or query.period.last >= local_day(view.snapshot.now):
        order = put_newer_rivals_first(view, query, evidence, order, scores, relevance)
    return _hits(view, evidence, order[relevance[order] >= least][: request.top_k], scores, relevance)


def _browse(view: View, match: ranking.Match, query: Query, allowed: Mask, request: Search) -> list[Hit]:
    """Answer a question that names a period or a filter, but no subject: all that is there is relevant."""
    catalogue = view.index.catalogue
    if period := query.period:
        allowed = allowed & (catalogue["day"] >= period.first.toordinal())
        allowed &= catalogue["day"] <= period.last.toordinal()
    newest = first_by(catalogue, allowed, "created", -1, max(ranking.CANDIDATES, request.top_k))
    passages = np.union1d(np.searchsorted(view.index.owners, newest), match.candidates(allowed))
    evidence = match.evidence(passages)
    owners = view.index.owners[passages]
    scores = (1 + evidence.total) * _priors(catalogue, owners, query, request.project)
    order = ranking.best_of_each(owners, scores)[: request.top_k]
    return _hits(view, evidence, order, scores, np.ones(len(passages)))


def _priors(catalogue: Catalogue, rows: Rows, query: Query, project: str | None) -> Scores:
    priors: Scores = 1 + _IMPORTANCE_WEIGHT * (catalogue["importance"][rows] - STATEMENT)
    priors[catalogue["superseded"][rows]] *= _SUPERSEDED
    priors[catalogue["quarantined"][rows]] *= _QUARANTINED
    if project is not None:
        priors[catalogue.equals("project", normalise(project), rows)] *= _SAME_PROJECT
    if query.period:
        priors *= ranking.period_prior(query.period, catalogue["day"][rows])
    return priors


def _hits(
    view: View, evidence: ranking.Evidence, order: Rows, scores: Scores, relevance: Scores
) -> list[Hit]:
    passages = evidence.passages[order]
    records = view.records(view.index.owners[passages])
    return [
        Hit(
            to_memory(record),
            score=float(scores[position]),
            strong=bool(relevance[position] >= ranking.STRONG),
            why=evidence.why(position),
            relevance=float(relevance[position]),
            passage=record["text"][passage["start"] : passage["stop"]].strip(),
        )
        for position, record, passage in zip(order.tolist(), records, view.passages(passages), strict=True)
    ]
