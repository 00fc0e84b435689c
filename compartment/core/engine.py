"""An open vault: the file, the model and the indexes, shared by every caller in this process."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import TypeVar

from compartment.embedding.embedder import Embedder, Vector, quantise, shared_embedder
from compartment.embedding.manifest import find_model
from compartment.errors import Conflict, InvalidInput, ModelMismatch, ModelUnavailable, VaultError
from compartment.paths import StrPath
from compartment.search.catalogue import Collection
from compartment.search.index import Index
from compartment.storage.connection import Connection, Row
from compartment.storage.database import Database, refuse_existing
from compartment.storage.instants import to_micros
from compartment.storage.keys import KdfProfile
from compartment.storage.tables import record_tables
from compartment.storage.transactions import Passage, new_id
from compartment.text.sentences import standing_out, windows
from compartment.text.terms import terms

Clock = Callable[[], datetime]
T = TypeVar("T")


class Engine:
    def __init__(self, database: Database, clock: Clock | None = None) -> None:
        """Take over an open file. If this fails, the file is closed."""
        self.database = database
        self._clock = clock
        self._indexes: dict[str, tuple[Index, threading.Lock]] = {}
        self._last_model: Row | None = None
        self._embedders: dict[str, Embedder] = {}
        self._switches = 0
        #: What capabilities hold in RAM and want written while the file is still open.
        self.before_close: list[Callable[[], None]] = []
        #: The keeper's chores whose last run failed, by name.
        self.failing_chores: dict[str, VaultError] = {}
        #: The instant of this process's last round of sync.
        self.last_round: int | None = None
        #: Joining a sync takes it. A program's own vault has it, and a keeper does not.
        self.passphrase: str | None = None
        #: How long an answer waits for what is derived. A keeper sets it, for the hooks' sake.
        self.patience: float | None = None
        try:
            with database.read() as db:
                self.tables = record_tables(db)
        except BaseException:
            database.close()
            raise

    @classmethod
    def create(
        cls,
        path: Path,
        passphrase: str,
        keyfile: StrPath | None,
        kdf: KdfProfile,
        model: str,
        clock: Clock | None,
    ) -> Engine:
        """Make a vault, but only after the model has shown that it works."""
        refuse_existing(path)
        embedder = proven_embedder(model)

        def fill(db: Connection) -> None:
            now = clock() if clock else datetime.now(UTC)
            db.execute("INSERT INTO models VALUES (1, ?, ?)", (model, embedder.identity))
            db.execute("INSERT INTO vault VALUES (?, ?, 1)", (new_id(), to_micros(now)))

        return cls(Database.create(path, passphrase, keyfile, kdf, fill), clock)

    @property
    def may_derive(self) -> bool:
        """A file that a program only reads may be a backup, so not even what is derived is written to it."""
        return self.patience is not None or self.database.was_written

    def now(self) -> datetime:
        return self._clock().astimezone(UTC) if self._clock else datetime.now(UTC)

    def index(self, collection: Collection) -> tuple[Index, threading.Lock]:
        """Return a collection's index, and the lock to hold while using it."""
        if collection.table not in self._indexes:
            self._indexes.setdefault(collection.table, (Index(collection, self.database), threading.Lock()))
        return self._indexes[collection.table]

    def model(self) -> Row:
        """Return the `number`, `name` and `sha256` of the model in use. Another process may change it."""
        with self.database.read() as db:
            return self.model_in(db)

    def model_in(self, db: Connection) -> Row:
        """Return the model in use as `db` sees it, and take note if that is news."""
        model = model_in_use(db)
        last, self._last_model = self._last_model, model
        if last and model["number"] != last["number"]:
            self._switches += 1
            if model["sha256"] != last["sha256"]:
                with suppress(ModelMismatch, ModelUnavailable):
                    embedder_for(last).unload()
        return model

    def with_one_model(self, work: Callable[[], T], *, reads_only: bool) -> T:
        """Do some work, and do it again if a re-embedding ended between its embedding and its use of that.

        A write is then refused, with nothing stored. A search would compare the vectors of two models.
        """
        switches = self._switches
        try:
            result = work()
        except (Conflict, ValueError) as error:  # numpy refuses vectors of two widths with a ValueError.
            if isinstance(error, Conflict):
                self.model()
            if self._switches == switches:
                raise
            return work()
        return work() if reads_only and self._switches != switches else result

    def embedder(self) -> Embedder:
        return self._known_model()[1]

    def _known_model(self) -> tuple[Row, Embedder]:
        """Trust the model that was seen last, if it works: every view and every write checks it again."""
        if model := self._last_model:
            try:
                return model, self.embedder_of(model)
            except (ModelMismatch, ModelUnavailable):
                pass
        model = self.model()
        return model, self.embedder_of(model)

    def embedder_of(self, model: Row) -> Embedder:
        if model["sha256"] not in self._embedders:
            self._embedders[model["sha256"]] = embedder_for(model)
        return self._embedders[model["sha256"]]

    def passages(self, texts: Sequence[str], headings: Sequence[str] | None = None) -> list[list[Passage]]:
        """Make texts ready for `Transaction.insert`. This is the slow part of a write: do it beforehand."""
        model, embedder = self._known_model()
        spans = [
            sorted({*windows(text), *standing_out(text)}, key=lambda it: (it[0], -it[1])) for text in texts
        ]
        pieces = [
            (start, stop, (headings[position] if headings else "") + texts[position][start:stop])
            for position, text_spans in enumerate(spans)
            for start, stop in text_spans
        ]
        vectors = embedder.embed([piece for _, _, piece in pieces])
        passages = (
            Passage(start, stop, " ".join(terms(piece)), model["number"], vector_bytes(vector))
            for (start, stop, piece), vector in zip(pieces, vectors, strict=True)
        )
        return [list(islice(passages, len(text_spans))) for text_spans in spans]

    def close(self) -> None:
        try:
            while self.before_close:
                self.before_close.pop()()
        finally:
            self.database.close()
            while self._indexes:
                index, _ = self._indexes.popitem()[1]
                index.vectors.drop_graph()


def model_in_use(db: Connection) -> Row:
    row: Row = db.execute("SELECT models.* FROM models JOIN vault ON number = vault.model").fetchone()
    return row


def embedder_for(model: Row) -> Embedder:
    """Return the embedder that made a vault's vectors. Any other would rank nonsense without a sign."""
    try:
        embedder = shared_embedder(find_model(model["name"]))
    except InvalidInput:
        raise ModelMismatch(
            f"This vault uses the model {model['name']!r}, which is not known here."
        ) from None
    if embedder.identity != model["sha256"]:
        raise ModelMismatch(
            f"This vault was embedded with the {model['name']} model {model['sha256'][:12]}, "
            f"but the installed one is {embedder.identity[:12]}."
        )
    return embedder


def proven_embedder(name: str) -> Embedder:
    """Return a model that has shown that it is intact and works, so that a vault may come to depend on it."""
    embedder = shared_embedder(find_model(name))
    if embedder.identity != embedder.model.sha256:
        raise ModelUnavailable(f"The {name} model's file is not the one that was shipped.")
    embedder.embed(["A first sentence."])
    return embedder


def vector_bytes(vector: Vector | None) -> bytes:
    return b"" if vector is None else quantise(vector).tobytes()
