"""The one ranker. Meaning, wording and identifiers are independent evidence, joined by soft OR:

    score = (-log(1 - p_meaning) - log(1 - p_wording) - log(1 - p_identifier)) * priors

Priors multiply, so they cannot lift what matched nothing. Each channel first names its best passages, and
only those are scored exactly.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import filterfalse, pairwise

import numpy as np
from numpy.typing import NDArray

from compartment.arguments import require_between
from compartment.embedding.embedder import Embedder, Vector
from compartment.errors import TooLarge
from compartment.search.arrays import Mask, Rows, Scores, among, best, union
from compartment.search.catalogue import Catalogue
from compartment.search.index import View
from compartment.text.language import STOP_WORDS
from compartment.text.periods import Period, find_period
from compartment.text.terms import STOP_TERMS, query_terms, stems

MAX_QUERY_CHARS = 20_000
_MAX_WORDS = 128
_MAX_IDENTIFIERS = 16

# With a time word, these ask what a period holds and name no subject: "what did we decide last week?"
_ABOUT_ANYTHING = STOP_WORDS | stems(
    "happen change decide decision agree learn discover discuss talk say tell work note store save remember "
    "memory fact new news update thing everything show list summarise summarize recap go find user "
    "решили решение случилось произошло изменилось обсуждали узнали делали нового "
    "决定 发生 讨论 改变 变化 做 改 学到 事"
)

CANDIDATES = 48
MAX_TOP_K = 1000
STRONG = 0.62

# As many as 16 bits can count, with room for each word's share to be rounded up.
_ALL_WORDS = 65_000
_MAX_MEANING = 0.88
_MAX_WORDING = 0.999
# A unique identifier outweighs all that the other channels can give a passage that lacks it.
_UNIQUE_IDENTIFIER = 12.0
_SAME_ORDER = 1.0
_SAME_PROJECT = 1.25
_PERIOD_BOOST = 3.0
_DAYS_BEFORE = 3.0
_DAYS_AFTER = 7.0


@dataclass(frozen=True)
class Query:
    """`vector` is None if the model cannot read the text. `browses` asks for all that the filters let by."""

    text: str
    words: list[str]
    identifiers: list[str]
    vector: Vector | None
    period: Period | None
    browses: bool


def understand(text: str, embedder: Embedder, today: date) -> Query:
    if len(text) > MAX_QUERY_CHARS:
        raise TooLarge(
            f"The query has {len(text):,} characters, and the limit is {MAX_QUERY_CHARS:,}.",
            "Ask a shorter question.",
        )
    terms = query_terms(text)
    period = find_period(text, today)
    browses = not text.strip()
    subject = text
    if period and not terms.identifiers:
        browses = _ABOUT_ANYTHING.issuperset(query_terms(period.rest).words)
        if period.relative:
            # A calendar date may stand in a text as well, but a stored "yesterday" meant another day.
            subject = period.rest
            terms = query_terms(subject)
    vector = embedder.embed([subject])[0]
    return Query(
        text, terms.words[:_MAX_WORDS], terms.identifiers[:_MAX_IDENTIFIERS], vector, period, browses
    )


@dataclass(frozen=True)
class Evidence:
    """What each channel says of some passages. `cosine` is the model's own, 0 where it has no view."""

    passages: Rows
    meaning: Scores
    wording: Scores
    identifier: Scores
    cosine: Scores
    relevance: Scores

    def weighed(self, priors: Scores, browsing: bool) -> Scores:
        """Return the scores. To a query with no subject, being there is evidence enough."""
        return (browsing + self.meaning + self.wording + self.identifier) * priors

    def why(self, position: int) -> dict[str, float]:
        """Return each channel's share of one passage's score."""
        meaning, wording = self.meaning.item(position), self.wording.item(position)
        identifier = self.identifier.item(position)
        total = meaning + wording + identifier or 1.0
        return {"meaning": meaning / total, "wording": wording / total, "identifier": identifier / total}


