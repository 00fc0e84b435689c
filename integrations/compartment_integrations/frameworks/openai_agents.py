"""A session and memory tools for the OpenAI Agents SDK."""

from __future__ import annotations

import asyncio
import json
import time
from typing import Any

from agents import FunctionTool, SessionSettings, function_tool
from agents.items import TResponseInputItem
from agents.memory import SessionABC

from compartment import AsyncVault, Memory, Vault
from compartment.text.frame import frame
from compartment.text.sections import memory_line
from compartment_integrations.frameworks.slots import Slots, blocking, held

_PREFIX = "openai-session:"
_HITS = 8


class CompartmentSession(SessionABC):
    """The items lie in a scoped vault's namespace, or else in `sessions`, where no agent is told of them."""

    def __init__(
        self, session_id: str, vault: Vault | AsyncVault, session_settings: SessionSettings | None = None
    ) -> None:
        self.session_id = session_id
        self.session_settings = session_settings
        self._slots = Slots(vault, f"{_PREFIX}{json.dumps(session_id)}/", "sessions")

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        if limit is None and self.session_settings:
            limit = self.session_settings.limit
        items = [held(memory, "item") for memory in await asyncio.to_thread(self._slots.under)]
        return items if limit is None or limit < 0 else items[max(0, len(items) - limit) :]

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        await asyncio.to_thread(self._add, json.loads(json.dumps(items)))

    async def pop_item(self) -> TResponseInputItem | None:
        last = (await asyncio.to_thread(self._slots.under))[-1:]
        await asyncio.to_thread(self._slots.delete, last)
        return held(last[0], "item") if last else None

    async def clear_session(self) -> None:
        await asyncio.to_thread(lambda: self._slots.delete(self._slots.under()))

    def _add(self, items: list[Any]) -> None:
        """Numbers follow the last one's. The clock only keeps two writers from taking the same."""
        latest = self._slots.vault.list(key_prefix=self._slots.prefix, limit=1)
        first = max([time.time_ns(), *(int(self._slots.name_of(memory)) + 1 for memory in latest)])
        self._slots.vault.store_many(
            self._slots.item(f"{number:020}", f"An item of the session {self.session_id}.", {"item": item})
            for number, item in enumerate(items, first)
        )


def memory_tools(vault: Vault | AsyncVault) -> list[FunctionTool]:
    """Return `memory_store` and `memory_search`. Give a scoped vault to keep them to one user."""
    memories = AsyncVault(blocking(vault))

    @function_tool
    async def memory_store(text: str) -> str:
        """Remember one fact, preference or decision for later conversations.

        Args:
            text: One short sentence that makes sense alone.
        """
        stored = await memories.store(text)
        return frame(
            [f"Stored: {_line(stored.memory)}", *(f"Replaced: {_line(it)}" for it in stored.replaced)]
        )

    @function_tool
    async def memory_search(query: str) -> str:
        """Search what is remembered about the user and their work.

        Args:
            query: A question, in plain words.
        """
        hits = await memories.search(query, top_k=3 * _HITS, scope="here")
        found = [hit.memory for hit in hits if not hit.memory.quarantined]
        lines = [_line(memory) for memory in found if not (memory.key or "").startswith(_PREFIX)]
        return frame(lines[:_HITS]) if lines else "Nothing found."

    return [memory_store, memory_search]


def _line(memory: Memory) -> str:
    return memory_line(memory, ())
