"""Of two statements that answer a question differently, the newer comes first."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

import numpy as np

from compartment.search.arrays import Rows, Scores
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
