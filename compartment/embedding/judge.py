"""The judge: one small network with three tasks.

It says whether a newer memory outdates an older, whether a request breaks a rule, and, of one sentence, its
sort, the names in it and the relations between them.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from compartment.embedding.labels import CHANGE, KINDS, PREDICATES, RULE, SENTENCE, SORTS
from compartment.embedding.runtime import OnDemand, intact_file, open_session
from compartment.text.terms import NEWS, STOP_TERMS, terms

IDLE_SECONDS = 600.0
MAX_TOKENS = 128

# Chosen on benchmarks/data/changes/*tuning.txt.
_SURE = 0.984
_SURE_OF_NEWS = 0.975
_SURE_OF_A_SWAP = 0.95
_UNSURE = 0.25
_PROTECTED = 0.04
#: A longer text says several things, and the judge does not read all of it.
ONE_CLAIM_CHARS = 240
# The model knows these in many wordings. The plainest do not wait on its word.
_PLAINLY_PROTECTED = re.compile(
    r"^do(?:n['’]t| not)\b|\b(?:never|must not|mustn['’]t|allerg|anaphyla|intoleran)", re.IGNORECASE
)

_NAME_FROM = 0.6
_RELATION_FROM = 0.6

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
        return [id for id, _, _ in self.locate(text)]

    def locate(self, text: str) -> list[tuple[int, int, int]]:
        """Return each piece's id, and where it starts and stops in a text that is `normalised`."""
        return [
            (id, word.start() + max(start - 1, 0), word.start() + stop - 1)
            for word in re.finditer(r"\S+", text)
            for id, start, stop in self._cut(f"▁{word[0]}")
        ]

    def _cut(self, word: str) -> list[tuple[int, int, int]]:
        if word in self._ids:
            return [(self._ids[word], 0, len(word))]
        best: list[tuple[float, list[tuple[int, int, int]]]] = [(0.0, [])]
        for end in range(1, len(word) + 1):
            ways = [(best[end - 1][0] + _UNKNOWN_SCORE, end - 1, _UNKNOWN)]
            for start in range(max(0, end - _LONGEST_PIECE), end):
                if id := self._ids.get(word[start:end]):
                    ways.append((best[start][0] + self._scores.item(id), start, id))
            score, start, id = max(ways, key=lambda way: way[0])
            best.append((score, [*best[start][1], (id, start, end)]))
        return best[-1][1]


def normalised(text: str) -> str:
    return unicodedata.normalize("NFKC", text[: 4 * ONE_CLAIM_CHARS])


