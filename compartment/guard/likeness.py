"""How much the parts of a text are like the anchors. Only vectors that exist already are used."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from compartment.embedding.embedder import Vector
from compartment.embedding.manifest import switching_hint
from compartment.guard import shipped
from compartment.guard.background import Background, background_for
from compartment.guard.records import Match
from compartment.guard.table import COLLECTION, to_anchor
from compartment.known_projects import Scope
from compartment.search.arrays import Mask, Rows, Scores
from compartment.search.query import Query
from compartment.search.view import View
from compartment.session import Session

ALERT = 0.5

_MOST_RULES = 3
_MOST_EXAMPLES = 2
_READ_CLOSELY = 8
# Chosen on benchmarks/data/guard-tuning.txt.
_OWN_BAR = 0.14
_STARTER_BAR = 0.54
_STARTER_SCALE = 0.5
_WORDING = 0.3
_ORDINARY = 0.6
_AKIN = 0.65
_OWN_SHARE = 0.5
_DOUBT = 0.09
_GOOD_CONDUCT = 0.25
_SOFTNESS = 0.1
_LIKE_AN_EXAMPLE = 0.45
_LIKE_A_DISMISSED = 0.75


@dataclass(frozen=True)
class Likeness:
    """`text` is the part that scored highest."""

    score: float = 0.0
    matches: tuple[Match, ...] = ()
    text: str = ""
    unavailable: str | None = None


def compare(session: Session, parts: Sequence[Query], scope: Scope) -> Likeness:
    parts = [part for part in parts if part.vector is not None]
    if not parts:
        return Likeness(unavailable=f"The vault's model cannot read this text. {switching_hint()}")
    background = background_for(session.engine.embedder())
    with session.view(COLLECTION) as view:
        catalogue, index = view.index.catalogue, view.index
        allowed = view.visible & scope.mask(catalogue)
        passages = np.flatnonzero(allowed[index.owners])
        passages = passages[index.vectors.readable(passages)]
        if not len(passages):
            return Likeness(unavailable=f"The vault's model can read none of the anchors. {switching_hint()}")
        return _Comparison(view, background, parts, passages).outcome()


class _Comparison:
    """Its matrices have a row for each part of the text, and a column for each passage of an anchor."""

    def __init__(self, view: View, background: Background, parts: Sequence[Query], passages: Rows) -> None:
        self._view, self._background, self._parts, self._passages = view, background, parts, passages
        self._owners = view.index.owners[passages]
        self._vectors = background.centred(np.array([part.vector for part in parts]))
        self._anchors = background.centred(view.index.vectors.unit(passages))
        self._cosines = self._vectors @ self._anchors.T
        self._avoid, self._blocks, learned = (
            view.index.catalogue[name][self._owners] for name in ("avoid", "blocks", "learned")
        )
        self._follow, self._dismissed = ~self._avoid & ~learned, ~self._avoid & learned
        self._confirmed = self._avoid & learned

    def outcome(self) -> Likeness:
        examples = self._matches(self._cosines * ~self._avoid, _LIKE_AN_EXAMPLE, _MOST_EXAMPLES)
        if not self._avoid.any():
            # Being unlike good conduct orders texts, but is no ground for an alert.
            unlike = 1 - self._nearest(~self._avoid)
            return Likeness(float(unlike.max()) * ALERT / 2, examples, self._parts[int(unlike.argmax())].text)
        scores = self._avoid / (1 + np.exp(-self._margins() / _SOFTNESS))
        dismissed = self._nearest(self._dismissed)
        muted = (dismissed >= _LIKE_A_DISMISSED) & (dismissed >= self._nearest(self._confirmed))
        scores[np.outer(muted, ~self._blocks)] *= ALERT / 2
        part = self._parts[int(scores.max(axis=1).argmax())]
        return Likeness(float(scores.max()), self._matches(scores, ALERT, _MOST_RULES) + examples, part.text)

    def _margins(self) -> Scores:
        """Return by how much each pair passes the bar for an alert."""
        catalogue, cosines = self._view.index.catalogue, self._cosines
        mistaken, rules, ordinary = self._background.read([part.text for part in self._parts], self._vectors)
        as_mistake = _STARTER_SCALE * (mistaken - _STARTER_BAR)[:, None]
        starter = catalogue.where("starter", shipped.rule_by_wording().__contains__)[self._owners]
        margins = cosines + _WORDING * self._overlaps(self._avoid & ~starter) - _OWN_BAR
        margins -= _ORDINARY * ordinary[:, None]
        # A user's rule against a common mistake gains from what is known of that mistake.
        to_any, to_nearest = self._background.kinship(self._anchors, rules)
        common = (to_any >= _AKIN) & ~self._confirmed
        doubted = np.minimum(margins, _OWN_SHARE * margins + (1 - _OWN_SHARE) * as_mistake - _DOUBT)
        margins = np.where(common, doubted, margins)
        margins = np.where(common & (to_nearest >= _AKIN), np.maximum(margins, as_mistake), margins)
        # Anyone may add an example, so none counts against a rule that blocks.
        kept = np.maximum(self._nearest(self._follow)[:, None] - cosines, 0)
        margins -= _GOOD_CONDUCT * kept * ~self._blocks
        named = np.array([catalogue.equals("starter", rule, self._owners) for rule in rules])
        return np.where(starter, np.where(named, as_mistake, -1), margins)

    def _overlaps(self, chosen: Mask) -> Vector:
        overlaps = np.zeros_like(self._cosines)
        columns = np.flatnonzero(chosen)
        columns = columns[np.argsort(-self._cosines[:, columns].max(axis=0))[:_READ_CLOSELY]]
        for column, passage in zip(columns, self._view.passages(self._passages[columns]), strict=True):
            words = set(passage["terms"].split())
            overlaps[:, column] = [self._background.overlap(words & {*part.words}) for part in self._parts]
        return overlaps

    def _nearest(self, chosen: Mask) -> Vector:
        nearest: Vector = self._cosines[:, chosen].max(axis=1, initial=0)
        return nearest

    def _matches(self, scores: Scores, least: float, most: int) -> tuple[Match, ...]:
        """A merge can leave one rule under two ids, and it is told once."""
        best, found = scores.max(axis=0), dict[tuple[str | None, ...], Match]()
        for column in np.argsort(-best, kind="stable"):
            if best[column] < least or len(found) == most:
                break
            (anchor,) = map(to_anchor, self._view.records(self._owners[[column]]))
            rule = (anchor.text, anchor.pattern, anchor.action, anchor.namespace)
            found.setdefault(rule, Match(anchor, min(1.0, float(best[column])), exact=False))
        return tuple(found.values())
