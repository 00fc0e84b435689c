"""A memory block for LlamaIndex."""

from __future__ import annotations

import os
from typing import Any

from llama_index.core.llms import ChatMessage
from llama_index.core.memory import BaseMemoryBlock
from pydantic import Field

from compartment import AsyncVault, Vault
from compartment.conversations.api import MAX_TURN_CHARS
from compartment.text.frame import frame
from compartment.text.secrets import without_secrets_or_recalls
from compartment.text.sections import excerpt
from compartment_integrations.frameworks.slots import blocking

_TURNS = 3


class CompartmentMemoryBlock(BaseMemoryBlock[str]):
    """Gives the brief, and the memories and past turns that fit the latest message.

    What overflows short-term memory is kept as a conversation, without its credentials.
    """

    name: str = "Compartment"
    vault: Vault | AsyncVault = Field(exclude=True)

    async def _aget(self, messages: list[ChatMessage] | None = None, **block_kwargs: Any) -> str:
        vault = AsyncVault(blocking(self.vault))
        prompt = next((it.content for it in reversed(messages or ()) if it.role == "user" and it.content), "")
        # LlamaIndex keeps no block's text in its history, so each message begins anew.
        once = os.urandom(8).hex()
        texts = [await vault.briefing.brief(conversation=once)]
        if prompt.strip():
            texts.append(await vault.briefing.recall(prompt, conversation=once))
            hits = await vault.conversations.search(prompt[:2000], top_k=_TURNS, scope="here")
            lines = [excerpt(f"{hit.turn.speaker}: {hit.turn.text}") for hit in hits]
            texts.append(frame(["Said earlier:", *lines]) if lines else "")
        return "\n".join(filter(None, texts))

    async def _aput(self, messages: list[ChatMessage]) -> None:
        vault = AsyncVault(blocking(self.vault))
        for message in messages:
            text = without_secrets_or_recalls(message.content or "").strip()
            if text and message.role in ("user", "assistant"):
                parts = (text[at : at + MAX_TURN_CHARS] for at in range(0, len(text), MAX_TURN_CHARS))
                turns = [
                    {"id": os.urandom(8).hex(), "speaker": message.role.value, "text": it} for it in parts
                ]
                await vault.conversations.add(message.additional_kwargs.get("session_id", self.name), turns)
