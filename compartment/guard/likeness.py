"""How much a text is like the anchors, against the ordinary requests and common mistakes in `texts/`.

A rule about tests is near every request about tests. Only against ordinary requests does a breach stand out.
"""

from __future__ import annotations

import hashlib
import math
import re
import threading
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from compartment.core.scope import Scope
from compartment.core.session import Session
from compartment.embedding.embedder import Embedder, Vector
from compartment.embedding.judge import breach, read
from compartment.embedding.manifest import switching_hint
from compartment.guard.records import Match
from compartment.guard.table import COLLECTION, to_anchor
from compartment.search.arrays import Mask, Rows, Scores
from compartment.search.index import View
from compartment.search.ranking import Query
from compartment.text.language import is_english
from compartment.text.terms import terms

_FOLDER = Path(__file__).with_name("texts")

_CENTRING = 0.5
_WORDING_SHARE = 0.6
_VOTES = 3
_RIDGE = 0.5
_UNKNOWN_WORD = 3.0

_lock = threading.Lock()

ALERT = 0.5

_MOST_RULES = 3
_MOST_JUDGED = 3
_MOST_EXAMPLES = 2
_READ_CLOSELY = 8
# Chosen on benchmarks/data/guard-tuning.txt.
_WORTH_JUDGING = 0.05
_LIKENESS = 0.7
_BREACH_BAR = 1.0
_STARTER_BREACH_BAR = 2.0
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
_RULES = ("instruction", "constraint", "decision", "preference")
_TELLS_A_MISTAKE = re.compile(r"\S+(?:ing|ed) |(?:\w+ ){0,3}(?:I|we|agent|someone) ", re.IGNORECASE)


@cache
def shipped_lines(name: str) -> list[str]:
    return (_FOLDER / f"{name}.txt").read_text("utf-8").splitlines()


@cache
def rule_by_wording() -> dict[str, str]:
    """Return the starter rule that each wording belongs to, its own included."""
    rules, rule = {}, ""
    for line in shipped_lines("avoid"):
        rule = rule if line.startswith(" ") else line
        rules[line.strip()] = rule
    return rules


def starter_rules() -> list[str]:
    return list(dict.fromkeys(rule_by_wording().values()))


def all_texts() -> list[str]:
    return [*rule_by_wording(), *shipped_lines("ordinary"), *shipped_lines("follow")]


def vectors_file(model_identity: str) -> Path:
    """Return where a model's vectors of `all_texts` are, if they are shipped. The name follows from both."""
    mark = hashlib.sha256("\n".join([model_identity, *all_texts()]).encode()).hexdigest()
    return _FOLDER / f"{mark[:16]}.npy"


class Background:
    """Kernel ridge regression of mistakes (1) against other requests (-1), by meaning and by words."""

    def __init__(self, embedder: Embedder) -> None:
        mistakes, ordinary = rule_by_wording(), shipped_lines("ordinary")
        texts, vectors = all_texts(), _shipped_vectors(embedder)
        owners = np.array([*mistakes.values()])
        self._wordings = {rule: np.flatnonzero(owners == rule) for rule in starter_rules()}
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
    file = vectors_file(embedder.identity)
    vectors = np.array(np.load(file) if file.exists() else embedder.embed(all_texts()), np.float32)
    units: Vector = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return units


def _kernel(cosines: Vector, shared_words: Vector) -> Vector:
    kernel: Vector = np.maximum(cosines, 0) ** 2 + _WORDING_SHARE * shared_words
    return kernel


def background_for(embedder: Embedder) -> Background:
    """Return the process's one background for a model."""
    with _lock:
        return _background(embedder)


_background = cache(Background)


@dataclass(frozen=True)
class Likeness:
    """`text` is the part that scored highest. `reminders` are rules on its subject that it does not break."""

    score: float = 0.0
    matches: tuple[Match, ...] = ()
    text: str = ""
    unavailable: str | None = None
    reminders: tuple[Match, ...] = ()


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
        near, texts = _Comparison(view, background, parts, passages).outcome()
    return _judged(near, texts)


