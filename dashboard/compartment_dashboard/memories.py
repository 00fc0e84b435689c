"""The pages of what is remembered: the overview, memories and conversations."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from compartment import AmbiguousId, Hit, NotFound, Page, Vault
from compartment_dashboard.charts import growth_curve
from compartment_dashboard.page import Address

PAGE_SIZE = 30

_HITS = 20
_MOST_HITS = 1000
_ID = re.compile(r"\[?[0-9a-f]{6,32}\]?", re.IGNORECASE)
_SOON = timedelta(days=30)


def _reach(here: Address) -> int:
    """Return how many hits are needed to fill this page and to know whether another follows."""
    return min(here.offset() + _HITS + 1, _MOST_HITS)


def _labels(vault: Vault, project: str) -> set[str]:
    """To a search, a project only gives a lead, so the hits are sifted here, by all of its labels."""
    meant = vault.projects.resolve(project, dry_run=True)
    return {meant.label, *meant.aliases}


def _hits(vault: Vault, here: Address, query: str, **chosen: Any) -> Page[Hit]:
    project = chosen.get("project")
    is_narrowed = project or chosen.get("history")
    hits = vault.search(query, top_k=_MOST_HITS if is_narrowed else _reach(here), **chosen)
    if project:
        labels = _labels(vault, project)
        hits = [hit for hit in hits if hit.memory.project in labels]
    if chosen.get("history"):
        hits = [hit for hit in hits if hit.memory.superseded_by]
    if _ID.fullmatch(query):
        with suppress(NotFound, AmbiguousId):
            named = vault.get(query)
            others = [hit for hit in hits if hit.memory.id != named.id]
            hits = [Hit(named, 1.0, True, {"id": 1.0}, 1.0, named.text[:400]), *others]
    return here.page_of(hits, _HITS)


def overview(vault: Vault, here: Address) -> dict[str, Any]:
    if query := here.get("q"):
        return {"hits": _hits(vault, here, query)}
    now, stats = datetime.now().astimezone(), vault.stats()
    expiring = vault.list(order="expiring", limit=4)
    return {
        "stats": stats,
        "status": vault.status(),
        "this_week": sum(count for day, count in stats.days if 0 <= (now.date() - day).days < 7),
        "recent": vault.recent(8),
        "curve": growth_curve(stats.days, now.date()) if stats.days else None,
        "expiring": [memory for memory in expiring if memory.expires and memory.expires < now + _SOON],
    }


def browse(vault: Vault, here: Address) -> dict[str, Any]:
    chosen = {"tags": here.all("tag"), **here.pick("agent", "kind", "project", "namespace", "since", "until")}
    show = here.get("show")
    if query := here.get("q"):
        hits = _hits(vault, here, query, history=show == "superseded", **chosen)
        return {"stats": vault.stats(), "hits": hits}
    page = vault.list(
        **chosen,
        state="live" if show in (None, "stale", "expiring") else show,
        order="expiring" if show == "expiring" else "newest",
        stale=show == "stale",
        limit=PAGE_SIZE,
        **here.pick("cursor"),
    )
    return {"stats": vault.stats(), "page": page}


def memory(vault: Vault, here: Address) -> dict[str, Any]:
    found = vault.get(here.get("id") or "")
    history = vault.history(found.id)[::-1]
    later = history[: [it.id for it in history].index(found.id)]
    return {
        "memory": found,
        "history": history,
        # What replaced it may be in the bin or erased, and have a successor of its own.
        "successor": next((it for it in later if it.id == found.superseded_by or not it.superseded_by), None),
        "told": vault.briefing.told(found.id, limit=5),
        "relations": vault.graph.relations(memory=found.id, limit=100),
    }


def conversations(vault: Vault, here: Address) -> dict[str, Any]:
    chosen = here.pick("agent", "project", "namespace", "since", "until")
    every = vault.conversations.list()
    labels = {
        name: sorted({getattr(it, name) for it in every} - {None})
        for name in ("agent", "project", "namespace")
    }
    if query := here.get("q"):
        project = chosen.get("project")
        found = vault.conversations.search(query, top_k=_MOST_HITS if project else _reach(here), **chosen)
        if project:
            own = _labels(vault, project)
            found = [hit for hit in found if hit.turn.project in own]
        hits = here.page_of(found, _HITS)
        return {"labels": labels, "hits": hits, "titles": {(it.namespace, it.id): it.title for it in every}}
    return {
        "labels": labels,
        "page": vault.conversations.list(limit=PAGE_SIZE, cursor=here.get("cursor"), **chosen),
    }


def conversation(vault: Vault, here: Address) -> dict[str, Any]:
    id = here.get("id") or ""
    turns = vault.conversations.read(id, limit=PAGE_SIZE, **here.pick("around", "cursor", "namespace"))
    # Only a listing knows titles. One instant of the conversation narrows it to a few.
    then = (
        vault.conversations.list(namespace=turns[0].namespace, since=turns[0].at, until=turns[0].at)
        if turns
        else []
    )
    first = vault.conversations.read(id, limit=1, **here.pick("namespace"))
    return {
        "turns": turns,
        "has_earlier": turns[:1] != first[:1],
        "conversation": next((found for found in then if found.id == id), None),
    }
