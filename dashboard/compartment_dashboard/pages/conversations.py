"""Past conversations."""

from __future__ import annotations

from typing import Any

from compartment import Vault
from compartment_dashboard.address import Address
from compartment_dashboard.pages.memories import PAGE_SIZE


def browse(vault: Vault, here: Address) -> dict[str, Any]:
    chosen = here.pick("agent", "project", "namespace", "since", "until")
    if query := here.get("q"):
        return {"hits": vault.conversations.search(query, top_k=10, **chosen)}
    return {"page": vault.conversations.list(limit=PAGE_SIZE, cursor=here.get("cursor"), **chosen)}


def read(vault: Vault, here: Address) -> dict[str, Any]:
    id = here.get("id") or ""
    turns = vault.conversations.read(id, limit=PAGE_SIZE, **here.pick("around", "cursor", "namespace"))
    # Only a listing knows titles. One instant of the conversation narrows it to a few.
    then = (
        vault.conversations.list(namespace=turns[0].namespace, since=turns[0].at, until=turns[0].at)
        if turns
        else []
    )
    return {"turns": turns, "conversation": next((found for found in then if found.id == id), None)}
