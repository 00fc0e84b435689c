"""Searching memories: the ranker's evidence, the priors that memories have, and the cut."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from compartment.core.scope import labels_of
from compartment.core.session import Session
from compartment.core.settings import read_setting
from compartment.errors import InvalidInput
from compartment.memory import hops, readings
from compartment.memory.table import MEMORIES, Filter, in_state, to_memory
from compartment.memory.timeline import Lines, find_rivals, held_on, in_order, is_in_the_present, outlook_of
from compartment.records import DateLike, Hit
from compartment.search import ranking, reranking
from compartment.search.arrays import Mask, Rows, Scores, numbers, union
from compartment.search.catalogue import Catalogue
from compartment.search.index import View
from compartment.search.ranking import Query, understand
from compartment.search.reranking import Contender
from compartment.storage.connection import Row
from compartment.storage.transactions import Snapshot
from compartment.text.dates import local_day, parse_day
from compartment.text.importance import STATEMENT
from compartment.text.periods import find_period, parse_until

# How many of the best candidates are checked for word order and for rivals.
_READ_CLOSELY = 12
_HANDFUL = 5
# How many replaced memories may lead a search to what replaced them.
_SIGNPOSTS = 3
# So many hits may lead one step further, and so many of what they lead to follow them.
_BEFORE_A_HOP, _HOPS = 2, 2
_NEARLY_AS_GOOD = 0.7
_ANY_EVIDENCE = 0.3
_AFTER_NARROW_FILTER = 0.3
_JUST_ABOVE = 1.001
_IMPORTANCE_WEIGHT = 0.2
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
    thorough: bool = False
    as_of: DateLike | None = None
    hop: bool = True


def search(session: Session, request: Search, query: Query | None = None) -> list[Hit]:
    """`query` is the request's text, if the caller has had it understood already."""
    ranking.check_limits(request.top_k, request.min_relevance)
    if not request.query.strip() and request.chosen.is_empty() and request.as_of is None:
        raise InvalidInput("The query is empty.", "Ask something, or give a filter such as a tag.")
    session.warm_up(MEMORIES)
    query = query or understand(request.query, session.engine.embedder(), local_day(session.now()))
    outlook = "now" if request.as_of is not None else outlook_of(request.query)
    about_the_user = hops.asks_about_the_user(request.query)
    if (hopping := request.hop and hops.is_question(request.query)) or about_the_user:
        readings.catch_up(session, in_part=about_the_user)
    with session.view(MEMORIES) as view:
        catalogue, snapshot = view.index.catalogue, view.snapshot
        then = _day_asked_about(request, query, snapshot) if outlook == "now" else None
        allowed, replaced = _reach(catalogue, snapshot, request, then)
        users = allowed & ~catalogue["reference"]
        if about_the_user:
            query = replace(query, browses=True)
            users &= np.isin(
                catalogue["key"], numbers(readings.keys_of_sorts(snapshot, readings.ABOUT_THE_USER))
            )
        match = ranking.Match(view, query)
        own = _rank(view, match, query, users, request, replaced)
        known = allowed if then is None else allowed & (catalogue["day"] <= then.toordinal())
        found = [contender.hit for contender in own]
        lines = Lines(snapshot, catalogue, known if outlook == "now" else known | replaced)
        neighbours = lines.neighbours(found, outlook)
        signposts = Lines(snapshot, catalogue, allowed).out_of_reach(found) if outlook == "now" else set()
        further = _one_hop(view, match, query, users, request, found) if hopping and not query.browses else []
        dated = _naming_the_date(view, query, users, request, own)
        general = []
        if (
            len(own) - len(signposts) < request.top_k
            and not query.browses
            and read_setting(snapshot, "reference_facts")
        ):
            general = _rank(view, match, query, allowed & catalogue["reference"], request)
    hits = [
        hit for group in (own, dated, general) for hit in reranking.settle(query, group, request.thorough)
    ]
    hits = [hit for hit in in_order(hits, neighbours, outlook) if hit.memory.id not in signposts]
    if then and not request.history:
        # What later replaced the answer of that time is no answer.
        successors = {hit.memory.superseded_by for hit in hits if hit.memory.discovered <= then}
        hits = [hit for hit in hits if hit.memory.discovered <= then or hit.memory.id not in successors]
    leading = {hit.memory.id: hit for hit in hits[:_BEFORE_A_HOP]}
    for hit in (*further, *hits):
        leading.setdefault(hit.memory.id, hit)
    return [*leading.values()][: request.top_k] if further else hits[: request.top_k]


