"""The pair model, which reads two memories and says whether the newer one outdates the older."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from compartment.embedding.runtime import OnDemand, intact_file

IDLE_SECONDS = 600.0
MAX_TOKENS = 128

# Chosen on benchmarks/data/changes/*tuning.txt.
_SURE = 0.95
_UNSURE = 0.35
_PROTECTED = 0.1
# A longer text says several things, and the judge does not read all of it.
_ONE_CLAIM_CHARS = 240
# The model knows these in many wordings. The plainest do not wait on its word.
_PLAINLY_PROTECTED = re.compile(r"\b(?:never|must not|mustn['’]t|allerg|anaphyla|intoleran)", re.IGNORECASE)

_START, _END, _UNKNOWN = 1, 2, 3
_LONGEST_PIECE = 16
_UNKNOWN_SCORE = -35.0


class Pieces:
    """The judge's vocabulary, which cuts each word into its likeliest pieces.

    `tokenizers` cuts alike, but takes 110 MB of RAM for these 128,000 pieces.
    """

    def __init__(self, file: Path) -> None:
        pieces, scores = file.read_text(encoding="utf-8").split("\n\n")
        # The first few are markers, which no text may spell.
        self._ids = {piece: id for id, piece in enumerate(pieces.split("\n")) if id > _UNKNOWN}
        self._scores = np.array(scores.split(), np.float32)

    def encode(self, text: str) -> list[int]:
        words = unicodedata.normalize("NFKC", text[: 4 * _ONE_CLAIM_CHARS]).split()
        return [id for word in words for id in self._cut(f"▁{word}")]

    def _cut(self, word: str) -> list[int]:
        if word in self._ids:
            return [self._ids[word]]
        best: list[tuple[float, list[int]]] = [(0.0, [])]
        for end in range(1, len(word) + 1):
            ways = [(best[end - 1][0] + _UNKNOWN_SCORE, end - 1, _UNKNOWN)]
            for start in range(max(0, end - _LONGEST_PIECE), end):
                if id := self._ids.get(word[start:end]):
                    ways.append((best[start][0] + self._scores.item(id), start, id))
            score, start, id = max(ways, key=lambda way: way[0])
            best.append((score, [*best[start][1], id]))
        return best[-1][1]


class _Network:
    def __init__(self) -> None:
        from compartment.embedding.runtime import open_session

        self._pieces = Pieces(intact_file("judge", "pieces.txt", "pieces_sha256"))
        self._session = open_session(intact_file("judge"))

    def logits(self, older: str, newer: str) -> NDArray[np.float32]:
        """Return those of "replaces", "repeats" and "beside", and that of "the older is protected"."""
        first, second = (self._pieces.encode(text)[: (MAX_TOKENS - 3) // 2] for text in (older, newer))
        feed = {
            "input_ids": np.array([[_START, *first, _END, *second, _END]], np.int64),
            "token_type_ids": np.array([[0] * (len(first) + 2) + [1] * (len(second) + 1)], np.int64),
        }
        logits: NDArray[np.float32] = self._session.run(["logits"], feed)[0][0]
        return logits


_network = OnDemand(_Network, IDLE_SECONDS)


@dataclass(frozen=True)
class Judgement:
    """`confidence` is the model's probability that the newer replaces the older."""

    verdict: Literal["sure", "unsure", "repeats", "beside"]
    confidence: float


def judge(older: str, newer: str) -> Judgement:
    """Judge two English texts. An allergy, a health fact or a "never" rule is at most unsure."""
    logits = _network.get().logits(older, newer)
    odds = np.exp(logits[:3] - logits[:3].max())
    replaces, repeats, beside = (odds / odds.sum()).tolist()
    if replaces < _UNSURE:
        return Judgement("repeats" if repeats > beside else "beside", replaces)
    protected = 1 / (1 + np.exp(-logits[3])) >= _PROTECTED or _PLAINLY_PROTECTED.search(older)
    sure = replaces >= _SURE and not protected and max(len(older), len(newer)) <= _ONE_CLAIM_CHARS
    return Judgement("sure" if sure else "unsure", replaces)
