"""What ordinary requests and common mistakes look like to a model, learned from the shipped texts.

A rule about tests is near every request about tests. Only against ordinary requests does a breach stand out.
"""

from __future__ import annotations

import math
import threading
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache

import numpy as np

from compartment.embedding.embedder import Embedder, Vector
from compartment.guard import shipped
from compartment.text.terms import terms

_CENTRING = 0.5
_WORDING = 0.6
_VOTES = 3
_RIDGE = 0.5
_UNKNOWN_WORD = 3.0

_lock = threading.Lock()


class Background:
    """Kernel ridge regression of mistakes (1) against other requests (-1), by meaning and by words."""

    def __init__(self, embedder: Embedder) -> None:
        mistakes, ordinary = shipped.rule_by_wording(), shipped.lines("ordinary")
        texts, vectors = shipped.all_texts(), _shipped_vectors(embedder)
        owners = np.array([*mistakes.values()])
        self._wordings = {rule: np.flatnonzero(owners == rule) for rule in shipped.starter_rules()}
        self._mistakes = slice(len(mistakes))
        self._ordinary = slice(len(mistakes), len(mistakes) + len(ordinary))
        self._centre = _CENTRING * vectors[self._ordinary].mean(axis=0)
        self._vectors = self.centred(vectors)
        counts = Counter(term for text in texts for term in sorted(set(terms(text))))
        self._columns = {term: column for column, term in enumerate(counts)}
        self._rarity = np.log(len(texts) / np.array([*counts.values()], np.float32))
        self._everyday = Counter(term for text in ordinary for term in set(terms(text)))
        self._words = self._bags(texts)
        shared_words = self._words @ self._words.T
        np.fill_diagonal(shared_words, 1)
        kernel = _kernel(self._vectors @ self._vectors.T, shared_words) + _RIDGE * np.eye(len(texts))
        self._weights = np.linalg.solve(kernel, np.where(np.arange(len(texts)) < len(mistakes), 1.0, -1.0))

    def centred(self, vectors: Vector) -> Vector:
        """Return unit vectors without part of what all requests share."""
        moved = vectors - self._centre
        units: Vector = moved / np.linalg.norm(moved, axis=1, keepdims=True)
        return units

    def read(self, texts: Sequence[str], centred: Vector) -> tuple[Vector, list[str], Vector]:
        """Return how like a mistake each text is, its nearest starter rule, and how ordinary it is."""
        cosines = centred @ self._vectors.T
        kernel = _kernel(cosines, self._bags(texts) @ self._words.T)
        mistaken = kernel @ self._weights + cosines[:, self._mistakes].max(axis=1)
        return mistaken, [*map(self._nearest_rule, kernel)], cosines[:, self._ordinary].max(axis=1)

    def _nearest_rule(self, likeness: Vector) -> str:
        """Several wordings vote, since a single one can be near by an accident of its words."""
        return max(self._wordings, key=lambda rule: np.sort(likeness[self._wordings[rule]])[-_VOTES:].sum())

    def kinship(self, centred: Vector, rules: Sequence[str]) -> tuple[Vector, Vector]:
        """Return how near each anchor is to any starter rule, and, a row for each, to these."""
        cosines = self._vectors[self._mistakes] @ centred.T
        to_each = [cosines[self._wordings[rule]].max(axis=0) for rule in rules]
        return cosines.max(axis=0), np.array(to_each)

    def overlap(self, shared_terms: Collection[str]) -> float:
        """Return from 0 to 1 how much some shared words say. Those of ordinary requests say little."""
        return 1 - math.exp(-sum(1 / (1 + 2 * self._everyday[term]) for term in shared_terms) / 2)

    def _bags(self, texts: Sequence[str]) -> Vector:
        bags = np.zeros((len(texts), len(self._columns)), np.float32)
        for bag, text in zip(bags, texts, strict=True):
            words = set(terms(text))
            known = [self._columns[word] for word in words if word in self._columns]
            bag[known] = self._rarity[known]
            bag /= math.sqrt(bag @ bag + _UNKNOWN_WORD**2 * (1 + len(words) - len(known)))
        return bags


def _shipped_vectors(embedder: Embedder) -> Vector:
    """Embedding them takes longer than a hook waits, so the default model's come ready made."""
    file = shipped.vectors_file(embedder.identity)
    vectors = np.array(np.load(file) if file.exists() else embedder.embed(shipped.all_texts()), np.float32)
    units: Vector = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return units


def _kernel(cosines: Vector, shared_words: Vector) -> Vector:
    kernel: Vector = np.maximum(cosines, 0) ** 2 + _WORDING * shared_words
    return kernel


def background_for(embedder: Embedder) -> Background:
    """Return the process's one background for a model."""
    with _lock:
        return _background(embedder)


_background = cache(Background)
