"""Thorough search: the cross-encoder reads the best candidates, and its view is blended into their order."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from compartment.search.ranking import Query

DEPTH = 16

_LOGIT_WEIGHT = 0.3
_TINY = 1e-9


class _Scored(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def score(self) -> float: ...


H = TypeVar("H", bound=_Scored)


@dataclass(frozen=True)
class Contender(Generic[H]):
    """A hit, with the text for the cross-encoder and all that the cross-encoder cannot see.

    It is never overtaken by one with less `identifier` evidence or a lower `standing`, nor by its `outdated`
    rivals, which are given as places in the list.
    """

    hit: H
    text: str
    prior: float
    identifier: float
    standing: int = 0
    outdated: frozenset[int] = frozenset()


def needed(top_k: int, thorough: bool) -> int:
    """Return how many contenders a search must bring."""
    return max(top_k, DEPTH) if thorough else top_k


def settle(query: Query, contenders: Sequence[Contender[H]], thorough: bool) -> list[H]:
    """Return the hits in their final order. Scores stay with the places, so they still fall."""
    hits = [contender.hit for contender in contenders]
    if not thorough or query.browses or len(hits) < 2:
        return hits
    from compartment.embedding.reranker import can_read, shared_reranker

    places = [place for place, contender in enumerate(contenders[:DEPTH]) if can_read(contender.text)]
    if len(places) < 2 or not can_read(query.text):
        return hits
    logits = shared_reranker().score(query.text, [contenders[place].text for place in places])
    blend: dict[int, float] = {}
    for place, logit in zip(reversed(places), reversed(logits), strict=True):
        contender = contenders[place]
        # The prior counts a second time, on behalf of the cross-encoder, which sees no date and no project.
        own = math.log(contender.hit.score * contender.prior + _TINY) + _LOGIT_WEIGHT * logit
        blend[place] = max([own, *(blend[at] for at in blend if _stays_above(contender, contenders[at], at))])
    for place, winner in zip(places, sorted(places, key=lambda place: -blend[place]), strict=True):
        hits[place] = replace(contenders[winner].hit, score=contenders[place].hit.score)
    return hits


def _stays_above(upper: Contender[H], lower: Contender[H], place: int) -> bool:
    return upper.identifier > lower.identifier or upper.standing > lower.standing or place in upper.outdated
