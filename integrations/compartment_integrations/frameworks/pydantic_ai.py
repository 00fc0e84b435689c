"""A store for Pydantic AI's `Memory` capability."""

from __future__ import annotations

import asyncio
import os
import threading
from typing import Any

from pydantic_ai_harness.memory import (
    MemoryConflictError,
    MemoryFile,
    MemoryMutation,
    MemoryOperation,
    MemoryOperationConflictError,
    MemorySearchMatch,
    MemorySearchResult,
)

from compartment import AsyncVault, Conflict, Memory, NotFound, Vault
from compartment_integrations.frameworks.slots import Slots, held


class CompartmentMemoryStore:
    """A file is a memory under a key, searched by meaning. It bears the receipt of its last change."""

    def __init__(self, vault: Vault | AsyncVault) -> None:
        self._slots = Slots(vault, "pydantic-ai:")
        self._lock = threading.Lock()

    async def read(self, path: str, *, max_chars: int) -> MemoryFile | None:
        if not (memory := await asyncio.to_thread(self._slots.get, path)):
            return None
        content = held(memory, "content")
        return MemoryFile(
            content[:max_chars], held(memory, "version"), held(memory, "written_by"), len(content) > max_chars
        )

    async def get_operation(self, operation: MemoryOperation) -> MemoryMutation | None:
        return await asyncio.to_thread(self._replayed, operation)

    async def write(
        self,
        path: str,
        content: str,
        *,
        expected_version: str | None,
        operation: MemoryOperation | None = None,
    ) -> MemoryMutation:
        return await asyncio.to_thread(self._change, path, content, expected_version, operation)

    async def delete(
        self, path: str, *, expected_version: str | None, operation: MemoryOperation | None = None
    ) -> MemoryMutation:
        return await asyncio.to_thread(self._change, path, None, expected_version, operation)

    async def list_paths(self, prefix: str = "", *, limit: int) -> list[str]:
        return list(map(self._slots.name_of, await asyncio.to_thread(self._slots.under, prefix)))[:limit]

    async def search(
        self, prefix: str, query: str, *, limit: int, max_files: int, max_chars: int, max_file_chars: int
    ) -> MemorySearchResult:
        wanted = min(limit, max_files) if query.strip() else 0
        hits = await asyncio.to_thread(self._slots.search, query, prefix, wanted) if wanted > 0 else []
        matches, room = [], max_chars
        for hit in hits:
            path = self._slots.name_of(hit.memory)
            if (room := room - len(path)) > 0:
                matches.append(MemorySearchMatch(path, hit.passage[: min(room, max_file_chars)], hit.score))
                room -= len(matches[-1].snippet)
        return MemorySearchResult(matches, len(hits), len(matches) < len(hits))

    def _change(
        self, path: str, content: str | None, expected: str | None, operation: MemoryOperation | None
    ) -> MemoryMutation:
        with self._lock:
            if operation and (replayed := self._replayed(operation)):
                return replayed
            before = self._slots.get(path)
            conflict = MemoryConflictError(f"{path} has changed since it was read.")
            if (before and held(before, "version")) != expected:
                raise conflict
            try:
                version = self._make(path, content, before, operation)
            except (Conflict, NotFound):
                raise conflict from None
            return MemoryMutation(version, replayed=False, existed=before is not None)

    def _make(
        self, path: str, content: str | None, before: Memory | None, operation: MemoryOperation | None
    ) -> str | None:
        verb = "deleted_by" if content is None else "written_by"
        receipt = {verb: operation.id, f"{verb}_fingerprint": operation.fingerprint} if operation else {}
        if content is not None:
            version = os.urandom(8).hex()
            metadata: dict[str, Any] = {"content": content, "version": version, "existed": bool(before)}
            # Naming what it replaces makes the vault refuse, should another process have got there first.
            self._slots.put(path, content, metadata | receipt, supersedes=[before.id] if before else [])
            return version
        if before:
            self._slots.vault.edit(before.id, metadata={**(before.metadata or {}), **receipt})
            self._slots.delete([before])
        return None

    def _replayed(self, operation: MemoryOperation) -> MemoryMutation | None:
        places = [
            ("written_by", "live"),
            ("written_by", "superseded"),
            ("written_by", "bin"),
            ("deleted_by", "bin"),
        ]
        for verb, state in places:
            chosen: dict[str, Any] = {"state": state, "metadata": {verb: operation.id}}
            for memory in self._slots.vault.list(key_prefix=self._slots.prefix, **chosen):
                if held(memory, f"{verb}_fingerprint") != operation.fingerprint:
                    raise MemoryOperationConflictError(
                        f"Operation {operation.id} was used for another change."
                    )
                if verb == "deleted_by":
                    return MemoryMutation(None, replayed=True, existed=True)
                return MemoryMutation(held(memory, "version"), replayed=True, existed=held(memory, "existed"))
        return None
