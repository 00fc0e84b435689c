"""The graph by its names: all that is known of one, and parts small enough to draw."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

from compartment.arguments import require_between
from compartment.core.session import Session
from compartment.errors import NotFound
from compartment.graph.derived import Derived
from compartment.graph.records import About, Entity, Neighbourhood, Relation, TagMap
from compartment.graph.relations import Selection, without_repeats
from compartment.memory import readings
from compartment.memory.lists import list_memories, own_live
from compartment.memory.names import fold
from compartment.memory.table import MEMORIES, Filter, tags_in
from compartment.storage.transactions import Snapshot
from compartment.text.cleaning import clean_tags

MAX_NODES = 200

_STEPS = 2
_TIMELINE = 500
_RELATIONS_A_PAIR = 3


class _Whole:
    """The chosen graph, linked and derived. A name goes by its folded form, which both kinds share."""

    def __init__(self, snapshot: Snapshot, chosen: Selection) -> None:
        self._source = Derived(snapshot, chosen.namespace, chosen.scope)
        self._things = {
            thing.folded: thing for things in self._source.things.values() for thing in things.values()
        }
        self._memories = Counter(
            it.folded for things in self._source.things.values() for it in {*things.values()}
        )
        self._names = {folded: thing.name for folded, thing in self._things.items()}
        linked = chosen.by_hand(snapshot)
        # A name that was typed for a link keeps that spelling, whatever a memory has.
        self._names |= {fold(name): name for it in linked for name in (it.object, it.subject)}
        #: Each relation with its two ends, the oldest first.
        self.edges: list[tuple[str, str, Relation]] = []
        self.adjacent: defaultdict[str, list[str]] = defaultdict(
            list, {} if chosen.as_of is not None else {folded: [] for folded in self._things}
        )
        for it in reversed(
            [*linked, *without_repeats(linked, chosen.derived(snapshot, self._source, beside=True))]
        ):
            start, end = self.node(it.subject, it.namespace), self.node(it.object, it.namespace)
            self._names.setdefault(start, it.subject)
            self._names.setdefault(end, it.object)
            self.edges.append((start, end, it))
            self.adjacent[start].append(end)
            self.adjacent[end].append(start)

    def node(self, name: str, namespace: str | None = None) -> str:
        if namespace is not None:
            thing = self._source.names.thing(namespace, fold(name))
        else:
            thing = next(map(self._source.names.of, self._source.names.meant_by(name)), None)
        return thing.folded if thing else fold(name)

    def entity(self, node: str) -> Entity:
        kind = self._things[node].kind if node in self._things else None
        return Entity(self._names[node], len(self.adjacent[node]), kind, self._memories[node])


def _whole(session: Session, chosen: Selection) -> _Whole:
    readings.catch_up(session, in_part=True)
    with session.read() as snapshot:
        return _Whole(snapshot, chosen)


def entities(session: Session, chosen: Selection, containing: str | None, limit: int | None) -> list[Entity]:
    require_between("limit", limit, 1, 10**9)
    whole, part = _whole(session, chosen), fold(containing or "")
    found = {node: whole.entity(node) for node in sorted(whole.adjacent) if part in node}
    return sorted(found.values(), key=lambda it: (-it.relations, -it.memories))[:limit]


def neighbourhood(session: Session, chosen: Selection, entity: str | None, limit: int) -> Neighbourhood:
    require_between("limit", limit, 1, MAX_NODES)
    whole = _whole(session, chosen)
    near = {
        node: whole.entity(node)
        for node in _nearest(whole.adjacent, whole.node(entity) if entity else "", limit)
    }
    between: defaultdict[tuple[str, str], list[Relation]] = defaultdict(list)
    for start, end, relation in whole.edges:
        if start in near and end in near:
            between[start, end].append(replace(relation, subject=near[start].name, object=near[end].name))
    newest = [relation for pair in between.values() for relation in pair[-_RELATIONS_A_PAIR:]]
    relations = sorted(newest, key=lambda it: it.created)[::-1]
    return Neighbourhood([*near.values()], relations, len(whole.adjacent), len(whole.edges))


def about(session: Session, name: str, chosen: Selection) -> About:
    readings.catch_up(session, in_part=True)
    with session.read() as snapshot:
        source = Derived(snapshot, chosen.namespace, chosen.scope, name)
        own = {thing for mention in source.own if (thing := source.names.of(mention))}
        spellings = sorted({mention["name"] for mention in source.own})
        by_name = (
            replace(chosen, entity=it).by_hand(snapshot)
            for it in {name, *spellings, *(it.name for it in own)}
        )
        linked = sorted(
            {it for found in by_name for it in found}, key=lambda it: (it.created, it.id), reverse=True
        )
        relations = [
            *linked,
            *without_repeats(linked, replace(chosen, entity=name).derived(snapshot, source)),
        ]
        beside = Counter(thing for things in source.things.values() for thing in {*things.values()} - own)
    memories = Filter(namespace=chosen.namespace, scope=chosen.scope, entity=name)
    live, replaced = (
        list_memories(session, memories, it, "newest", _TIMELINE, None, False)
        for it in ("live", "superseded")
    )
    if not (relations or live or replaced):
        raise NotFound(
            f"Nothing is known about {name[:80]!r}.",
            "`compartment about` lists the names, and `search` finds more.",
        )
    thing = min(own, key=lambda it: it.name, default=None)
    others = [
        Entity(it.name, 0, it.kind, count)
        for it, count in sorted(beside.items(), key=lambda it: (-it[1], it[0].name))
    ]
    count = live.total + replaced.total
    entity = Entity(thing.name if thing else name, len(relations), thing.kind if thing else None, count)
    return About(
        entity,
        spellings,
        relations,
        others,
        sorted([*live, *replaced], key=lambda it: (it.discovered, it.created)),
    )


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
