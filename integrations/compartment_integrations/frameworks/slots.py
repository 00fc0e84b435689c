"""What the adapters share: exact values under keys. The value is metadata, and its words are the text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from compartment import AsyncVault, Hit, Memory, Vault
from compartment.caller import DEFAULT_NAMESPACE
from compartment.text.display import UNPRINTABLE

_SEARCHED_CHARS = 100_000


def blocking(vault: Vault | AsyncVault) -> Vault:
    return vault.blocking if isinstance(vault, AsyncVault) else vault


class Slots:
    """The keys under one prefix, in a scoped vault's namespace or else in `namespace`."""

    def __init__(self, vault: Vault | AsyncVault, prefix: str, namespace: str = DEFAULT_NAMESPACE) -> None:
        self.vault = blocking(vault).scoped(blocking(vault).scope or namespace)
        self.prefix = prefix

    def name_of(self, memory: Memory) -> str:
        return (memory.key or "").removeprefix(self.prefix)

    def get(self, name: str) -> Memory | None:
        return next(iter(self.vault.list(key=self.prefix + name)), None)

    def under(self, start: str = "") -> list[Memory]:
        """Return them in the order of their names."""
        return sorted(self.vault.list(key_prefix=self.prefix + start), key=self.name_of)

    def search(self, query: str, start: str, most: int) -> list[Hit]:
        return self.vault.search(
            query, top_k=min(most, 1000), min_relevance=0, key_prefix=self.prefix + start
        )

    def item(self, name: str, searched: Any, metadata: Mapping[str, Any]) -> dict[str, Any]:
        """Return an item for `store_many`, which is found by the words in `searched`."""
        text = UNPRINTABLE.sub(" ", "\n".join(_words(searched))[:_SEARCHED_CHARS]).strip()
        return {
            "text": text or f"(No text: {UNPRINTABLE.sub(' ', name)})",
            "key": self.prefix + name,
            "metadata": metadata,
        }

    def put(self, name: str, searched: Any, metadata: Mapping[str, Any], **terms: Any) -> Memory:
        return self.vault.store(**self.item(name, searched, metadata), **terms).memory

    def delete(self, memories: Iterable[Memory]) -> None:
        """Earlier values go into the bin with the last."""
        if ids := [each.id for memory in memories for each in self.vault.history(memory.id)]:
            self.vault.forget_many(ids)


def held(memory: Memory, field: str) -> Any:
    return (memory.metadata or {}).get(field)


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, item in value.items():
            words = " ".join(_words(item))
            yield words if len(value) == 1 and isinstance(item, str) else f"{name}: {words}"
    elif isinstance(value, list):
        yield from (word for item in value for word in _words(item))
    elif value is not None:
        yield str(value)
