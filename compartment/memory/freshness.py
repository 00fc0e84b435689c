"""Of two statements that answer a question differently, the newer comes first."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from compartment.search.arrays import Rows, Scores
from compartment.search.catalogue import Catalogue
from compartment.search.query import Query
from compartment.search.ranking import Evidence
from compartment.search.view import View
from compartment.storage.instants import from_micros
from compartment.text.dates import local_day
from compartment.text.rivals import differ_in_figures, share_a_frame, substance

_CONTENDERS = 12
# When the older fits the question this much better, their difference is what was asked about:
# "What does Dana drink?" does not make rivals of "Dana likes tea" and "Dana likes jazz".
_BETTER_FIT = 0.15


def put_newer_rivals_first(
    view: View, query: Query, evidence: Evidence, order: Rows, scores: Scores, relevance: Scores
) -> Rows:
    """Lift each newer rival just above the older, in `scores` and `relevance`, and return the order."""
    top = order[:_CONTENDERS]
    passages = evidence.passages[top]
    standing = _standing(view.index.catalogue, view.index.owners[passages])
    terms = [substance(passage["terms"]) for passage in view.passages(passages)]
    vectors = view.index.vectors.unit(passages)
    similarity = np.einsum("ik,jk->ij", vectors, vectors).tolist()
    cosine, named = evidence.cosine[top].tolist(), evidence.identifier[top].tolist()
    asked = frozenset(query.words)
    calibration = view.calibration

    def are_rivals(old: int, new: int) -> bool:
        judged = similarity[old][old] and similarity[new][new]
        if (judged and similarity[old][new] < calibration.related) or named[old] > named[new]:
            return False
        if not (asked & terms[old]) <= terms[new] or not share_a_frame(terms[old], terms[new]):
            return False
        return (
            differ_in_figures(terms[old], terms[new])
            or cosine[old] - cosine[new] < _BETTER_FIT * calibration.span
        )

    for old, new in combinations(sorted(range(len(top)), key=standing.__getitem__), 2):
        if are_rivals(old, new):
            scores[top[new]] = max(scores[top[new]], scores[top[old]] * 1.001)
            relevance[top[new]] = max(relevance[top[new]], relevance[top[old]])
    return order[np.argsort(-scores[order], kind="stable")]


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
