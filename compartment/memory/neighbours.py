"""For each new memory, the few live ones that are near enough to be about the same matter."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from compartment.embedding.embedder import Vector
from compartment.engine import vector_bytes
from compartment.memory.drafts import Draft
from compartment.memory.filters import in_state
from compartment.memory.table import MEMORIES
from compartment.search.arrays import Mask, Rows
from compartment.search.query import Query
from compartment.search.ranking import Match
from compartment.search.vectors import Vectors
from compartment.search.view import View
from compartment.session import Session
from compartment.storage.passages import Passage
from compartment.text.rivals import share_a_frame, substance
from compartment.text.terms import query_terms

_NEAREST = 5
# Nobody reads `related` for the facts of a bulk load, and each one would cost a scan.
_MAX_FACTS_TO_RELATE = 200
# Opposite opinions can be far apart, so opinions are compared from this share of the way to "related".
_OPINION_REACH = 0.6
_EARLIER_UNREADABLE = 200
_SAME_TEXT = 0.95


@dataclass(frozen=True)
class Neighbour:
    """A stored memory, by `key`, or an earlier one of the same batch, by `position`.

    `similarity` is None where the model has no view. One that is not `related` is only near enough to be
    an opposite opinion.
    """

    similarity: float | None
    related: bool
    key: int | None = None
    position: int | None = None

    @property
    def alike(self) -> bool:
        """Whether it could be the very same text."""
        return self.similarity is None or self.similarity > _SAME_TEXT


@dataclass(frozen=True)
class Probe:
    """A memory to find neighbours for, by its first passage. `vector` is None if the model cannot read it."""

    text: str
    kind: str
    namespace: str
    terms: str
    vector: Vector | None

    @classmethod
    def of(cls, draft: Draft, passage: Passage) -> Probe:
        vector = np.frombuffer(passage.vector, np.int8).astype(np.float32)
        unit = vector / np.sqrt(vector @ vector) if passage.vector else None
        return cls(draft.text[passage.start : passage.stop], draft.kind, draft.namespace, passage.terms, unit)


def find_neighbours(
    session: Session, drafts: Sequence[Draft], passages: Sequence[list[Passage]]
) -> list[list[Neighbour]]:
    """Return the neighbours of each draft, nearest first."""
    found: list[list[Neighbour]] = [[] for _ in drafts]
    bulk = len(drafts) > _MAX_FACTS_TO_RELATE
    batch = _Batch(session.engine.embedder().model.dimensions) if len(drafts) > 1 else None
    for position, draft in enumerate(drafts):
        if bulk and draft.kind != "opinion":
            continue
        probe = Probe.of(draft, passages[position][0])
        # A view for each draft, so that searches get their turn during a long batch.
        with session.view(MEMORIES) as view:
            near = among_stored(view, probe)
            if batch:
                near += batch.meet(view, position, probe)
        found[position] = sorted(near, key=lambda neighbour: -(neighbour.similarity or 0))
    return found


def among_stored(view: View, probe: Probe) -> list[Neighbour]:
    index, catalogue = view.index, view.index.catalogue
    allowed = view.visible & in_state(catalogue, view.snapshot, "live") & ~catalogue["reference"]
    allowed &= catalogue.equals("namespace", probe.namespace)
    # Facts on the same subject must not crowd out the opinion that a new one replaces.
    opinions = catalogue.equals("kind", "opinion") if probe.kind == "opinion" else None
    groups = [allowed] if opinions is None else [allowed & opinions, allowed & ~opinions]
    neighbours: list[Neighbour] = []
    for records in groups:
        if probe.vector is not None:
            near = _by_meaning(view, index.vectors, index.passages_of(records), probe)
        else:
            near = [(row, None, True) for row in _by_wording(view, records, probe).tolist()]
        keys = [int(catalogue["key"][index.owners[row]]) for row, _, _ in near]
        neighbours += (
            Neighbour(similarity, related, key=key)
            for key, (_, similarity, related) in zip(keys, near, strict=True)
        )
    return neighbours


def _by_meaning(
    view: View, vectors: Vectors, allowed: Mask, probe: Probe
) -> list[tuple[int, float | None, bool]]:
    vector = probe.vector
    assert vector is not None
    # What a write replaces must not hang on which index the machine has.
    rows = vectors.nearest(vector, allowed, _NEAREST, by="scan")
    similarities = np.vecdot(vectors.unit(rows), vector).tolist()
    calibration = view.calibration
    least = calibration.unrelated + calibration.span * (_OPINION_REACH if probe.kind == "opinion" else 1)
    return [
        (row, similarity, similarity >= calibration.related)
        for row, similarity in zip(rows.tolist(), similarities, strict=True)
        if similarity >= least
    ]


def _by_wording(view: View, records: Mask, probe: Probe) -> Rows:
    words = query_terms(probe.text).words
    rows = Match(view, Query(probe.text, words, [], None, None, browses=False)).candidates(records, _NEAREST)
    ours = substance(probe.terms)
    return rows[[share_a_frame(ours, substance(theirs["terms"])) for theirs in view.passages(rows)]]


class _Batch:
    """The drafts so far, which no index holds yet."""

    def __init__(self, dimensions: int) -> None:
        self._vectors = Vectors(dimensions)
        self._positions: list[int] = []
        self._unreadable: list[tuple[int, frozenset[str]]] = []

    def meet(self, view: View, position: int, probe: Probe) -> list[Neighbour]:
        """Return a draft's neighbours among the earlier drafts, and add it to them."""
        if probe.vector is None:
            ours = substance(probe.terms)
            earlier = [
                at for at, theirs in self._unreadable[-_EARLIER_UNREADABLE:] if share_a_frame(ours, theirs)
            ]
            self._unreadable.append((position, ours))
            return [Neighbour(None, True, position=at) for at in earlier[-_NEAREST:]]
        near = _by_meaning(view, self._vectors, np.ones(len(self._positions), np.bool_), probe)
        self._vectors.append(vector_bytes(probe.vector))
        self._positions.append(position)
        return [
            Neighbour(similarity, related, position=self._positions[row]) for row, similarity, related in near
        ]
