"""Keeping the vault in step with a memory file that an agent goes on editing.

Only the difference from the file's last state is written. So what the user has since forgotten, corrected
or replaced in the vault stays that way, however often the file is read.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from compartment.briefing.records import Mirrored
from compartment.core.session import Session
from compartment.core.settings import read_setting
from compartment.errors import InvalidInput, TooLarge
from compartment.memory.table import TABLE, is_binned, is_live
from compartment.storage.connection import Row
from compartment.storage.transactions import Passage, Snapshot, Transaction
from compartment.text.cleaning import digest, normalise
from compartment.text.terms import query_terms
from compartment.transfer.claims import Claim, claims_of, place
from compartment.transfer.identity import derived_id
from compartment.transfer.records import ImportedMemory

MAX_CLAIMS = 10_000


def _claims_in(
    session: Session, file: str, memories: Sequence[ImportedMemory]
) -> tuple[dict[str, Claim], int]:
    """Return a file's claims by their marks, and how many of its memories were refused."""
    claims: dict[str, Claim] = {}
    refused = 0
    with session.read() as snapshot:
        limit = read_setting(snapshot, "max_memory_chars")
        for memory in memories:
            try:
                claims |= {claim.mark: claim for claim in claims_of(session, snapshot, memory, limit)}
            except InvalidInput:
                refused += 1
            if len(claims) > MAX_CLAIMS:
                raise TooLarge(f"{file} holds more than {MAX_CLAIMS:,} claims.", "Use `compartment import`.")
    return claims, refused


def withhold(session: Session, file: str, memories: Sequence[ImportedMemory]) -> None:
    """A claim that the file is known to hold is no news, and so is never stored."""
    claims, _ = _claims_in(session, file, memories)
    with session.write() as transaction:
        transaction.db.executemany(
            "INSERT OR IGNORE INTO mirrored VALUES (?, ?, 1, ?)",
            [(digest(file), mark, claim.derived_id) for mark, claim in claims.items()],
        )


def mirror(session: Session, file: str, memories: Sequence[ImportedMemory], dry_run: bool) -> Mirrored:
    claims, refused = _claims_in(session, file, memories)
    with session.read() as snapshot:
        change = _Change(snapshot, file, claims)
    if not dry_run and (change.gained or change.lost):
        texts = [claims[mark].columns["text"] for mark in change.new]
        passages = dict(zip(change.new, session.engine.passages(texts), strict=True))
        with session.write() as transaction:
            change = _Change(transaction, file, claims)
            change.write(session, transaction, passages)
    stored = len(change.new) + len(change.returned)
    return Mirrored(stored, len(claims) - stored, len(change.outdated), refused)


class _Change:
    """How a file's claims, each known by its mark, differ from those that it held before."""

    def __init__(self, snapshot: Snapshot, file: str, claims: Mapping[str, Claim]) -> None:
        self._snapshot, self._file, self._claims = snapshot, digest(file), claims
        query = "SELECT mark, coalesce(memory, mark) FROM mirrored WHERE file = ? AND held"
        held: dict[str, str] = dict(map(tuple, snapshot.db.execute(query, (self._file,))))
        #: For each claim that the file did not hold: its memory's id, and whether that is yet to be stored.
        self.gained = {mark: place(snapshot, claim) for mark, claim in claims.items() if mark not in held}
        self.lost = sorted(held.keys() - claims.keys())
        #: The id that a memory made from each claim has, or would have.
        self._made = held | {
            mark: mark if id == mark else claims[mark].derived_id for mark, (id, _) in self.gained.items()
        }
        self.new = [mark for mark, (_, is_new) in self.gained.items() if is_new]
        self.returned = [
            row
            for mark, (id, _) in self.gained.items()
            if id == self._made[mark]
            and (row := self._copy(mark))
            and row["superseded_by"]
            and self._files(mark, False)
        ]
        self.outdated = [
            row
            for mark in self.lost
            if (row := self._copy(mark)) and is_live(row, snapshot) and self._files(mark, True) == 1
        ]

    def write(
        self, session: Session, transaction: Transaction, passages: Mapping[str, list[Passage]]
    ) -> None:
        for mark in self.new:
            columns = self._claims[mark].columns
            # Only a claim whose twin went away since the first look has no passages yet.
            embedded = passages.get(mark) or session.engine.passages([columns["text"]])[0]
            transaction.insert(TABLE, {**columns, "id": self.gained[mark][0]}, "capture", embedded)
        for row in self.returned:
            # With the least stamp, since a file's word does not outweigh a shred in another vault.
            returned = {"superseded_by": None, "confirmed": transaction.micros, "changed": 0}
            transaction.update(TABLE, row, returned, "capture")
        successors = self._successors() if self.outdated else {}
        for row in self.outdated:
            words = set(query_terms(row["text"]).words)
            # What an emptied file held has no successor, and goes into history under its own name.
            closest = max(successors, key=lambda id: _overlap(words, successors[id]), default=row["id"])
            transaction.update(TABLE, row, {"superseded_by": closest}, "supersede")
        transaction.db.executemany(
            "INSERT OR REPLACE INTO mirrored VALUES (?, ?, ?, ?)",
            [
                (self._file, mark, mark in self.gained, self._made[mark])
                for mark in (*self.gained, *self.lost)
            ],
        )

    def _successors(self) -> dict[str, set[str]]:
        """Return the words of each live memory that the edit brought or, if none, that the file holds."""
        for marks in (self.gained, self._claims):
            ids = (place(self._snapshot, self._claims[mark])[0] for mark in marks)
            rows = (row for id in ids for row in self._snapshot.select(TABLE, "id = ?", [id]))
            if live := [row for row in rows if is_live(row, self._snapshot)]:
                return {row["id"]: set(query_terms(row["text"]).words) for row in live}
        return {}

    def _copy(self, mark: str) -> Row | None:
        """Return the memory that was made from a claim, unless the user has reworded or forgotten it."""
        for row in self._snapshot.select(TABLE, "id = ?", [self._made[mark]]):
            if derived_id(row["namespace"], normalise(row["text"])) == mark:
                return None if is_binned(row, self._snapshot) else row
        return None

    def _files(self, mark: str, held: bool) -> int:
        """Count the files that hold a claim, or that once did."""
        query = "SELECT count(*) FROM mirrored WHERE coalesce(memory, mark) = ? AND held = ?"
        count: int = self._snapshot.db.execute(query, (self._made[mark], held)).fetchone()[0]
        return count


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / (len(one | other) or 1)
