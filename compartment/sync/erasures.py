"""Carrying out in this vault what another has erased."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from compartment.core.scope import TABLE as PROJECTS
from compartment.core.session import Session
from compartment.memory import erased_texts
from compartment.memory.erased_texts import ErasedTexts
from compartment.memory.table import TABLE as MEMORIES
from compartment.storage.bin import REMAINS
from compartment.storage.changes import changed_after, revision
from compartment.storage.transactions import Transaction, is_erased
from compartment.sync.arrivals import after_sweeps

#: The tables whose records only speak of erased ones.
BOOKKEEPING = (erased_texts.TABLE, REMAINS)

SHRED = "shred"
TOMBSTONES = "tombstones"
_BATCH = 200


class Erasures:
    """`counts` has the records that were erased, by table. If there are any, `finish_shred` is due."""

    def __init__(self, session: Session, action: str, as_sent: str | None = None) -> None:
        self._as_sent = as_sent or action
        self._session = session
        self._action = action
        self.counts = Counter[str]()

    def bury(self, tombstones: Sequence[tuple[str, str, int]]) -> None:
        """Take in tombstones: each a record's table and id, and when it was erased."""
        with self._session.read() as snapshot:
            news = [
                (table, id, erased)
                for table, id, erased in tombstones
                if table in self._session.engine.tables and not is_erased(snapshot.db, table, id)
            ]
        if not news:
            return
        with self._session.write() as transaction, self._counting(transaction):
            for table, id, erased in news:
                for row in transaction.select(table, "id = ?", [id]):
                    transaction.remove(table, row, SHRED)
                transaction.bury(table, id, erased, SHRED)
                transaction.log(self._as_sent, TOMBSTONES, id)

    def follow_shreds(self, since: int = 0) -> None:
        """Erase the memories that have a shredded text under another id."""
        with self._session.read() as snapshot:
            erased = ErasedTexts(snapshot)
            among = changed_after(snapshot.db, since, MEMORIES, erased_texts.TABLE, PROJECTS)
            rows = snapshot.db.execute(f"SELECT * FROM {MEMORIES} WHERE {among}") if erased else ()
            keys = [row["key"] for row in rows if erased.condemns(row)]
        for start in range(0, len(keys), _BATCH):
            with self._session.write() as transaction, self._counting(transaction):
                erased = ErasedTexts(transaction)
                for key in keys[start : start + _BATCH]:
                    for row in filter(erased.condemns, transaction.by_keys(MEMORIES, [key])):
                        transaction.drop(MEMORIES, row, SHRED)

    def follow_sweeps(self) -> None:
        """Erase what a sweep had seen all of, and give the rest the state in which it was swept."""
        tables = self._session.engine.tables
        for table in (table.name for table in tables.values() if "forgotten" in table.columns):
            with self._session.read() as snapshot:
                where = f"id IN (SELECT record_id FROM {REMAINS} WHERE record_table = ?)"
                # A twin can tell that it is swept only once the memory that it was folded into is gone.
                order = "ORDER BY twin_of IS NOT NULL" if table == MEMORIES else ""
                keys = [row["key"] for row in snapshot.select(table, where, [table], order)]
            for start in range(0, len(keys), _BATCH):
                with self._session.write() as transaction:
                    for key in keys[start : start + _BATCH]:
                        self._follow_sweep(transaction, table, key)

    def _follow_sweep(self, transaction: Transaction, table: str, key: int) -> None:
        for row in transaction.by_keys(table, [key]):
            held = transaction.tables[table].record(row)
            record, swept = after_sweeps(transaction, transaction.tables, table, held)
            if swept:
                with self._counting(transaction):
                    transaction.sweep(table, row)
            elif record != held:
                transaction.update(table, row, record, self._action)

    @contextmanager
    def _counting(self, transaction: Transaction) -> Iterator[None]:
        before = revision(transaction.db)
        yield
        logged = transaction.db.execute("SELECT record_table FROM changes WHERE revision > ?", (before,))
        self.counts.update(table for (table,) in logged if table not in (None, TOMBSTONES, *BOOKKEEPING))
