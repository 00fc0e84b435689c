"""The graph of relations, and the map of tags."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from typing import Any

from compartment import Memory, Neighbourhood, NotFound, Relation, Vault
from compartment.graph.records import BESIDE
from compartment_dashboard.charts import Drawing, Edge, Node, draw
from compartment_dashboard.page import Address

_NODES = 18
_EDGES = 22
_MEMORIES = 8
_RELATIONS = 12
_NAMES = 300


def graph(vault: Vault, here: Address) -> dict[str, Any]:
    name, past = here.get("entity"), bool(here.get("past")) and not here.get("as_of")
    scope = {"as_of": here.get("as_of") or (None if past else "today"), **here.pick("namespace")}
    part = vault.graph.neighbourhood(name, limit=_NODES, **scope)
    if not part.entities:
        similar = vault.graph.entities(containing=name, limit=_NODES, **scope) if name else []
        return {"part": part, "drawing": None, "centre": None, "similar": similar}
    shown = {"part": part, "drawing": _drawn(part, dated=not past), "centre": None}
    if not name:
        best = vault.graph.entities(limit=_NODES, **scope)
        return {**shown, "ranked": {entity.name: entity.relations for entity in best}}
    centre = part.entities[0]
    relations = vault.graph.relations(name, limit=_RELATIONS, cursor=here.get("cursor"), **scope)
    memories = _memories_about(vault, centre.name, relations, here)
    return {**shown, "centre": centre, "relations": relations, "memories": memories}


def about(vault: Vault, here: Address) -> dict[str, Any]:
    if name := here.get("entity"):
        return {"about": vault.graph.about(name, **here.pick("namespace"))}
    return {"names": here.page_of(vault.graph.entities(containing=here.get("q")), _NAMES)}


def tags(vault: Vault, here: Address) -> dict[str, Any]:
    typed, namespace = (here.get("tag") or "").lstrip("#").lower(), here.get("namespace")
    fitting = {name: count for name, count in vault.stats(namespace=namespace).tags.items() if typed in name}
    tag = typed if typed in fitting else next(iter(fitting)) if typed and len(fitting) == 1 else None
    if typed and not tag:
        return {"drawing": None, "centre": None, "all_tags": here.page_of([*fitting.items()], _NAMES)}
    found = vault.graph.tags(tag, namespace=namespace, limit=_NODES)
    centre = next(iter(found.tags), None) if tag else None
    most = max((count for *_, count in found.pairs), default=1)
    edges = [
        Edge(first, second, f"{count:,}", width=1 + 3 * count / most)
        for first, second, count in sorted(found.pairs, key=lambda pair: centre not in pair[:2])
    ]
    return {
        "map": found,
        "ranked": dict([*fitting.items()][:_NODES]),
        "all_tags": here.page_of(sorted(fitting.items()), _NAMES),
        "centre": centre,
        "drawing": draw([Node(*item) for item in found.tags.items()], edges, _EDGES) if found.tags else None,
        "memories": vault.list(tags=[centre], namespace=namespace, limit=_MEMORIES) if centre else [],
    }


def _drawn(part: Neighbourhood, *, dated: bool) -> Drawing:
    """Draw one arrow for the relations of a pair, those nearest to the centre first."""
    today = datetime.now().astimezone().date()
    rank = {entity.name: number for number, entity in enumerate(part.entities)}
    pairs: defaultdict[tuple[str, str], list[Relation]] = defaultdict(list)
    for relation in part.relations:
        pairs[relation.subject, relation.object].append(relation)
    edges = []
    for pair in sorted(pairs, key=lambda pair: sorted(map(rank.__getitem__, pair))):
        current = [r for r in pairs[pair] if dated or _holds(r, today)]
        named = [r for r in current if not r.quarantined] or current or pairs[pair]
        style = "untrusted" if named[0].quarantined else "" if current else "ended"
        stated = dict.fromkeys(r.predicate for r in named if r.predicate != BESIDE)
        edges.append(Edge(*pair, ", ".join(stated), style or ("" if stated else "beside")))
    return draw([Node(entity.name, entity.relations) for entity in part.entities], edges, _EDGES)


def _holds(relation: Relation, day: date) -> bool:
    return not relation.replaced and (relation.valid_from or day) <= day <= (relation.valid_to or day)


def _memories_about(vault: Vault, name: str, relations: Iterable[Relation], here: Address) -> list[Memory]:
    """Return the sources of these relations, then other memories that named the entity on that day."""
    found: dict[str, Memory] = {}
    for id in dict.fromkeys(relation.memory for relation in relations if relation.memory):
        with suppress(NotFound):
            found[id] = vault.get(id)
    for hit in vault.search(name, top_k=_MEMORIES, **here.pick("as_of", "namespace")):
        if name.casefold() in hit.memory.text.casefold():
            found.setdefault(hit.memory.id, hit.memory)
    return list(found.values())[:_MEMORIES]
