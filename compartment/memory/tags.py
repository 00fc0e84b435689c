"""Automatic tags: which a memory deserves, judged only by the tags that were given in its namespace.

Three signals each give a probability, and a soft OR joins them. Added tags never count as evidence, so a
mistake cannot spread, and neither do the tags of quarantined memories.
"""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from compartment.core.engine import Engine
from compartment.core.operations import Progress
from compartment.core.session import Session
from compartment.core.settings import read_setting
from compartment.memory.table import (
    MEMORIES,
    TABLE,
    Filter,
    encode_tags,
    in_batches,
    in_state,
    is_live,
    live_keys,
)
from compartment.records import Retagged
from compartment.search.arrays import Mask
from compartment.search.index import View
from compartment.search.vectors import AllPairs
from compartment.storage.connection import Row
from compartment.text.terms import query_terms

_CERTAINTY = 0.7
_MAX_ADDED = 3
_NEIGHBOURS = 8
# Each signal is weighed against this much evidence for nothing, so that a few cases prove little.
_NEIGHBOUR_DOUBT = 0.04
_COMPANY_DOUBT = 2
# How far neighbours that lack a tag speak against its name in the text: a passport "runs out".
_OTHER_SENSE = 0.6
# Before any is known, a memory that names a tag is taken to deserve it as if this many had.
_PHRASE_TRUST, _PHRASE_DOUBT = 1.6, 0.4

_AT_A_TIME = 300

#: The last key that was looked at. A new keeper starts a little before the end.
_reached: WeakKeyDictionary[Engine, int] = WeakKeyDictionary()


class TagSignals:
    """What one namespace's given tags teach. It outlives the view that it learned from."""

    def __init__(self, view: View, namespace: str) -> None:
        self._namespace = namespace
        self._teachers = self._pick_teachers(view)
        self._picked_from = (view.index.catalogue, view.index.revision)
        self._uses: Counter[str] = Counter()
        self._company: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for label, count in view.index.catalogue.counts("tags", self._teachers).items():
            given = json.loads(label)[0]
            for tag in given:
                self._uses[tag] += count
                self._company[tag].update(dict.fromkeys(given, count))
        self._phrases: defaultdict[str, list[tuple[str, list[str]]]] = defaultdict(list)
        for tag in self._uses:
            if words := [word for word in query_terms(tag.replace("-", " ")).words if word.isalnum()]:
                self._phrases[words[0]].append((tag, words))
        self._naming: dict[str, float] = {}
        self._pairs = AllPairs()

    def tags_for(self, view: View, record: Row) -> list[str]:
        given = json.loads(record["tags"])
        if self._picked_from != (state := (view.index.catalogue, view.index.revision)):
            self._teachers, self._picked_from = self._pick_teachers(view), state
        teachers = self._teachers
        row = int(view.index.catalogue.rows_of([record["key"]])[0])
        passage = view.index.first_passages([row])
        doubt: defaultdict[str, float] = defaultdict(lambda: 1.0)
        votes, turnout = self._from_neighbours(view, teachers, row)
        named = self._from_phrases(view, teachers, view.passages(passage)[0]["terms"])
        named = {tag: named[tag] * (1 - _OTHER_SENSE * (turnout - votes.get(tag, 0))) for tag in named}
        for signal in (votes, named, self._from_company(given)):
            for tag, probability in signal.items():
                doubt[tag] *= 1 - probability
        sure = [tag for tag in doubt if tag not in given and 1 - doubt[tag] >= _CERTAINTY]
        return sorted(sorted(sure, key=lambda tag: (doubt[tag], tag))[:_MAX_ADDED])

    def _pick_teachers(self, view: View) -> Mask:
        catalogue = view.index.catalogue
        teachers: Mask = (
            view.visible
            & in_state(catalogue, view.snapshot, "live")
            & ~(catalogue["reference"] | catalogue["quarantined"])
            & catalogue.equals("namespace", self._namespace)
            & catalogue.where("tags", lambda label: not label.startswith("[[]"))
        )
        return teachers

    def _from_neighbours(self, view: View, teachers: Mask, row: int) -> tuple[dict[str, float], float]:
        """Return each tag's share of the vote, and the share that all neighbours have together."""
        index = view.index
        passage = index.first_passages([row])
        if not index.vectors.readable(passage)[0]:
            return {}, 0
        others = teachers.copy()
        others[row] = False
        mean = index.vectors.mean
        ours = index.vectors.unit(passage)[0] - mean
        near = self._pairs.nearest(index.vectors, ours, index.passages_of(others), _NEIGHBOURS)
        near = near[index.vectors.readable(near)]
        theirs = index.vectors.unit(near) - mean
        cosines = np.einsum("ij,j->i", theirs, ours) / (np.linalg.norm(theirs, axis=1) * np.linalg.norm(ours))
        weights = (cosines.clip(0) ** 2).tolist()
        votes: defaultdict[str, float] = defaultdict(float)
        for record, weight in zip(view.records(index.owners[near]), weights, strict=True):
            for tag in json.loads(record["tags"]):
                votes[tag] += weight / (sum(weights) + _NEIGHBOUR_DOUBT)
        return votes, sum(weights) / (sum(weights) + _NEIGHBOUR_DOUBT)

    def _from_company(self, given: list[str]) -> dict[str, float]:
        """A tag that nearly always goes with one of these. Squared, so that mere frequency says little."""
        found: dict[str, float] = {}
        for tag in given:
            for other, together in self._company[tag].items():
                found[other] = max(found.get(other, 0), (together / (self._uses[tag] + _COMPANY_DOUBT)) ** 2)
        return found

    def _from_phrases(self, view: View, teachers: Mask, terms: str) -> dict[str, float]:
        return {
            tag: self._when_named(view, teachers, tag, words)
            for term in set(terms.split(" ")) & self._phrases.keys()
            for tag, words in self._phrases[term]
            if f" {' '.join(words)} " in f" {terms} "
        }

    def _when_named(self, view: View, teachers: Mask, tag: str, words: list[str]) -> float:
        """How often a tagged memory that holds a tag's words has the tag: "go" or "work" may mean little."""
        if tag not in self._naming:
            index = view.index
            naming = teachers.copy()
            for word in words:
                holders = np.zeros(len(naming), np.bool_)
                holders[index.owners[index.keywords.holding(view.snapshot.db, word)]] = True
                naming &= holders
            counts = index.catalogue.counts("tags", naming)
            tagged = sum(count for label, count in counts.items() if tag in json.loads(label)[0])
            trials = sum(counts.values()) + _PHRASE_TRUST + _PHRASE_DOUBT
            self._naming[tag] = (tagged + _PHRASE_TRUST) / trials
        return self._naming[tag]


