"""Parts of the graph, and of the tags, that are small enough to draw."""

from __future__ import annotations

import heapq
import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

from compartment.arguments import require_between
from compartment.core.session import Session
from compartment.graph.records import Entity, Neighbourhood, TagMap
from compartment.graph.relations import Selection
from compartment.graph.table import fold, to_relation
from compartment.memory.lists import own_live
from compartment.memory.table import MEMORIES, tags_in
from compartment.text.cleaning import clean_tags

MAX_NODES = 200

_STEPS = 2
_RELATIONS_A_PAIR = 3


def neighbourhood(session: Session, chosen: Selection, entity: str | None, limit: int) -> Neighbourhood:
    require_between("limit", limit, 1, MAX_NODES)
    with session.read() as snapshot:
        source, values = chosen.sql(snapshot)
        edges = snapshot.db.execute(
            f"SELECT subject_folded, object_folded, subject, object, r.key {source} ORDER BY r.key", values
        ).fetchall()
        names: dict[str, str] = {}
        adjacent: defaultdict[str, list[str]] = defaultdict(list)
        for start, end, subject, object, _ in edges:
            names.setdefault(start, subject)
            names.setdefault(end, object)
            adjacent[start].append(end)
            adjacent[end].append(start)
        near = _nearest(adjacent, fold(entity or ""), limit)
        keys: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        for start, end, _, _, key in edges:
            if start in near and end in near:
                keys[start, end].append(key)
        newest = [key for pair in keys.values() for key in pair[-_RELATIONS_A_PAIR:]]
        rows = snapshot.db.execute(
            f"SELECT r.*, m.quarantined, m.project {source} "
            "AND r.key IN (SELECT value FROM json_each(:keys)) "
            "ORDER BY r.key DESC",
            {**values, "keys": json.dumps(newest)},
        ).fetchall()
    relations = [
        replace(
            to_relation(row, row),
            subject=names[row["subject_folded"]],
            object=names[row["object_folded"]],
        )
        for row in rows
    ]
    entities = [Entity(names[name], len(adjacent[name])) for name in near]
    return Neighbourhood(entities, relations, len(names), len(edges))


def _nearest(adjacent: Mapping[str, list[str]], centre: str, limit: int) -> dict[str, None]:
    """Walk outward, the best connected first. With no centre, go on to other parts while there is room."""

    def rank(name: str) -> tuple[int, str]:
        return -len(adjacent[name]), name

    near: dict[str, None] = {}
    for start in adjacent.keys() & {centre} if centre else heapq.nsmallest(limit, adjacent, rank):
        ring = {start}
        for _ in range(_STEPS + 1 if centre else limit):
            added = heapq.nsmallest(limit - len(near), ring - near.keys(), rank)
            near |= dict.fromkeys(added)
            ring = {other for name in added for other in adjacent[name]}
    return near


def tag_map(session: Session, tag: str | None, namespace: str | None, limit: int) -> TagMap:
    require_between("limit", limit, 1, MAX_NODES)
    centre = frozenset(clean_tags([tag] if tag else []))
    with session.browse(MEMORIES) as (catalogue, snapshot):
        labels = catalogue.counts("tags", own_live(catalogue, snapshot, namespace))
    groups = [(tags_in(label), count) for label, count in labels.items()]
    totals: Counter[str] = Counter()
    beside: Counter[str] = Counter()
    for tags, count in groups:
        for name in tags:
            totals[name] += count
            if centre <= tags:
                beside[name] += count
    shown = heapq.nsmallest(limit, beside, lambda name: (name not in centre, -beside[name], name))
    pairs: Counter[tuple[str, str]] = Counter()
    for tags, count in groups:
        for pair in combinations(sorted(tags.intersection(shown)), 2):
            pairs[pair] += count
    strongest = sorted(pairs.items(), key=lambda item: (-item[1], item[0]))
    return TagMap(
        {name: totals[name] for name in shown}, [(*pair, count) for pair, count in strongest], len(totals)
    )
