"""Joining another vault into this one: first its records, then its erasures, a batch at a time."""

from __future__ import annotations

import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path

from compartment import files
from compartment.core.engine import Engine
from compartment.core.operations import Progress, no_progress
from compartment.core.session import Session
from compartment.errors import FormatTooNew, InvalidInput, VaultMissing, WrongPassphrase
from compartment.memory.shred import finish_shred
from compartment.memory.table import TABLE as MEMORIES
from compartment.packs.contents import take_out_outdated
from compartment.paths import StrPath, vault_path
from compartment.storage.changes import revision
from compartment.storage.connection import Row, require_good_pages
from compartment.storage.database import Database, copy_of
from compartment.storage.stamps import Record
from compartment.storage.tables import record_tables
from compartment.storage.transactions import Passage, is_erased, is_held
from compartment.sync import conflicts
from compartment.sync.arrivals import PassageSource, apply_records, batches, parents_of, passages_for
from compartment.sync.erasures import BOOKKEEPING, TOMBSTONES, Erasures
from compartment.sync.records import Merged
from compartment.sync.twins import settle

_ACTION = "merge"

#: A memory comes before its folded twins, and both before their earlier wordings.
_LEADERS_FIRST = (
    "revision_of IS NULL AND twin_of IS NULL",
    "revision_of IS NULL AND twin_of IS NOT NULL",
    "revision_of IS NOT NULL",
)


@contextmanager
def open_other(session: Session, path: Path, passphrase: str, keyfile: StrPath | None) -> Iterator[Database]:
    """Open the other vault. Unless it is given a keyfile, it may have none or this vault's."""
    own = session.engine.database
    # Its log lies beside the file itself, not beside a link to it.
    path = Path(vault_path(path))
    if not os.path.exists(path):
        raise VaultMissing(f"There is no vault at {path}.", "Check the path of the vault to merge.")
    if os.path.samefile(path, own.path):
        raise InvalidInput(f"{path} is this vault itself.", "Name the other one.")
    try:
        other = Database.open(path, passphrase, keyfile, migrate=False)
    except WrongPassphrase:
        if keyfile is not None or own.key.keyfile_digest is None:
            raise
        other = Database(path, partial(own.key.renewed, passphrase), migrate=False)
    # The other file is only read, so it is a copy that is brought up to date.
    with closing(other), _scratch_copy(other) if other.outdated else nullcontext(other) as current:
        yield current


@contextmanager
def _scratch_copy(database: Database) -> Iterator[Database]:
    with (
        tempfile.TemporaryDirectory() as folder,
        files.staged(Path(folder, "copy")) as draft,
        closing(copy_of(database, draft, no_progress)) as copy,
    ):
        yield copy


def merge(session: Session, other: Database, dry_run: bool, progress: Progress) -> Merged:
    with rehearsal(session) if dry_run else nullcontext(session) as target, other.read() as source:
        tables = list(record_tables(source))
        counts = (source.execute(f"SELECT count(*) FROM {it}").fetchone() for it in (*tables, TOMBSTONES))
        merging = Merge(target, dry_run, progress)
        merging.require_known(tables)
        merging.begin(sum(count for (count,) in counts))

        def read(query: str) -> Iterator[list[Row]]:
            for batch in batches(source.execute(query)):
                require_good_pages(source, other.path)
                yield batch

        def passages(model: Row, table: str, id: str) -> list[Passage] | None:
            found = passages_for(model, source, table, id)
            require_good_pages(source, other.path)
            return found

        # Erasures come last: a record that the other vault detached from an erased one must survive it.
        for table in tables:
            for part in leaders_first(table):
                for batch in read(f"SELECT * FROM {table} WHERE {part} ORDER BY key"):
                    passages_of = partial(passages, target.engine.model(), table)
                    merging.take(table, list(map(dict, batch)), passages_of)
        for batch in read(f"SELECT record_table, id, erased FROM {TOMBSTONES}"):
            merging.bury([(table, id, erased) for table, id, erased in batch])
        merging.settle()
        if merging.has_erased and not dry_run:
            finish_shred(target)
        return merging.result()


def leaders_first(table: str) -> Sequence[str]:
    """Return the conditions that part a table's records, in the order in which they are merged."""
    return _LEADERS_FIRST if table == MEMORIES else ["1"]