def retag(
    session: Session, namespace: str | None, prune: bool, dry_run: bool, progress: Progress | None
) -> list[Retagged]:
    return retag_keys(session, live_keys(session, Filter(namespace=namespace)), prune, dry_run, progress)


def retag_keys(
    session: Session,
    keys: Sequence[int],
    prune: bool = False,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> list[Retagged]:
    signals: dict[str, TagSignals] = {}
    results = []
    for batch in in_batches(keys, progress):
        with session.read() as snapshot:
            records = snapshot.by_keys(TABLE, batch)
        wanted = {record["key"]: [] if prune else _tags_for(session, signals, record) for record in records}
        changed = [record for record in records if wanted[record["key"]] != json.loads(record["auto_tags"])]
        if changed and not dry_run:
            with session.write() as transaction:
                for record in transaction.by_keys(TABLE, [record["key"] for record in changed]):
                    transaction.update(
                        TABLE, record, {"auto_tags": encode_tags(wanted[record["key"]])}, "retag"
                    )
        results += [_difference(record, wanted[record["key"]]) for record in changed]
    return results


def _tags_for(session: Session, signals: dict[str, TagSignals], record: Row) -> list[str]:
    # A view for each memory, so that searches get their turn.
    with session.view(MEMORIES) as view:
        if not view.snapshot.by_keys(TABLE, [record["key"]]):
            return []
        if record["namespace"] not in signals:
            signals[record["namespace"]] = TagSignals(view, record["namespace"])
        return signals[record["namespace"]].tags_for(view, record)


def _difference(record: Row, wanted: list[str]) -> Retagged:
    before, after = set(json.loads(record["auto_tags"])), set(wanted)
    return Retagged(
        record["id"], record["text"], tuple(sorted(after - before)), tuple(sorted(before - after))
    )


def tag_new(session: Session) -> None:
    """Tag the memories that came since the last call. The keeper does this when it is idle."""
    with session.read() as snapshot:
        if not read_setting(snapshot, "auto_tag"):
            return
        newest = snapshot.db.execute(f"SELECT coalesce(max(key), 0) FROM {TABLE}").fetchone()[0]
        reached = _reached.get(session.engine, newest - _AT_A_TIME)
        records = snapshot.select(TABLE, "key > ?", [reached], f"ORDER BY key LIMIT {_AT_A_TIME}")
        # One that has a stamp was tagged before, or pruned on purpose.
        keys = [
            row["key"] for row in records if is_live(row, snapshot) and not (row["tagged"] or row["pack"])
        ]
    retag_keys(session, keys)
    _reached[session.engine] = records[-1]["key"] if records else newest
