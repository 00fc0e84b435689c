"""Of two statements that answer a question differently, the newer comes first."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from compartment.search.arrays import Rows
from compartment.search.catalogue import Catalogue
from compartment.search.query import Query
from compartment.search.ranking import Evidence
from compartment.search.view import View
from compartment.storage.instants import from_micros
from compartment.text.dates import local_day
from compartment.text.rivals import differ_in_figures, reads_as_update, share_a_frame, substance

# When the older fits the question this much better, their difference is what was asked about:
# "What does Dana drink?" does not make rivals of "Dana likes tea" and "Dana likes jazz".
_BETTER_FIT = 0.15


def find_rivals(
    view: View, query: Query, evidence: Evidence, top: Rows, indexed: Sequence[str]
) -> list[tuple[int, int]]:
    """Return (older, newer) for the rivals at these positions of `evidence`, whose terms are `indexed`."""
    passages = evidence.passages[top]
    catalogue, rows = view.index.catalogue, view.index.owners[passages]
    standing = _standing(catalogue, rows)
    namespaces, projects = catalogue["namespace"][rows].tolist(), catalogue["project"][rows].tolist()
    general = catalogue.equals("project", None, rows).tolist()
    terms = [substance(text) for text in indexed]
    vectors = view.index.vectors.unit(passages)
    similarity = np.einsum("ik,jk->ij", vectors, vectors).tolist()
    cosine, named = evidence.cosine[top].tolist(), evidence.identifier[top].tolist()
    asked = frozenset(query.words)
    calibration = view.calibration

    def are_rivals(old: int, new: int) -> bool:
        judged = similarity[old][old] and similarity[new][new]
        if (judged and similarity[old][new] < calibration.related) or named[old] > named[new]:
            return False
        one_project = projects[old] == projects[new] or general[old]
        if namespaces[old] != namespaces[new] or not one_project:
            return False
        # The same words in another order, as in "A calls B" and "B calls A", are another statement.
        if sorted(indexed[old].split(" ")) == sorted(indexed[new].split(" ")):
            return False
        if not (asked & terms[old]) <= terms[new] or not share_a_frame(terms[old], terms[new]):
            return False
        return reads_as_update(indexed[old], indexed[new]) and (
            differ_in_figures(terms[old], terms[new])
            or cosine[old] - cosine[new] < _BETTER_FIT * calibration.span
        )

    pairs = combinations(sorted(range(len(top)), key=standing.__getitem__), 2)
    return [(int(top[old]), int(top[new])) for old, new in pairs if are_rivals(old, new)]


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
