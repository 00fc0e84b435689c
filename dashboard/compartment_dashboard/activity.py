"""The pages of what has happened: changes, open questions, and what agents were told."""

from __future__ import annotations

from contextlib import suppress
from itertools import groupby
from typing import Any

from compartment import AuditEntry, Memory, NotFound, Vault
from compartment_dashboard.memories import PAGE_SIZE
from compartment_dashboard.page import Address


def changes(vault: Vault, here: Address) -> dict[str, Any]:
    entries = vault.audit.log(table="memories", limit=PAGE_SIZE, **here.pick("agent", "since", "cursor"))
    binned = {memory.id: memory for memory in vault.list(state="bin", limit=1000)}
    latest: dict[str, tuple[AuditEntry, Memory]] = {}
    for entry in entries:
        # What was erased has no text to show.
        with suppress(NotFound):
            if entry.record and entry.record not in latest:
                latest[entry.record] = entry, binned.get(entry.record) or vault.get(entry.record)
    return {"page": entries, "changes": [*latest.values()], "binned": binned}


def review(vault: Vault, here: Address) -> dict[str, Any]:
    return {"page": vault.review.list(limit=PAGE_SIZE, **here.pick("cursor")), "status": vault.status()}


def told(vault: Vault, here: Address) -> dict[str, Any]:
    page = vault.briefing.told(limit=2 * PAGE_SIZE, **here.pick("memory", "agent", "since", "cursor"))
    occasions = [[*together] for _, together in groupby(page, lambda it: (it.at, it.agent, it.occasion))]
    return {"page": page, "occasions": occasions}
