"""One caller's way into an open vault. Whatever it hands out is confined to that caller's namespaces."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from datetime import datetime

from compartment.caller import MAX_NAME_CHARS, Caller
from compartment.core.engine import Engine
from compartment.core.settings import read_setting
from compartment.errors import Forbidden, VaultDamaged, VaultError
from compartment.search import hnsw
from compartment.search.catalogue import Catalogue, Collection
from compartment.search.index import Index, View
from compartment.storage.bin import Wait
from compartment.storage.connection import Row
from compartment.storage.transactions import Snapshot, Transaction
from compartment.text.cleaning import clean_label
from compartment.threads import Threads

_PATIENCE_SECONDS = 0.15


class Session:
    def __init__(self, engine: Engine, caller: Caller) -> None:
        self.engine = engine
        self.caller = caller._replace(agent=clean_label(caller.agent, "agent's name", MAX_NAME_CHARS))

    def now(self) -> datetime:
        return self.engine.now()

    def namespace_to_write(self, given: str | None) -> str:
        """Return the namespace that a write goes to, if the caller may write there."""
        namespace = clean_label(given, "namespace", MAX_NAME_CHARS) or self.caller.default_namespace
        if self.caller.writable is not None and namespace not in self.caller.writable:
            allowed = ", ".join(sorted(self.caller.writable))
            raise Forbidden(
                f"This caller may not write to the namespace {namespace!r}.",
                f"Set `namespace` to one of: {allowed}." if allowed else None,
            )
        return namespace

    @contextmanager
    def read(self) -> Iterator[Snapshot]:
        with self.engine.database.read() as db:
            yield Snapshot(db, self.now(), self.caller.readable)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Yield a transaction, durable once the block ends. It holds up every other writer: keep it short."""
        with self.engine.database.write() as db:
            yield Transaction(db, self.now(), self.caller.writable, self.caller.agent, self.engine.tables)

    def in_passing(self, write: Callable[[], object], seconds: float = _PATIENCE_SECONDS) -> threading.Thread:
        """Write on the side. A hook's answer must not be lost to a full disk, or wait for another writer."""

        def attempt() -> None:
            with suppress(VaultError):
                write()

        writer = threading.Thread(target=copy_context().run, args=[attempt], daemon=True)
        writer.start()
        writer.join(seconds)
        return writer

    def sweep(self, wait: Wait, erase: Callable[[Transaction, Row], object], *, asked: bool = False) -> int:
        """Have each record erased that has waited long enough, and return how many that was."""
        with self.read() as snapshot:
            due = wait.needs_look(snapshot.db, snapshot.micros, asked=asked)
        erased = 0
        while due:
            with self.write() as transaction:
                wait.look(transaction.db, transaction.micros)
                ids, before = wait.due(transaction.db, transaction.micros, asked=asked), erased
                # One at a time: erasing one may take another with it.
                for row in (row for id in ids for row in transaction.select(wait.table, "id = ?", [id])):
                    erase(transaction, row)
                    erased += 1
            due = erased > before
        if erased:
            self.engine.database.checkpoint(wait=False)
        return erased

    @contextmanager
    def browse(self, collection: Collection) -> Iterator[tuple[Catalogue, Snapshot]]:
        """Yield a current catalogue, to filter and count. This needs no model."""
        with self._index(collection) as (index, snapshot):
            yield index.as_seen_from(snapshot.namespaces, passages=False).catalogue, snapshot

    @contextmanager
    def view(self, collection: Collection) -> Iterator[View]:
        """Yield a current index, to search. It holds up every other search: embed before, rerank after."""
        with self._index(collection) as (index, snapshot):
            in_use = self.engine.model_in(snapshot.db)
            model = self.engine.embedder_of(in_use).model
            index.catch_up_passages(snapshot.db, in_use["number"], model.dimensions)
            if hnsw.is_installed():
                index.vectors.keep_graph(read_setting(snapshot, "hnsw_from"))
            index = index.as_seen_from(snapshot.namespaces, passages=True)
            yield View(index, snapshot, index.catalogue.within(snapshot.namespaces), model.calibration)

    def warm_up(self, collection: Collection) -> None:
        """Before a first search, load the model and read the index side by side."""
        if not self.engine.index(collection)[0].model:
            with Threads(1) as pool:
                # If that fails, embedding will fail again and say why.
                pool.submit(lambda: self.engine.embedder().load())
                with self.view(collection):
                    pass

    @contextmanager
    def _index(self, collection: Collection) -> Iterator[tuple[Index, Snapshot]]:
        # The snapshot begins under the lock, so an index is never ahead of the snapshot that reads it.
        index, lock = self.engine.index(collection)
        with lock:
            try:
                with self.read() as snapshot:
                    index.catch_up(snapshot.db)
                    yield index, snapshot
            except VaultDamaged:
                # A bad page may have been read as zeros, which must not stay in the cache.
                index.reset()
                raise