class Match:
    """One query against one index."""

    def __init__(self, view: View, query: Query) -> None:
        self._view = view
        self._index = view.index
        self._query = query
        self._visible = view.index.passages_of(view.visible)
        self._population = int(np.count_nonzero(self._visible))
        vectors, reach = view.index.vectors, view.snapshot.namespaces
        self._mean = vectors.mean if reach is None else vectors.mean_within(reach, self._visible)

    def shortlist(self, records: Mask, days: Callable[[], Rows], top_k: int) -> Rows:
        """Return the candidates, with those of the period that the query names. `days` dates all records."""
        count = max(CANDIDATES, 2 * top_k)
        passages = self.candidates(records, count)
        if period := self._query.period:
            return union([passages, self.candidates(records & _around(period, days()), count // 2)])
        return passages

    def with_newest(self, records: Mask, column: str, top_k: int) -> Rows:
        """Return the candidates for a query with no subject, with the latest records by a column."""
        rows = records.nonzero()[0]
        newest = rows[
            np.argsort(self._index.catalogue[column][rows], kind="stable")[-max(CANDIDATES, top_k) :]
        ]
        return union([self._index.first_passages(newest), self.candidates(records)])

    def candidates(self, records: Mask, count: int = CANDIDATES) -> Rows:
        """Return the passages of these records that either channel likes best."""
        allowed = self._index.passages_of(records)
        found = [self._best_worded(allowed, count)]
        found += (rows[allowed[rows]][-count:] for rows, _ in self._named)
        if self._query.vector is not None:
            found.append(self._index.vectors.nearest(self._query.vector - self._mean, allowed, count))
        return union(found)

    def nearest(self, records: Mask, count: int) -> tuple[Rows, Scores, Scores]:
        """Return the passages nearest by either channel, their cosines, and their shares of the words."""
        allowed, vector, vectors = self._index.passages_of(records), self._query.vector, self._index.vectors
        found = [self._best_worded(allowed, count)]
        if vector is not None:
            # What a write replaces must not hang on which index the machine has.
            found.append(vectors.nearest(vector, allowed, count, by="scan"))
        passages = union(found)
        cosines = np.zeros(len(passages)) if vector is None else np.vecdot(vectors.unit(passages), vector)
        return passages, cosines, np.minimum(self._coverage[passages] / _ALL_WORDS, 1)

    def evidence(self, passages: Rows) -> Evidence:
        cosine, centred, judged = self._cosines(passages)
        coverage = np.minimum(self._coverage[passages] / _ALL_WORDS, 1)
        identifier = np.zeros(len(passages))
        for rows, weight in self._named:
            identifier += weight * among(passages, rows)
        calibration = self._view.calibration
        distance = np.minimum((1 - cosine) / (1 - calibration.unrelated), 1)
        # Where the model has no view, wording must carry the judgement alone.
        doubt = np.where(judged, distance * (1 - coverage * coverage), 1 - np.sqrt(coverage))
        return Evidence(
            passages,
            meaning=-np.log1p(-np.minimum(np.maximum(centred, 0), _MAX_MEANING)),
            wording=self._wording(coverage),
            identifier=identifier,
            cosine=cosine,
            relevance=1 - np.maximum(doubt, 0) * np.exp(-identifier),
        )

    def wording_near(self, passages: Rows, weights: Scores) -> Scores:
        """Return the wording evidence of each column of passages. A word counts once, at its best weight."""
        coverage = np.zeros(passages.shape[1])
        for rows, share in self._words:
            coverage += share * (among(passages, rows) * weights).max(axis=0)
        return self._wording(coverage)

    def word_order(self, terms: Sequence[str]) -> Scores:
        """Return the evidence in the query's words standing together: "A calls B" is not "B calls A"."""
        shares = {word: share for word, (_, share) in zip(self._query.words, self._words, strict=True)}
        pairs = {(first, second): shares[first] + shares[second] for first, second in pairwise(shares)}
        if not pairs:
            return np.zeros(len(terms))
        neighbours = (pairwise(filterfalse(STOP_TERMS.__contains__, text.split(" "))) for text in terms)
        found = [sum(map(pairs.__getitem__, pairs.keys() & theirs)) for theirs in neighbours]
        return np.multiply(found, _SAME_ORDER * self._view.calibration.wording / sum(pairs.values()))

    def _best_worded(self, allowed: Mask, count: int) -> Rows:
        # The holders of one rare word set a bar that rules out most holders of the common ones.
        bar = 1
        for rows in sorted((rows for rows, _ in self._words if len(rows) >= count), key=len)[:1]:
            reached = self._coverage.take(rows[allowed.take(rows)])
            if len(reached) >= count:
                bar = max(bar, int(np.partition(reached, -count)[-count]))
        rows = ((self._coverage >= bar) & allowed).nonzero()[0]
        return rows[best(self._coverage[rows], count)]

    def _wording(self, coverage: Scores) -> Scores:
        wording: Scores = -self._view.calibration.wording * np.log1p(-np.minimum(coverage, _MAX_WORDING))
        return wording

    def _cosines(self, passages: Rows) -> tuple[Scores, Scores, Mask]:
        """Return the plain cosines, those with the vault's mean taken away, and where they mean anything."""
        query = self._query.vector
        if query is None:
            return np.zeros(len(passages)), np.zeros(len(passages)), np.zeros(len(passages), np.bool_)
        mean = self._mean
        vectors = self._index.vectors.unit(passages)
        # vecdot, because a matrix product this small would wake BLAS's threads for nothing.
        cosine, towards_mean = np.vecdot(vectors, query), np.vecdot(vectors, mean)
        shared, offset = float(mean @ mean), float(query @ mean)
        lengths = np.sqrt((1 - 2 * towards_mean + shared) * (1 - 2 * offset + shared))
        judged = self._index.vectors.readable(passages)
        return cosine, judged * (cosine - towards_mean - offset + shared) / np.maximum(lengths, 1e-6), judged

    @cached_property
    def _words(self) -> list[tuple[Rows, float]]:
        """For each word of the query, its passages and its share, which grows with its rarity."""
        db = self._view.snapshot.db
        postings = [self._seen(self._index.keywords.holding(db, word)) for word in self._query.words]
        rarities = [self._rarity(len(rows)) for rows in postings]
        return [(rows, rarity / sum(rarities)) for rows, rarity in zip(postings, rarities, strict=True)]

    @cached_property
    def _coverage(self) -> NDArray[np.uint16]:
        """For every passage, the share of the query's words that it holds, in parts of `_ALL_WORDS`."""
        coverage = np.zeros(len(self._visible), np.uint16)
        for rows, share in self._words:
            np.add.at(coverage, rows, np.uint16(math.ceil(share * _ALL_WORDS)))
        return coverage

    @cached_property
    def _named(self) -> list[tuple[Rows, float]]:
        """For each identifier of the query, its passages and its weight, which falls as they grow many."""
        db, identifiers = self._view.snapshot.db, self._query.identifiers
        postings = [self._seen(self._index.keywords.naming(db, identifier)) for identifier in identifiers]
        return [(rows, _UNIQUE_IDENTIFIER / math.sqrt(len(rows))) for rows in postings if len(rows)]

    def _seen(self, rows: Rows) -> Rows:
        """Rarity is counted within the caller's reach, or a score would tell of other namespaces."""
        return rows if self._view.snapshot.namespaces is None else rows[self._visible[rows]]

    def _rarity(self, holders: int) -> float:
        holders = max(holders, 1)
        return math.log1p((max(self._population - holders, 0) + 0.5) / (holders + 0.5))


def check_limits(top_k: int, min_relevance: float | None) -> None:
    require_between("top_k", top_k, 1, MAX_TOP_K)
    require_between("min_relevance", min_relevance, 0, 1)


def priors(catalogue: Catalogue, rows: Rows, days: Rows, query: Query, project: frozenset[str]) -> Scores:
    """Return the priors that any record has: its day (an ordinal), and a label among `project`."""
    found = _period_prior(query.period, days) if query.period else np.ones(len(rows))
    for label in project:
        found[catalogue.equals("project", label, rows)] *= _SAME_PROJECT
    return found


def company_prior(groups: Rows, scores: Scores) -> Scores:
    """Favour what came together with a good match, in one conversation or on one day. The best stays best."""
    rising = scores.argsort()
    leaders = dict(zip(groups[rising].tolist(), scores[rising].tolist(), strict=True))
    return 1 + np.array([*map(leaders.get, groups.tolist())], np.float64) / (
        max(leaders.values(), default=0) or 1
    )


def _around(period: Period, days: Rows) -> Mask:
    """Return which days (ordinals) are near enough to a period for `_period_prior` to matter."""
    return (days >= period.first.toordinal() - _DAYS_BEFORE) & (days <= period.last.toordinal() + _DAYS_AFTER)


def _period_prior(period: Period, days: Rows) -> Scores:
    """Favour what was learned in a period, and less so just outside it: things are told after they happen."""
    early = np.maximum(period.first.toordinal() - days, 0) / _DAYS_BEFORE
    late = np.maximum(days - period.last.toordinal(), 0) / _DAYS_AFTER
    prior: Scores = 1 + _PERIOD_BOOST * np.exp(-early - late)
    return prior


def best_of_each(owners: Rows, scores: Scores) -> Rows:
    """Return the position of each owner's best passage, best first. Of equals, the later owner leads."""
    order = np.lexsort((-owners, -scores))
    if len(set(owners.tolist())) == len(owners):
        return order
    _, firsts = np.unique(owners[order], return_index=True)
    return order[np.sort(firsts)]
