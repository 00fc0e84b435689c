"""The cross-encoder, which reads a query and a passage together and says how well they fit."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from compartment.embedding.manifest import BUNDLED, TOKENIZER
from compartment.embedding.runtime import OnDemand, intact_file
from compartment.text.language import is_english

if TYPE_CHECKING:
    from compartment.embedding.runtime import Network

IDLE_SECONDS = 600.0
MAX_TOKENS = 256


class Reranker:
    def __init__(self, idle_seconds: float = IDLE_SECONDS) -> None:
        self._network = OnDemand(_load, idle_seconds)

    @property
    def loaded(self) -> bool:
        return self._network.loaded

    def score(self, query: str, passages: Sequence[str]) -> list[float]:
        """Return a logit for each passage: near -11 for one off the subject, above 0 for a likely answer."""
        if not passages:
            return []
        network = self._network.get()
        # One pair a run: a batch shares its int8 scales, so a score would depend on its neighbours.
        return [float(logits[0, 0]) for text in passages for _, logits in network.run([(query, text)])]


def can_read(text: str) -> bool:
    """Say whether the reranker's view of a text means anything. It was trained on English alone."""
    return is_english(text)


@cache
def shared_reranker() -> Reranker:
    """Return the process's one reranker, however many vaults are open."""
    return Reranker()


def _load() -> Network:
    from compartment.embedding.runtime import Network

    # The two models have the same vocabulary and the same rules.
    return Network(intact_file("reranker"), BUNDLED / "english" / TOKENIZER, MAX_TOKENS)
