"""The pages of what is remembered: the overview, memories and conversations."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Any

from compartment import Vault
from compartment_dashboard.charts import growth_curve
from compartment_dashboard.page import Address

PAGE_SIZE = 30

_HITS = 20
_SOON = timedelta(days=30)


def overview(vault: Vault, here: Address) -> dict[str, Any]:
    if query := here.get("q"):
        return {"hits": vault.search(query, top_k=_HITS)}
    now, stats = datetime.now().astimezone(), vault.stats()
    expiring = vault.list(order="expiring", limit=4)
    return {
        "stats": stats,
        "this_week": sum(count for day, count in stats.days if 0 <= (now.date() - day).days < 7),
        "recent": vault.recent(8),
        "curve": growth_curve(stats.days, now.date()) if stats.days else None,
        "expiring": [memory for memory in expiring if memory.expires and memory.expires < now + _SOON],
    }


def browse(vault: Vault, here: Address) -> dict[str, Any]:
    chosen = {"tags": here.all("tag"), **here.pick("agent", "kind", "namespace", "since", "until")}
    show = here.get("show")
    if query := here.get("q"):
        hits = vault.search(query, top_k=_HITS, history=show == "superseded", **chosen)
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
    return {
        "memory": found,
        "history": vault.history(found.id)[::-1],
        "relations": vault.graph.relations(memory=found.id, limit=100),
    }


def conversations(vault: Vault, here: Address) -> dict[str, Any]:
    chosen = here.pick("agent", "project", "namespace", "since", "until")
    if query := here.get("q"):
        return {"hits": vault.conversations.search(query, top_k=10, **chosen)}
    return {"page": vault.conversations.list(limit=PAGE_SIZE, cursor=here.get("cursor"), **chosen)}


def conversation(vault: Vault, here: Address) -> dict[str, Any]:
    id = here.get("id") or ""
    turns = vault.conversations.read(id, limit=PAGE_SIZE, **here.pick("around", "cursor", "namespace"))
    # Only a listing knows titles. One instant of the conversation narrows it to a few.
    then = (
        vault.conversations.list(namespace=turns[0].namespace, since=turns[0].at, until=turns[0].at)
        if turns
        else []
    )
    return {"turns": turns, "conversation": next((found for found in then if found.id == id), None)}