def _one_hop(
    view: View, match: ranking.Match, query: Query, allowed: Mask, request: Search, found: list[Hit]
) -> list[Hit]:
    """A question may describe a thing and ask about it. One memory names it, and another has the answer."""
    catalogue = view.index.catalogue
    promise: dict[int, tuple[float, Hit]] = {}
    for hit in reversed(found[:_BEFORE_A_HOP]):
        if hit.score >= _NEARLY_AS_GOOD * found[0].score:
            reached = hops.one_hop(view.snapshot, request.query, hit, request.chosen.scope)
            promise |= {key: (weight * hit.score, hit) for key, weight in reached.items()}
    rows = catalogue.rows_of(sorted(promise))
    if not len(rows := rows[allowed[rows]]):
        return []
    keys, evidence = catalogue["key"][rows].tolist(), match.evidence(view.index.first_passages(rows))
    scores = np.array([promise[key][0] for key in keys]) * (
        _ANY_EVIDENCE + evidence.weighed(np.ones(len(keys)), False)
    )
    order = (-scores).argsort(kind="stable")[:_HOPS]
    last = found[:_BEFORE_A_HOP][-1]
    relevance = np.maximum(evidence.relevance, min(last.relevance, ranking.STRONG - 0.01))
    return _hits(view, evidence, order, np.full(len(keys), last.score), relevance, {})


def _day_asked_about(request: Search, query: Query, snapshot: Snapshot) -> date | None:
    """Return the day at whose end the answer should hold, unless that is now."""
    if request.as_of is not None:
        return parse_day(parse_until(request.as_of, snapshot.now), snapshot.now)
    if query.period is None or is_in_the_present(query.text):
        return None
    return query.period.last if query.period.last < local_day(snapshot.now) else None


def _reach(catalogue: Catalogue, snapshot: Snapshot, request: Search, then: date | None) -> tuple[Mask, Mask]:
    """Return the memories that a search is among, and the replaced ones outside those."""
    chosen = request.chosen.mask(catalogue, snapshot)
    if then and request.as_of is not None:
        return chosen & held_on(catalogue, snapshot, then), np.zeros_like(chosen)
    kept = chosen & in_state(catalogue, snapshot, "kept")
    if request.history:
        return kept, np.zeros_like(chosen)
    replaced = kept & catalogue["superseded"]
    if then and replaced.any():
        replaced &= ~held_on(catalogue, snapshot, then)
    return kept & ~replaced, replaced & ~catalogue["reworded"]


def _rank(
    view: View,
    match: ranking.Match,
    query: Query,
    allowed: Mask,
    request: Search,
    replaced: Mask | None = None,
) -> list[Contender[Hit]]:
    """A change may share no word with the question, so the best of the `replaced` take part too."""
    catalogue = view.index.catalogue
    if query.browses:
        passages = _browse(view, match, query, allowed, request.top_k)
    else:
        passages = match.shortlist(allowed, lambda: catalogue["day"], request.top_k)
        if replaced is not None and replaced.any():
            passages = union([passages, match.candidates(replaced, _SIGNPOSTS)])
    evidence, owners = match.evidence(passages), view.index.owners[passages]
    priors = _priors(catalogue, owners, query, labels_of(view.snapshot, request.project))
    order = ranking.best_of_each(owners, evidence.weighed(priors, query.browses))

    top = order[: reranking.DEPTH if request.thorough else _READ_CLOSELY]
    read = dict(zip(top.tolist(), view.passages(passages[top]), strict=True))
    terms = [passage["terms"] for passage in read.values()]
    evidence.wording[top] += match.word_order(terms)
    scores = evidence.weighed(priors, query.browses)
    scores *= ranking.company_prior(catalogue["day"][owners], scores)
    relevance = np.ones(len(passages)) if query.browses else evidence.relevance
    # A question about the past wants what held then.
    about_now = query.period is None or query.period.last >= local_day(view.snapshot.now)
    rivals = find_rivals(view, query, evidence, top, terms) if about_now and not query.browses else []
    for old, new in rivals:
        scores[new] = max(scores[new], scores[old] * _JUST_ABOVE)
        relevance[new] = max(relevance[new], relevance[old])

    order = order[(-scores[order]).argsort(kind="stable")]
    least = _least_relevance(view, request, allowed)
    order = order[relevance[order] >= least]
    order = order[allowed[owners[order]].cumsum() <= reranking.needed(request.top_k, request.thorough)]
    places = {at: place for place, at in enumerate(order.tolist())}
    return [
        Contender(
            hit,
            hit.passage,
            float(priors[at]),
            float(evidence.identifier[at]),
            standing=-(hit.memory.superseded_by is not None) - hit.memory.quarantined,
            outdated=frozenset(places[old] for old, new in rivals if new == at and old in places),
        )
        for at, hit in zip(places, _hits(view, evidence, order, scores, relevance, read), strict=True)
    ]


