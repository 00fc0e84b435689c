"""One searchable table in RAM, with its keywords. It is only a cache: the log says what to read again.

FTS5 keeps the postings. Each list is read once and then kept in RAM and extended, so a common word costs
one array operation, not a pass over the vault.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from copy import copy
from dataclasses import dataclass

import numpy as np

from compartment.embedding.manifest import Calibration
from compartment.search.arrays import Growing, Mask, Rows, among, numbers, read_spans
from compartment.search.catalogue import Catalogue, Collection
from compartment.search.vectors import Vectors
from compartment.storage import changes
from compartment.storage.connection import Connection, Row
from compartment.storage.database import Database
from compartment.storage.transactions import WINDOW_BITS, Snapshot, vector_key

_HASH = re.compile(r"[0-9a-f]{6,}")
_SHORTEST_HASH = 7
_MAX_CACHED_TERMS = 20_000

_RECORDS_AT_ONCE = 2048
_SMALL_PART = 2000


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


class _KeywordsOfPart(Keywords):
    def __init__(self, whole: Keywords, passages: Rows) -> None:
        self._whole, self._passages = whole, passages

    def holding(self, db: Connection, term: str) -> Rows:
        return among(self._passages, self._whole.holding(db, term)).nonzero()[0]

    def naming(self, db: Connection, identifier: str) -> Rows:
        return among(self._passages, self._whole.naming(db, identifier)).nonzero()[0]


class Index:
    """Records are rows of `catalogue`; their passages are rows of `vectors` and `keywords`.

    Passages are read only once a search asks for them, since listing and counting need none.
    """

    def __init__(self, collection: Collection, database: Database) -> None:
        self._database = database
        self.collection = collection
        self.vectors = Vectors(0)
        self.reset()

    def reset(self) -> None:
        self.catalogue = Catalogue(self.collection)
        self.revision = -1
        self._last_key = 0
        self._reset_passages(model=0, dimensions=0)

    def _reset_passages(self, model: int, dimensions: int) -> None:
        self.model = model
        #: Whether some record went before its passages were read.
        self._gaps = not self.catalogue.present.all()
        self._passage_keys = Growing(np.int64)
        self._owners = Growing(np.int32)
        self._passages_through = 0
        self.vectors.drop_graph()
        self.vectors = Vectors(dimensions)
        self.keywords = Keywords(self.collection.table, self._passage_keys)

    @property
    def owners(self) -> Rows:
        """The catalogue row of each passage."""
        return self._owners.values

    @property
    def passage_keys(self) -> Rows:
        return self._passage_keys.values

    def first_passages(self, records: Rows | list[int]) -> Rows:
        # Of the column's own type, or numpy would convert the whole column to that of the rows.
        return self.owners.searchsorted(np.asarray(records, np.int32))

    def passages_of(self, records: Mask) -> Mask:
        """Turn a mask of records into a mask of their passages."""
        one_each = len(records) == len(self.owners) and not self._gaps
        return records if one_each else records[self.owners]

    def as_seen_from(self, namespaces: frozenset[str] | None, *, passages: bool) -> Index:
        """Return a copy of a confined caller's records, if they are few among many. It is only to be read.

        So one user's search costs the same however many other users the vault has.
        """
        if namespaces is None or len(self.catalogue) <= _SMALL_PART:
            return self
        if len(rows := self.catalogue.rows_in(namespaces)) > min(_SMALL_PART, len(self.catalogue) // 10):
            return self
        part = copy(self)
        part.catalogue, part._gaps = self.catalogue.part(rows), True
        if passages:
            firsts = self.first_passages(rows)
            counts = self.first_passages(rows + 1) - firsts
            chosen = np.arange(counts.sum()) + np.repeat(firsts - counts.cumsum() + counts, counts)
            part._owners = Growing.of(np.repeat(np.arange(len(rows), dtype=np.int32), counts))
            part._passage_keys = Growing.of(self.passage_keys[chosen])
            part.vectors, part.keywords = self.vectors.part(chosen), _KeywordsOfPart(self.keywords, chosen)
        return part

    def catch_up(self, db: Connection) -> None:
        """Bring the catalogue to the state that `db` sees."""
        revision = changes.revision(db)
        if revision != self.revision:
            with self._all_or_nothing():
                self._read_changes(db)
                self.revision = revision

    def catch_up_passages(self, db: Connection, model: int, dimensions: int) -> None:
        """Read the passages of the records that the catalogue has gained."""
        if model != self.model:
            self._reset_passages(model, dimensions)
        if self._passages_through != self._last_key:
            with self._all_or_nothing():
                self._read_passages(db)

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """An interrupt halfway would leave columns of different lengths."""
        try:
            yield
        except BaseException:
            self.reset()
            raise

    def _read_changes(self, db: Connection) -> None:
        table = self.collection.table
        if self._last_key:
            keys = db.execute(
                "SELECT DISTINCT record_key FROM changes WHERE revision > ? AND record_table = ?",
                (self.revision, table),
            )
            changed = [key for (key,) in keys]
            if None in changed:
                self.reset()
            elif known := [key for key in changed if key <= self._last_key]:
                self._read_again(db, known)
        last = db.execute(f"SELECT coalesce(max(key), 0) FROM {table}").fetchone()[0]
        query = f"SELECT {self.catalogue.selection} FROM {table} WHERE key >= ? AND key < ?"
        with closing(read_spans(self._database, db, query, _spans(self._last_key, last))) as found:
            for selected in found:
                if selected[0]:
                    self.catalogue.append(selected)
        self._last_key = max(last, self._last_key)

    def _read_passages(self, db: Connection) -> None:
        table, width = self.collection.table, self.vectors.dimensions
        first = not self._passages_through
        if first:
            # Terms are not read in bulk, so what was looked up while the vault was empty must go.
            self.keywords.forget()
            self.vectors.reserve(len(self.catalogue))
        vector = f"iif(length(v.vector) = {width}, v.vector, zeroblob({width}))"
        query = (
            f"SELECT group_concat(p.key), CAST(group_concat({vector}, '') AS BLOB), "
            f"{'NULL' if first else 'json_group_array(p.terms)'} FROM {table}_passages AS p "
            f"LEFT JOIN {table}_vectors AS v ON v.key = p.key + {vector_key(self.model, 0)} "
            f"WHERE p.key >= ? << {WINDOW_BITS} AND p.key < ? << {WINDOW_BITS}"
        )
        spans = _spans(self._passages_through, self._last_key)
        with closing(read_spans(self._database, db, query, spans)) as found:
            for joined, vectors, terms in found:
                if not first:
                    self.keywords.extend(enumerate(json.loads(terms), len(self.owners)))
                self._passage_keys.extend(keys := numbers(joined))
                self._owners.extend(self.catalogue.rows_of(keys >> WINDOW_BITS))
                self.vectors.append(vectors or b"")
        self._passages_through = self._last_key

    def _read_again(self, db: Connection, keys: list[int]) -> None:
        selected = db.execute(
            f"SELECT {self.catalogue.selection} FROM {self.collection.table} "
            "WHERE key IN (SELECT value FROM json_each(?))",
            (json.dumps(keys),),
        ).fetchone()
        if selected[0]:
            self.catalogue.replace(selected)
        if not (gone := set(keys).difference(numbers(selected[0]).tolist())):
            return
        rows = np.flatnonzero(np.isin(self.catalogue["key"], list(gone)))
        self.catalogue.present[rows] = False
        self.vectors.clear(np.flatnonzero(np.isin(self.owners, rows)))
        self.keywords.forget()
        self._gaps |= max(gone) > self._passages_through


def _spans(after: int, last: int) -> list[tuple[int, int]]:
    """Cut a range of keys into pieces that are read at once."""
    starts = range(after + 1, last + 1, _RECORDS_AT_ONCE)
    return [(start, min(start + _RECORDS_AT_ONCE, last + 1)) for start in starts]


@dataclass(frozen=True)
class View:
    """Valid only inside the block that gave it. `visible` marks the records within the caller's reach."""

    index: Index
    snapshot: Snapshot
    visible: Mask
    calibration: Calibration

    def records(self, rows: Rows) -> list[Row]:
        """Read the records at these catalogue rows."""
        return self.snapshot.by_keys(self.index.collection.table, self.index.catalogue["key"][rows].tolist())

    def passages(self, rows: Rows) -> list[Row]:
        """Read `start`, `stop` and `terms` of the passages at these rows."""
        found = self.snapshot.db.execute(
            f"SELECT p.* FROM json_each(?) AS wanted CROSS JOIN {self.index.collection.table}_passages AS p "
            "ON p.key = wanted.value",
            (str(self.index.passage_keys[rows].tolist()),),
        )
        return found.fetchall()