class _Unembedded(Engine):
    """A copy that is thrown away needs no index."""

    def passages(self, texts: Sequence[str], headings: Sequence[str] | None = None) -> list[list[Passage]]:
        return [[] for _ in texts]


@contextmanager
def rehearsal(session: Session) -> Iterator[Session]:
    """A dry run is the real merge into an encrypted copy, so that its counts are exact."""
    with _scratch_copy(session.engine.database) as copy, closing(_Unembedded(copy, session.now)) as engine:
        yield Session(engine, session.caller)


class Merge:
    """Takes in records and tombstones from any source. `as_sent` is the action for what stays as it came."""

    def __init__(self, session: Session, dry_run: bool, progress: Progress, as_sent: str = _ACTION) -> None:
        self._session = session
        self._dry_run = dry_run
        self._progress = progress
        self._as_sent = as_sent
        self._done = self._total = self._folded = 0
        self._added, self._updated = Counter[str](), Counter[str]()
        self._erasures = Erasures(session, _ACTION, as_sent)
        self._left_out: set[tuple[str, str]] = set()
        self._orphans: list[tuple[str, str, int]] = []
        with session.read() as snapshot:
            self._began = revision(snapshot.db)

    @property
    def has_erased(self) -> bool:
        return bool(self._erasures.counts)

    def require_known(self, tables: Iterable[str]) -> None:
        if unknown := set(tables) - self._session.engine.tables.keys():
            raise FormatTooNew(f"The other vault holds {min(unknown)}, which this one does not know.")

    def begin(self, records: int) -> None:
        """Announce a source of so many records and tombstones."""
        self._total += records
        self._left_out.clear()

    def take(self, table: str, batch: list[Record], passages_of: PassageSource) -> None:
        rows = self._not_left_out(table, batch)
        if table == MEMORIES:
            conflicts.note_replacements(self._session, rows)
        outcomes = apply_records(
            self._session,
            table,
            rows,
            action=_ACTION,
            as_sent=self._as_sent,
            passages_of=None if self._dry_run else passages_of,
        )
        self._added[table] += outcomes.count("added")
        self._updated[table] += outcomes.count("updated")
        with self._session.read() as snapshot:
            for row, outcome in zip(rows, outcomes, strict=True):
                if outcome != "erased" or is_erased(snapshot.db, table, row["id"]):
                    continue
                if any(is_erased(snapshot.db, *parent) for parent in self._parents(table, row)):
                    self._orphans.append((table, row["id"], snapshot.micros))
                elif not is_held(snapshot.db, table, row["id"]):
                    self._left_out.add((table, row["id"]))
        self._advance(len(batch))

    def bury(self, tombstones: list[tuple[str, str, int]]) -> None:
        self._erasures.bury(tombstones)
        self._advance(len(tombstones))

    def settle(self, since: int = 0) -> None:
        """Draw what follows from all that came. What has not changed after `since` was settled before."""
        self._erasures.bury(self._orphans)
        self._erasures.follow_shreds(since)
        self._erasures.follow_sweeps()
        take_out_outdated(self._session, _ACTION)
        self._folded += settle(self._session, _ACTION, since)
        conflicts.raise_questions(self._session, since)

    def leave_unjudged_to_sender(self) -> None:
        """A vault that held nothing has no pairs that the sender has not got."""
        with self._session.write() as transaction:
            transaction.db.execute("DELETE FROM unjudged")

    def result(self) -> Merged:
        added, updated, erased = (
            {table: count for table, count in counts.items() if count and table not in BOOKKEEPING}
            for counts in (self._added, self._updated, self._erasures.counts)
        )
        rivals = conflicts.raised_after(self._session, self._began)
        return Merged(added, updated, erased, self._folded, self._dry_run, rivals)

    def _not_left_out(self, table: str, rows: list[Record]) -> list[Record]:
        """What depends on a record that was swept, or whose text was shredded, stays out with it."""
        with self._session.read() as snapshot:
            return [
                row
                for row in rows
                if self._left_out.isdisjoint(self._parents(table, row))
                or is_held(snapshot.db, table, row["id"])
            ]

    def _parents(self, table: str, row: Record) -> list[tuple[str, str]]:
        return parents_of(self._session.engine.tables, table, row)

    def _advance(self, count: int) -> None:
        self._done += count
        self._progress(self._done, self._total)
