"""Knowing a shredded or forgotten text when it comes again, without keeping it."""

from __future__ import annotations

import hashlib
import hmac
import json
import os
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from compartment.core.scope import KnownProjects
from compartment.storage.connection import Row
from compartment.storage.stamps import Stamps, worded_at
from compartment.storage.transactions import Snapshot, Transaction

TABLE = "erased_texts"

_Memory = Mapping[str, Any] | Row


def stored_at(memory: _Memory) -> int:
    """Return the stamp of the latest call that gave the memory's text. An import or a hook gives none."""
    return max(Stamps(dict(memory)).of("confirmed"), worded_at(memory))


class ErasedTexts:
    """A memory is given as a row, or as its `namespace`, `project` and `digest`."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._db = db = snapshot.db
        # There is one for each vault that erased a text before it had merged another's.
        self._secrets: list[str] = []
        following = f"SELECT min(secret) FROM {TABLE} WHERE secret > ?"
        while secret := db.execute(following, (self._secrets[-1] if self._secrets else "",)).fetchone()[0]:
            self._secrets.append(secret)

    def __bool__(self) -> bool:
        return bool(self._secrets)

    def add(self, transaction: Transaction, memory: _Memory, stamp: int, *, shredded: bool) -> None:
        self._secrets = self._secrets or [os.urandom(16).hex()]
        secret = self._secrets[0]
        place = _place(secret, memory, memory["project"])
        id = hashlib.sha256(f"{place}:{shredded}:{stamp}".encode()).hexdigest()[:32]
        if not self._db.execute(f"SELECT 1 FROM {TABLE} WHERE id = ?", (id,)).fetchone():
            hashes = {"secret": secret, "mark": _mark(secret, memory), "place": place}
            transaction.insert(TABLE, {"id": id, **hashes, "shredded": shredded, "changed": stamp}, "bar")

    def latest(self, memory: _Memory, *, shredded: bool) -> int | None:
        """Return the stamp of the text's last shred, or else forgetting, in the memory's own project."""
        return max(
            (
                entry["changed"]
                for entry in self._entries(memory)
                if entry["shredded"] == shredded and self._is_of(entry, memory, memory["project"])
            ),
            default=None,
        )

    def condemns(self, memory: _Memory) -> bool:
        """Say whether its text, or a piece that it was split into, was shredded after it was last stored."""
        pieces = json.loads(memory["pieces"] or "[]") if memory["superseded_by"] else []
        place = {"namespace": memory["namespace"], "project": memory["project"]}
        shreds = (self.latest(place | {"digest": it}, shredded=True) for it in (memory["digest"], *pieces))
        return not memory["pack"] and any(at is not None and stored_at(memory) <= at for at in shreds)

    def bars(self, memory: _Memory) -> bool:
        """Say whether an import must leave the text out. Only another project may take a forgotten one."""
        return any(
            entry["shredded"]
            or memory["project"] is None
            or any(self._is_of(entry, memory, project) for project in (memory["project"], None))
            for entry in self._entries(memory)
        )

    def _is_of(self, entry: Row, memory: _Memory, project: str | None) -> bool:
        """The text may have been erased under any label that the project has had."""
        labels = [None] if project is None else self._projects.with_label(project).labels
        return any(entry["place"] == _place(entry["secret"], memory, label) for label in labels)

    @cached_property
    def _projects(self) -> KnownProjects:
        return KnownProjects(self._snapshot)

    def _entries(self, memory: _Memory) -> list[Row]:
        query = f"SELECT * FROM {TABLE} WHERE secret = ? AND mark = ?"
        return [
            entry
            for secret in self._secrets
            for entry in self._db.execute(query, (secret, _mark(secret, memory)))
        ]


def _mark(secret: str, memory: _Memory) -> str:
    return _keyed(secret, memory["namespace"], memory["digest"])


def _place(secret: str, memory: _Memory, project: str | None) -> str:
    return _keyed(secret, memory["namespace"], memory["digest"], project)


def _keyed(secret: str, *parts: object) -> str:
    return hmac.digest(secret.encode(), json.dumps(parts).encode(), "sha256")[:16].hex()