def _judged(near: Likeness, texts: Sequence[str]) -> Likeness:
    """Likeness finds the rules on a text's subject, and the judge tells breaking one from keeping it."""
    rules = list(zip(near.matches, texts, strict=False))
    judged = sorted(((_as_breach(match, text), text) for match, text in rules), key=lambda it: -it[0].score)
    if not judged:
        return near
    broken = [match for match, _ in judged if match.score >= ALERT][:_MOST_RULES]
    kept = (
        it for it, _ in rules if it.score >= ALERT and it.anchor not in (match.anchor for match in broken)
    )
    reminders = tuple(match for match in kept if not match.anchor.verdict)[:_MOST_RULES]
    return Likeness(judged[0][0].score, (*broken, *near.matches[len(rules) :]), judged[0][1], None, reminders)


def _as_breach(match: Match, text: str) -> Match:
    """An example from feedback is no rule, and counts by likeness alone."""
    anchor = match.anchor.text
    if match.anchor.verdict or not (is_english(text) and is_english(anchor)):
        return match
    like = math.log(match.score / max(1 - match.score, 1e-3))
    bar = _STARTER_BREACH_BAR if anchor in rule_by_wording() else _BREACH_BAR
    odds = breach(anchor, text) + _LIKENESS * like - bar
    # The judge knows rules. An anchor that tells of the mistake itself counts by likeness.
    if odds < 0 < like and _TELLS_A_MISTAKE.match(anchor) and read(anchor).sort not in _RULES:
        return match
    return replace(match, score=1 / (1 + math.exp(-odds / 2)))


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

    def outcome(self) -> tuple[Likeness, list[str]]:
        """The first matches are the nearest rules. With them comes the part of the text nearest to each."""
        examples = tuple(self._matches(self._cosines * ~self._avoid, _LIKE_AN_EXAMPLE, _MOST_EXAMPLES))
        if not self._avoid.any():
            # Being unlike good conduct orders texts, but is no ground for an alert.
            unlike = 1 - self._nearest(~self._avoid)
            return Likeness(
                float(unlike.max()) * ALERT / 2, examples, self._parts[int(unlike.argmax())].text
            ), []
        scores = self._avoid / (1 + np.exp(-self._margins() / _SOFTNESS))
        dismissed = self._nearest(self._dismissed)
        muted = (dismissed >= _LIKE_A_DISMISSED) & (dismissed >= self._nearest(self._confirmed))
        scores[np.outer(muted, ~self._blocks)] *= _WORTH_JUDGING / 2
        part = self._parts[int(scores.max(axis=1).argmax())]
        rules = self._matches(scores, _WORTH_JUDGING, _MOST_JUDGED)
        return Likeness(float(scores.max()), (*rules, *examples), part.text), [*rules.values()]

    def _margins(self) -> Scores:
        """Return by how much each pair passes the bar for an alert."""
        catalogue, cosines = self._view.index.catalogue, self._cosines
        mistaken, rules, ordinary = self._background.read([part.text for part in self._parts], self._vectors)
        as_mistake = _STARTER_SCALE * (mistaken - _STARTER_BAR)[:, None]
        starter = catalogue.where("starter", rule_by_wording().__contains__)[self._owners]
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

    def _matches(self, scores: Scores, least: float, most: int) -> dict[Match, str]:
        """Map the best to the part that fits each.

        A merge can leave one rule under two ids, and it counts once.
        """
        best, found = scores.max(axis=0), dict[tuple[str | None, ...], tuple[Match, str]]()
        for column in np.argsort(-best, kind="stable"):
            if best[column] < least or len(found) == most:
                break
            (anchor,) = map(to_anchor, self._view.records(self._owners[[column]]))
            rule = (anchor.text, anchor.pattern, anchor.action, anchor.namespace)
            found.setdefault(
                rule,
                (
                    Match(anchor, min(1.0, float(best[column])), exact=False),
                    self._parts[int(scores[:, column].argmax())].text,
                ),
            )
        return dict(found.values())
