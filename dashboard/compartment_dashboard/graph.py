"""The graph of relations, and the map of tags."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any

from compartment import Memory, Neighbourhood, NotFound, Relation, Vault
from compartment_dashboard.charts import Drawing, Edge, Node, draw
from compartment_dashboard.page import Address

_NODES = 18
_EDGES = 22
_MEMORIES = 8
_RELATIONS = 12


def graph(vault: Vault, here: Address) -> dict[str, Any]:
    name, scope = here.get("entity"), here.pick("as_of", "namespace")
    part = vault.graph.neighbourhood(name, limit=_NODES, **scope)
    if not part.entities:
        similar = vault.graph.entities(containing=name, limit=_NODES, **scope) if name else []
        return {"part": part, "drawing": None, "centre": None, "similar": similar}
    shown = {"part": part, "drawing": _drawn(part, dated=bool(scope["as_of"])), "centre": None}
    if not name:
        return shown
    centre = part.entities[0]
    relations = vault.graph.relations(name, limit=_RELATIONS, cursor=here.get("cursor"), **scope)
    memories = _memories_about(vault, centre.name, relations, scope["namespace"])
    return {**shown, "centre": centre, "relations": relations, "memories": memories}


def tags(vault: Vault, here: Address) -> dict[str, Any]:
    tag, namespace = here.get("tag"), here.get("namespace")
    found = vault.graph.tags(tag, namespace=namespace, limit=_NODES)
    centre = next(iter(found.tags), None) if tag else None
    most = max((count for *_, count in found.pairs), default=1)
    edges = [
        Edge(first, second, f"{count:,}", width=1 + 3 * count / most)
        for first, second, count in sorted(found.pairs, key=lambda pair: centre not in pair[:2])
    ]
    return {
        "map": found,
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
        current = [r for r in pairs[pair] if dated or r.valid_to is None or r.valid_to >= today]
        named = [r for r in current if not r.quarantined] or current or pairs[pair]
        style = "untrusted" if named[0].quarantined else "" if current else "ended"
        edges.append(Edge(*pair, ", ".join(dict.fromkeys(r.predicate for r in named)), style))
    return draw([Node(entity.name, entity.relations) for entity in part.entities], edges, _EDGES)


def _memories_about(
    vault: Vault, name: str, relations: Iterable[Relation], namespace: str | None
) -> list[Memory]:
    """Return the sources of these relations, then other memories that name the entity."""
    found: dict[str, Memory] = {}
    for id in dict.fromkeys(relation.memory for relation in relations if relation.memory):
        with suppress(NotFound):
            found[id] = vault.get(id)
    for hit in vault.search(name, top_k=_MEMORIES, namespace=namespace):
        if hit.strong or name.casefold() in hit.memory.text.casefold():
            found.setdefault(hit.memory.id, hit.memory)
    return list(found.values())[:_MEMORIES]
