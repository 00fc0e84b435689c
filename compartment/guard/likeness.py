"""How much a text is like the anchors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from compartment.guard.records import Match
from compartment.guard.table import COLLECTION, to_anchor
from compartment.search.query import Query
from compartment.session import Session

ALERT = 0.5


@dataclass(frozen=True)
class Likeness:
    """`text` is the part that scored highest."""

    score: float = 0.0
    matches: tuple[Match, ...] = ()
    text: str = ""
    unavailable: str | None = None


def compare(session: Session, parts: Sequence[Query], project: str | None, namespace: str | None) -> Likeness:
    readable = [(part.text, part.vector) for part in parts if part.vector is not None]
    with session.view(COLLECTION) as view:
        catalogue, owners = view.index.catalogue, view.index.owners
        allowed = view.visible & catalogue.where("project", (None, project).__contains__) & catalogue["avoid"]
        if namespace:
            allowed &= catalogue.equals("namespace", namespace)
        passages = np.flatnonzero(allowed[owners])
        if not readable or not len(passages):
            return Likeness(unavailable="There is nothing that the model can compare.")
        cosines = np.array([vector for _, vector in readable]) @ view.index.vectors.unit(passages).T
        part, nearest = np.unravel_index(cosines.argmax(), cosines.shape)
        score = max(0.0, float(cosines[part, nearest]))
        (row,) = view.records(owners[passages[[nearest]]])
    return Likeness(score, (Match(to_anchor(row), score, exact=False),), readable[part][0])
