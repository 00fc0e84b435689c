"""The pages of what agents are held to, owe each other, share, and may reach."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from compartment import NotFound, Vault
from compartment_dashboard.memories import PAGE_SIZE
from compartment_dashboard.page import Address

_HANDOFFS_A_STATE = 12


def handoffs(vault: Vault, here: Address) -> dict[str, Any]:
    if id := here.get("id"):
        handoff = vault.handoffs.get(id)
        findings = [it for it in vault.handoffs.audit() if it.handoff_id == handoff.id]
        return {
            "handoff": handoff,
            "titles": _titles(vault, handoff.after),
            "findings": here.page_of(findings, PAGE_SIZE),
            "doubted": {it.handoff_id for it in findings},
        }
    findings = vault.handoffs.audit()
    shown = {"doubted": {finding.handoff_id for finding in findings}}
    if state := here.get("state"):
        return {**shown, "page": vault.handoffs.list(state=state, limit=PAGE_SIZE, cursor=here.get("cursor"))}
    return {
        **shown,
        "findings": here.page_of(findings, PAGE_SIZE),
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
    page = vault.artifacts.list(stale=bool(here.get("stale")), limit=PAGE_SIZE, cursor=here.get("cursor"))
    return {"page": page, "usage": vault.usage()}


def tokens(vault: Vault, _here: Address) -> dict[str, Any]:
    return {"tokens": vault.tokens.list()}


def guard(vault: Vault, here: Address) -> dict[str, Any]:
    timeline = vault.guard.history(
        alerts_only=not here.get("all"), limit=PAGE_SIZE, cursor=here.get("cursor")
    )
    return {"anchors": vault.guard.list(), "timeline": timeline}