class _Network:
    def __init__(self) -> None:
        self._pieces = Pieces(intact_file("judge", "pieces.txt", "pieces_sha256"))
        self._session = open_session(intact_file("judge"))

    def logits(self, one: str, other: str, task: int = CHANGE) -> NDArray[np.float32]:
        """Return those of "replaces", "repeats", "beside", "the older is protected" and "breaks the rule"."""
        first, second = (self._pieces.encode(normalised(it))[: (MAX_TOKENS - 3) // 2] for it in (one, other))
        types = [task] * (len(first) + 2) + [task + 1] * (len(second) + 1)
        logits: NDArray[np.float32] = self._run(["logits"], [_START, *first, _END, *second, _END], types)[0][
            0
        ]
        return logits

    def read(self, text: str) -> Reading:
        pieces = self._pieces.locate(text := normalised(text))[: MAX_TOKENS - 2]
        ids = [_START, *(id for id, _, _ in pieces), _END]
        sorts, tags, links = self._run(["sorts", "tags", "links"], ids, [SENTENCE] * len(ids))
        names = list(_names(text, pieces, _probabilities(tags[1:-1])))
        relations = []
        for (one, (at, _, _)), (other, (to, _, _)) in permutations(enumerate(names), 2):
            chances = _probabilities(links[at + 1, to + 1])[1:]
            if chances.max() >= _RELATION_FROM:
                relations.append((one, PREDICATES[chances.argmax()], other))
        by_sort = dict(zip(SORTS, _probabilities(sorts[0]).tolist(), strict=True))
        return Reading(by_sort, [it[1:] for it in names], relations)

    def _run(self, outputs: list[str], ids: list[int], types: list[int]) -> list[NDArray[np.float32]]:
        feed = {"input_ids": np.array([ids], np.int64), "token_type_ids": np.array([types], np.int64)}
        return list(self._session.run(outputs, feed))


def _probabilities(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    shares: NDArray[np.float32] = odds / odds.sum(axis=-1, keepdims=True)
    return shares


def _names(
    text: str, pieces: list[tuple[int, int, int]], tags: NDArray[np.float32]
) -> Iterator[tuple[int, str, str]]:
    """Yield each name's first piece, its text and its kind. A name never ends inside a word."""
    spans: list[list[int]] = []
    inside, last = False, 0
    for at, (_, start, stop) in enumerate(pieces):
        if start == stop:
            continue
        in_a_word = start > 0 and text[start - 1].isalnum() and text[start].isalnum()
        tag = int(tags[at].argmax())
        # Two people are never named side by side with only a space between them.
        goes_on = (
            tag % 2 == 0
            or not text[start - 1].isspace()
            or (KINDS[(tag - 1) // 2] == "person" and last == tag)
        )
        joined, last = inside and tag > 0 and goes_on, tag
        if (inside and in_a_word) or joined:
            spans[-1].append(at)
        elif inside := tag > 0 and not in_a_word:
            spans.append([at])
    for span in spans:
        name = text[pieces[span[0]][1] : pieces[span[-1]][2]].strip(".,;:!?'\"()[]`-")
        kinds = tags[span, 1:].mean(axis=0).reshape(-1, 2).sum(axis=1)
        if kinds.sum() >= _NAME_FROM and sum(map(str.isalpha, name)) and name != "masked":
            yield span[0], name, KINDS[kinds.argmax()]


_network = OnDemand(_Network, IDLE_SECONDS)


@dataclass(frozen=True)
class Judgement:
    """`confidence` is the model's probability that the newer replaces the older."""

    verdict: Literal["sure", "unsure", "repeats", "beside"]
    confidence: float


def judge(older: str, newer: str) -> Judgement:
    """Judge two English texts. An allergy, a health fact or a "never" rule is at most unsure."""
    logits = _network.get().logits(older, newer)
    replaces, repeats, beside = _probabilities(logits[:3]).tolist()
    if replaces < _UNSURE:
        return Judgement("repeats" if repeats > beside else "beside", replaces)
    protected = 1 / (1 + np.exp(-logits[3])) >= _PROTECTED or _PLAINLY_PROTECTED.search(older)
    sure = replaces >= _bar(older, newer) and not protected and max(len(older), len(newer)) <= ONE_CLAIM_CHARS
    return Judgement("sure" if sure and read(older).sort != "constraint" else "unsure", replaces)


def _bar(older: str, newer: str) -> float:
    """The judge's worst mistakes are paraphrases and remarks, which neither tell of news nor swap a word."""
    one, other = (set(terms(text)) - (STOP_TERMS - NEWS) for text in (older, newer))
    if len(one - other) == len(other - one) == 1:
        return _SURE_OF_A_SWAP
    return _SURE_OF_NEWS if NEWS & (other - one) else _SURE


def breach(rule: str, request: str) -> float:
    """Return the log-odds that an English request breaks a rule."""
    return float(_network.get().logits(rule, request, RULE)[4])


@dataclass(frozen=True)
class Reading:
    """`names` are each a text and a kind. A relation is two of them, by their places, and a predicate."""

    by_sort: dict[str, float]
    names: list[tuple[str, str]]
    relations: list[tuple[int, str, int]]

    @property
    def sort(self) -> str:
        return max(self.by_sort, key=self.by_sort.__getitem__)


def read(sentence: str) -> Reading:
    return _network.get().read(sentence)