def _naming_the_date(
    view: View, query: Query, allowed: Mask, request: Search, found: list[Contender[Hit]]
) -> list[Contender[Hit]]:
    """The answer to "what is on 3 May?" may be a memory that names that day, and was learned on another."""
    period = query.period
    if not query.browses or period is None or period.relative:
        return []
    today, known = local_day(view.snapshot.now), {contender.hit.memory.id for contender in found}
    worded = replace(query, browses=False)
    return [
        replace(contender, outdated=frozenset())
        for contender in _rank(view, ranking.Match(view, worded), worded, allowed, request)
        if contender.hit.memory.id not in known
        and (named := find_period(contender.hit.passage, today))
        and not named.relative
        and period.first <= named.first <= named.last <= period.last
    ]


def _least_relevance(view: View, request: Search, allowed: Mask) -> float:
    if request.min_relevance is not None:
        return request.min_relevance
    least: float = read_setting(view.snapshot, "min_relevance")
    # A filter that leaves a handful of many has said most of what is relevant.
    narrowed = np.count_nonzero(allowed) <= _HANDFUL < np.count_nonzero(view.visible) // _HANDFUL
    return least * _AFTER_NARROW_FILTER if narrowed and not request.chosen.is_empty() else least


def _browse(view: View, match: ranking.Match, query: Query, allowed: Mask, top_k: int) -> Rows:
    """Return the candidates for a question that names a period or a filter, but no subject."""
    catalogue = view.index.catalogue
    if period := query.period:
        allowed = allowed & (catalogue["day"] >= period.first.toordinal())
        allowed &= catalogue["day"] <= period.last.toordinal()
    return match.with_newest(allowed, "created", top_k)


def _priors(catalogue: Catalogue, rows: Rows, query: Query, project: frozenset[str]) -> Scores:
    priors = ranking.priors(catalogue, rows, catalogue["day"][rows], query, project)
    priors *= 1 + _IMPORTANCE_WEIGHT * (catalogue["importance"][rows] - STATEMENT)
    priors[catalogue["superseded"][rows]] *= _SUPERSEDED
    priors[catalogue["quarantined"][rows]] *= _QUARANTINED
    return priors


def _hits(
    view: View,
    evidence: ranking.Evidence,
    order: Rows,
    scores: Scores,
    relevance: Scores,
    read: dict[int, Row],
) -> list[Hit]:
    """`read` holds the passages that were read already, by their position in `evidence`."""
    positions = order.tolist()
    if unread := [at for at in positions if at not in read]:
        read = read | dict(zip(unread, view.passages(evidence.passages[unread]), strict=True))
    records = view.records(view.index.owners[evidence.passages[order]]) if positions else []
    return [
        Hit(
            to_memory(record),
            score=scores.item(at),
            strong=relevance.item(at) >= ranking.STRONG,
            why=evidence.why(at),
            relevance=relevance.item(at),
            passage=record["text"][read[at]["start"] : read[at]["stop"]].strip(),
        )
        for at, record in zip(positions, records, strict=True)
    ]
