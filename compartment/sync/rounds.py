"""One round: take in what the folder has, add what it lacks, and delete what it no longer needs."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from compartment.core.engine import model_in_use
from compartment.core.operations import Progress
from compartment.core.session import Session
from compartment.errors import Busy, DiskFull, FormatTooNew
from compartment.memory.shred import finish_shred
from compartment.storage.bin import DAY, REMAINS
from compartment.storage.changes import revision
from compartment.storage.connection import Connection, require_good_pages
from compartment.storage.instants import to_micros
from compartment.storage.sync_state import SyncState
from compartment.sync import contents, machines
from compartment.sync.arrivals import UnfitRecord
from compartment.sync.contents import RECEIVED, Selection
from compartment.sync.erasures import BOOKKEEPING
from compartment.sync.folder import Chain, File, Manifest, delete, write
from compartment.sync.keys import Keys
from compartment.sync.merge import Merge
from compartment.sync.records import Merged

_LONGEST_CHAIN = 48
_MOST_SPARES = 16
_MOST_REMEMBERED = 500
#: Fewer records, or bytes of changes, than this are never a reason for a snapshot.
_FEW_RECORDS, _FEW_BYTES = 1000, 64 * 1024
_GIVE_UP_AFTER = 30 * DAY
_NOTE_IDLE_ROUND_AFTER = DAY // 24
_NAMED = 3


class Round:
    """`found` are the folder's files, and `keys` has admitted them. One round runs at a time."""

    def __init__(
        self,
        session: Session,
        state: SyncState,
        keys: Keys,
        folder: Path,
        found: list[File],
        progress: Progress,
    ) -> None:
        self._session = session
        self._state = state
        self._keys = keys
        self._folder = folder
        self._found = found
        self._progress = progress
        self._tables = session.engine.tables
        with session.read() as snapshot:
            self._saved = SyncState.load(snapshot.db)
            self._known: set[int] = {id for (id,) in snapshot.db.execute("SELECT id FROM sync_events")}
        self._salvaged: set[str] = set()
        self._problems: list[str] = []
        self.sent = Counter[str]()
        self.bytes_read = self.bytes_written = 0
        self.refilled = False

    def receive(self, *, dry_run: bool = False) -> Merged:
        """Merge each file whose base the vault has."""
        state, before = self._state, len(self._known)
        self._open_files()
        machines.read_cards(state, self._session.engine.database.path, self._found)
        merge = Merge(self._session, dry_run, self._progress, as_sent=RECEIVED)
        while ready := [file for file in self._news() if self._known.issuperset(file.about.base)]:
            self._take(merge, min(ready, key=lambda file: (file.size, file.id)))
        self._note_if_stuck(progressed=len(self._known) > before)
        if state.stuck_rounds and self._now() - state.stuck_since > _GIVE_UP_AFTER:
            # What they build on is gone with its machine. Their records are sent on as this machine's own.
            for file in sorted(self._news(), key=lambda file: file.about.count):
                self._take(merge, file, whole=False)
        return self._settle(merge, dry_run)

    def rehearse_sending(self) -> None:
        with self._session.read() as snapshot:
            self._count(self._unsent(snapshot.db))

    def send(self, *, refill: bool) -> bool:
        """Return whether the folder is complete. Without `refill`, wait for what may still be on its way."""
        state = self._state
        sent = bool(self._known) and self._write(self._known, state.heads, echo=False)
        chain = self._chain()
        lacking = not chain.files or chain.events != self._known
        if lacking and (refill or state.owes_snapshot):
            self.refilled = bool(self._known) and not state.owes_snapshot
            self._write(chain.events, chain.heads)
        elif sent and not lacking:
            self._shorten(chain)
        self._answer_cards()
        chain = self._chain()
        if complete := bool(chain.files) and chain.events == self._known:
            state.owes_snapshot = False
        self._write_card()
        self._prune(chain if complete else None)
        return complete

    def finish(self) -> None:
        """Keep the outcome. A round that had nothing to do leaves the vault alone too."""
        state, now = self._state, self._now()
        machines.compare(state, self._known)
        state.checked = {file.path.name: file.stamp for file in self._sound()}
        state.failure, state.problems = None, self.problems()
        self._session.engine.last_round = now
        is_recent = 0 <= now - (state.last_sync or 0) < _NOTE_IDLE_ROUND_AFTER
        if not is_recent or self._saved != replace(state, sent=self._saved.sent, settled=self._saved.settled):
            state.last_sync = now
            self.save()

    def problems(self) -> list[str]:
        faults: dict[str, list[str]] = {}
        waiting = {file.id for file in self._news()}
        for file in self._found:
            if fault := file.fault or (file.id in waiting and "builds on a file that has not arrived"):
                faults.setdefault(fault, []).append(file.path.name)
        lines = [
            f"{_listed(names)} {fault}. It is tried again in each round." for fault, names in faults.items()
        ]
        if self._state.stuck_rounds > 1 and not waiting:
            lines.append("Another machine's changes have not arrived. Check what carries the folder.")
        return [*self._problems, *lines]

    def save(self, events: Iterable[int] = (), since: int = 0) -> None:
        with self._session.write() as transaction:
            rows = [(event, since) for event in events]
            transaction.db.executemany("INSERT OR IGNORE INTO sync_events VALUES (?, ?)", rows)
            self._state.save(transaction.db)
        self._saved = deepcopy(self._state)

    def _now(self) -> int:
        return to_micros(self._session.now())

    def _open_files(self) -> None:
        for file in self._found:
            if file.header is None or self._keys.is_superseded(file.header):
                continue
            if not (key := self._keys.key_to(file.header)):
                file.fault = (
                    "is of a vault with another passphrase, which COMPARTMENT_OTHER_PASSPHRASE can give"
                )
                continue
            file.open_with(key)
            if file.manifest and self._state.checked.get(file.path.name) != file.stamp:
                file.check()
                self.bytes_read += file.size

    def _sound(self) -> Iterator[File]:
        return (file for file in self._found if file.manifest and not file.fault)

    def _is_known(self, file: File) -> bool:
        return self._known.issuperset(file.about.heads)

    def _news(self) -> list[File]:
        changes = (file for file in self._sound() if file.about.kind != "card")
        return [file for file in changes if not self._is_known(file) and file.id not in self._salvaged]

    def _take(self, merge: Merge, file: File, *, whole: bool = True) -> None:
        state, about = self._state, file.about
        with self._session.read() as snapshot:
            is_first = revision(snapshot.db) == 0
            if not state.unfinished:
                state.unfinished_since = revision(snapshot.db)
        state.unfinished = sorted({*state.unfinished, *about.heads})
        self.save()
        merge.begin(about.records)
        try:
            with file.noting_faults():
                for part in file.parts():
                    contents.take(self._session, merge, part, about.model[1])
        except (FormatTooNew, UnfitRecord):
            file.fault = "holds records that this version does not know, so upgrade Compartment"
        if file.fault:
            return
        if not whole:
            self._salvaged.add(file.id)
            return
        if is_first:
            merge.leave_unjudged_to_sender()
        state.heads = about.heads_after(state.heads, self._known)
        gained = {*about.events} - self._known
        self._known |= gained
        state.unfinished = [event for event in state.unfinished if event not in self._known]
        self.save(gained, state.unfinished_since)

    def _note_if_stuck(self, *, progressed: bool) -> None:
        state = self._state
        stuck = any(file.manifest and not self._is_known(file) for file in self._found)
        state.stuck_rounds = 0 if not stuck else 1 if progressed else state.stuck_rounds + 1
        if state.stuck_rounds < 2 and not (stuck and state.stuck_since):
            state.stuck_since = self._now() if stuck else 0

    def _settle(self, merge: Merge, dry_run: bool) -> Merged:
        state = self._state
        with self._session.read() as snapshot:
            reached = revision(snapshot.db)
        if reached == state.settled:
            return merge.result()
        merge.settle(since=state.settled)
        self._offer_what_was_kept()
        state.settled = reached
        if merge.has_erased and not dry_run:
            try:
                finish_shred(self._session)
            except (Busy, DiskFull) as error:
                self._problems.append(f"A shred came from another machine. {error}")
        return merge.result()

    def _offer_what_was_kept(self) -> None:
        """Another machine swept these, not knowing why they stay. It needs all of them again."""
        query = (
            f"SELECT r.record_table, r.record_id FROM changes AS c JOIN {REMAINS} AS r "
            f"ON r.key = c.record_key WHERE c.revision > ? AND c.record_table = '{REMAINS}'"
        )
        with self._session.read() as snapshot:
            swept = snapshot.db.execute(query, (self._state.settled,)).fetchall()
            kept = [
                (table, row)
                for table, id in swept
                if table in self._tables
                for row in snapshot.select(table, "id = ?", [id])
            ]
        if kept:
            with self._session.write() as transaction:
                for table, row in kept:
                    transaction.log("keep", table, row["id"], row["key"])

    def _unsent(self, db: Connection) -> Selection:
        # What was taken from a file only in part belongs to no event yet.
        return Selection.changed(db, self._tables, self._state.sent, echo=bool(self._state.unfinished))

    def _count(self, unsent: Selection) -> None:
        self.sent.update(
            {table: len(ids) for table, ids in unsent.ids.items() if ids and table not in BOOKKEEPING}
        )
        self.sent.update(table for table, _, _ in unsent.tombstones)

    def _write(
        self, have: Set[int], heads: list[int], *, echo: bool = True, answers: str | None = None
    ) -> bool:
        """Write what takes a reader who has these events to this vault's state, which may be a new event.

        Without `echo` the reader has all events so far, and nothing is written unless there is a new one.
        """
        state = self._state
        with self._session.read() as snapshot:
            db, reached = snapshot.db, revision(snapshot.db)
            unsent = self._unsent(db)
            new = [_new_event(shreds=unsent.shreds)] if unsent or not self._known else []
            if not (new or echo):
                state.sent, state.unfinished = reached, []
                return False
            missing = [*self._known - have]
            about = replace(
                self._summary(new), kind="changes", base=heads, events=missing + new, answers=answers
            )
            file = self._write_records(db, about, self._select(db, missing, unsent) if have else None)
        self._add(file)
        self._count(unsent)
        since, state.sent, state.unfinished, state.heads = state.sent, reached, [], file.about.heads
        state.owes_snapshot |= unsent.shreds
        self._known.update(new)
        self.save(new, since)
        return True

    def _select(self, db: Connection, missing: list[int], unsent: Selection) -> Selection | None:
        """Return None if a snapshot would hardly be larger."""
        chosen = unsent
        if missing:
            query = "SELECT min(since) FROM sync_events WHERE id IN (SELECT value FROM json_each(?))"
            (since,) = db.execute(query, (json.dumps(missing),)).fetchone()
            chosen = Selection.changed(db, self._tables, min(since, self._state.sent), echo=True)
        if len(chosen) > _FEW_RECORDS and len(chosen) > contents.total(db, self._tables) / 2:
            return None
        return chosen.with_kin(db, self._tables)

    def _write_records(self, db: Connection, about: Manifest, chosen: Selection | None) -> File:
        if chosen is None:
            about = replace(about, kind="snapshot", base=[], events=[*self._known.union(about.events)])
        model = model_in_use(db)
        records = contents.total(db, self._tables) if chosen is None else len(chosen)
        about = replace(about, records=records, model=(model["name"], model["sha256"]))

        def parts() -> Iterator[Any]:
            done = 0
            for part in contents.parts(db, self._tables, chosen):
                require_good_pages(db, self._session.engine.database.path)
                yield part
                done += len(part[2])
                self._progress(done, records)

        return write(self._folder, *self._keys.for_writing(), about, parts())

    def _summary(self, new: list[int]) -> Manifest:
        shreds = sum(event & 1 for event in (*self._known, *new))
        return Manifest("card", new or self._state.heads, len(self._known) + len(new), shreds)

    def _add(self, file: File) -> None:
        self._found.append(file)
        self.bytes_written += file.size

    def _clean(self) -> list[File]:
        """Return the files of changes whose writers had every shred. Any other may hold a shredded text."""
        shreds = self._summary([]).shreds
        changes = (file for file in self._sound() if file.about.kind != "card")
        return [file for file in changes if self._is_known(file) and file.about.shreds == shreds]

    def _chain(self) -> Chain:
        return Chain.among(self._clean())

    def _shorten(self, chain: Chain) -> None:
        snapshot, *changes = chain.files
        size = sum(file.size for file in changes)
        with self._session.read() as held:
            pages, page_size = (
                held.db.execute(f"PRAGMA {it}").fetchone()[0] for it in ("page_count", "page_size")
            )
        if size > snapshot.size / 2 + _FEW_BYTES or size + snapshot.size > 1.5 * pages * int(page_size):
            self._write(set(), [])
        elif len(changes) > _LONGEST_CHAIN:
            self._write({*snapshot.about.events}, snapshot.about.heads)

    def _answer_cards(self) -> None:
        """A machine's copy of the folder may lack what this one has."""
        answered = {*self._state.done_with, *(file.about.answers for file in self._clean())}
        for card in machines.latest_cards(self._found).values():
            has = {*card.about.events}
            if card.about.card["asks"] and card.id not in answered and self._known - has:
                self._remember([card.id])
                self._write(has, card.about.heads, answers=card.id)

    def _write_card(self) -> None:
        if card := machines.next_card(self._state, self._found, self._now()):
            about = replace(self._summary([]), card=card, events=[*self._known] if card["asks"] else [])
            self._add(write(self._folder, *self._keys.for_writing(), about))

    def _prune(self, chain: Chain | None) -> None:
        """A file goes only if `chain` has all that this vault has, and the vault all that the file has."""
        cards = list(machines.latest_cards(self._found).values())
        self._remember(
            file.id for file in self._sound() if file.about.kind != "card" and self._is_known(file)
        )
        self._remember(file.id for file in cards if file.about.card["machine"] == self._state.machine)
        kept = {*cards, *(self._worth_keeping(chain, cards) if chain else ())}
        kept_ids = {file.id for file in kept}
        for file in [file for file in self._found if file not in kept]:
            if file.manifest and file.about.kind == "card":
                due = True
            elif file.header and self._keys.is_superseded(file.header):
                due = bool(chain)
            elif file.manifest:
                due = bool(chain) and (self._is_known(file) or file.id in self._salvaged)
            else:
                # Deleting a placeholder deletes the file that it stands for.
                due = bool(chain) and file.id in self._state.done_with and not _stands_for(file, kept_ids)
            if due and delete(file):
                self._found.remove(file)

    def _worth_keeping(self, chain: Chain, cards: list[File]) -> Iterator[File]:
        """Beside the chain, a few recent changes spare the other machines the merging of a whole snapshot."""
        yield from chain.files
        snapshot, asking = chain.files[0], {card.id for card in cards}
        seen, room, spares = {file.id for file in chain.files}, snapshot.size / 8, 0
        for file in sorted(self._clean(), key=lambda it: (-it.about.count, it.id, len(it.path.name))):
            if file.id in seen:
                continue
            seen.add(file.id)
            if file.about.answers in asking and file.about.count >= snapshot.about.count:
                yield file
            elif file.about.kind == "changes" and file.size <= room and spares < _MOST_SPARES:
                room, spares = room - file.size, spares + 1
                yield file

    def _remember(self, ids: Iterable[str]) -> None:
        state = self._state
        state.done_with = list(dict.fromkeys([*state.done_with, *ids]))[-_MOST_REMEMBERED:]


def _stands_for(file: File, ids: Set[str]) -> bool:
    return file.id in ids and file.path.name.startswith(".")


def _new_event(*, shreds: bool) -> int:
    return int.from_bytes(os.urandom(8)) >> 2 << 1 | shreds


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return f"{'Each of ' * (len(names) > 1)}{', '.join(names[:_NAMED])}{more}"
