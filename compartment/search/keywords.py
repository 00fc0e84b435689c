"""The wording channel: which passages hold a term.

FTS5 keeps the postings. Each list is read once and then kept in RAM and extended, so a common word costs
one array operation, not a pass over the vault.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

import numpy as np

from compartment.search.arrays import Growing, Rows
from compartment.search.bulk import numbers
from compartment.storage.connection import Connection

_HASH = re.compile(r"[0-9a-f]{6,}")
_SHORTEST_HASH = 7
_MAX_CACHED_TERMS = 20_000


class Keywords:
    def __init__(self, table: str, passage_keys: Growing) -> None:
        self._table = table
        self._passage_keys = passage_keys
        self._postings: dict[str, Growing] = {}

    def holding(self, db: Connection, term: str) -> Rows:
        """Return the rows of the passages that hold a term, in order."""
        if term not in self._postings:
            if len(self._postings) >= _MAX_CACHED_TERMS:
                self.forget()
            postings = Growing(np.int32)
            postings.extend(self._read(db, "term = ?", term))
            self._postings[term] = postings
        rows: Rows = self._postings[term].values
        return rows

    def naming(self, db: Connection, identifier: str) -> Rows:
        """Return the passages that hold an identifier. A hash also matches a longer or shorter form."""
        if not _HASH.fullmatch(identifier) or (identifier.isdigit() and len(identifier) < _SHORTEST_HASH):
            return self.holding(db, identifier)
        found = [self._read(db, "term >= ? AND term < ?", identifier, identifier + "g")]
        found += (
            self._read(db, "term = ?", identifier[:end]) for end in range(_SHORTEST_HASH, len(identifier))
        )
        return np.unique(np.concatenate(found))

    def extend(self, passages: Iterable[tuple[int, str]]) -> None:
        """Take in new passages, given as row and terms."""
        added: dict[str, list[int]] = {}
        for row, terms in passages if self._postings else ():
            for term in filter(self._postings.__contains__, set(terms.split(" "))):
                added.setdefault(term, []).append(row)
        for term, rows in added.items():
            self._postings[term].extend(rows)

    def forget(self) -> None:
        self._postings.clear()

    def _read(self, db: Connection, condition: str, *values: str) -> Rows:
        query = f"SELECT group_concat(doc) FROM {self._table}_postings WHERE {condition}"
        return self._passage_keys.values.searchsorted(numbers(db.execute(query, values).fetchone()[0]))
