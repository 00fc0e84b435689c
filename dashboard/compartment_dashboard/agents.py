"""The pages of what agents are held to, owe each other, share, and may reach."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from compartment import NotFound, Vault
from compartment_dashboard.memories import PAGE_SIZE
from compartment_dashboard.page import Address

_HANDOFFS_A_STATE = 50


def handoffs(vault: Vault, here: Address) -> dict[str, Any]:
    if id := here.get("id"):
        handoff = vault.handoffs.get(id)
        return {
            "handoff": handoff,
            "titles": _titles(vault, handoff.after),
            "findings": [f for f in vault.handoffs.audit() if f.handoff_id == handoff.id],
        }
    return {
        "findings": vault.handoffs.audit(),
        "columns": {
            state: vault.handoffs.list(state=state, limit=_HANDOFFS_A_STATE)
            for state in ("open", "claimed", "closed", "cancelled")
        },
    }


def _titles(vault: Vault, ids: Iterable[str]) -> dict[str, str]:
    titles = {}
    for id in ids:
        with suppress(NotFound):
            titles[id] = vault.handoffs.get(id).title
    return titles


def artifacts(vault: Vault, here: Address) -> dict[str, Any]:
    return {"page": vault.artifacts.list(limit=PAGE_SIZE, cursor=here.get("cursor")), "usage": vault.usage()}


def tokens(vault: Vault, _here: Address) -> dict[str, Any]:
    return {"tokens": vault.tokens.list()}


def guard(vault: Vault, here: Address) -> dict[str, Any]:
    timeline = vault.guard.history(
        alerts_only=not here.get("all"), limit=PAGE_SIZE, cursor=here.get("cursor")
    )
    return {"anchors": vault.guard.list(), "timeline": timeline}
