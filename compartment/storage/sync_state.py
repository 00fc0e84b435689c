"""What one vault file remembers of its sync. It is never merged, exported or sent."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TypedDict

from compartment.records import Machine, SyncStatus
from compartment.storage.connection import Connection
from compartment.storage.instants import from_micros


class Peer(TypedDict):
    """Another machine, as of its latest card."""

    name: str
    number: int
    generation: int
    at: int
    heads: list[int]
    count: int
    asks: bool
    up_to_date: bool


@dataclass
class SyncState:
    folder: str | None = None
    #: The folder's key for each salt, in hex, and how often its passphrase has been changed.
    keys: dict[str, str] = field(default_factory=dict)
    generation: int = 0
    former_salts: list[str] = field(default_factory=list)
    #: A digest of each earlier key, which a machine that missed its change still has.
    former_keys: list[str] = field(default_factory=list)
    #: The keys that a change of passphrase brings, sealed under the key that it gives the vault.
    next_keys: str | None = None

    #: The latest events. Whoever has them has all that this vault has.
    heads: list[int] = field(default_factory=list)
    #: The revisions up to which changes have been sent, and merged memories settled.
    sent: int = 0
    settled: int = 0
    #: The heads of files that are taken in only in part, and the revision at which that began.
    unfinished: list[int] = field(default_factory=list)
    unfinished_since: int = 0
    #: A shred or a new passphrase of this machine's calls for a snapshot.
    owes_snapshot: bool = False
    #: The folder lacked files at the last round. They may have been on their way, but not twice.
    was_lacking: bool = False

    #: The size and times that each file had when it was found whole.
    checked: dict[str, list[int]] = field(default_factory=dict)
    #: The latest files that this vault has no more use for, and the cards that it has answered.
    done_with: list[str] = field(default_factory=list)
    #: For how many rounds, and since when, this vault has known of changes that it cannot get.
    stuck_rounds: int = 0
    stuck_since: int = 0

    seed: str = ""
    machine: str = ""
    name: str | None = None
    card_number: int = 0
    card_digest: str = ""
    peers: dict[str, Peer] = field(default_factory=dict)
    #: The generation from which each retired machine is shut out.
    retired: dict[str, int] = field(default_factory=dict)

    shown_name: str = ""
    last_sync: int | None = None
    failure: str | None = None
    problems: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, db: Connection) -> SyncState:
        row = db.execute("SELECT state FROM sync_state").fetchone()
        kept = json.loads(row[0]) if row else {}
        return cls(**{it.name: kept[it.name] for it in fields(cls) if it.name in kept})

    def save(self, db: Connection) -> None:
        db.execute("DELETE FROM sync_state")
        db.execute("INSERT INTO sync_state VALUES (?)", (json.dumps(vars(self)),))

    def status(self, last_round: int | None) -> SyncStatus | None:
        """`last_round` may be later than what is kept, as a round with nothing to do seldom writes that."""
        if self.folder is None:
            return None
        last = max(self.last_sync or 0, last_round or 0)
        own = Machine(
            self.machine,
            self.shown_name,
            own=True,
            last_sync=from_micros(last) if last else None,
            up_to_date=not (self.failure or self.stuck_rounds),
            problem=self.failure,
        )
        others = (
            Machine(id, peer["name"], False, from_micros(peer["at"]), peer["up_to_date"], self._fault(peer))
            for id, peer in sorted(self.peers.items(), key=lambda item: (item[1]["name"], item[0]))
        )
        problems = [self.failure] if self.failure else self.problems
        return SyncStatus(Path(self.folder), (own, *others), tuple(problems))

    def _fault(self, peer: Peer) -> str | None:
        if peer["generation"] < self.generation:
            return "It has not been given the new passphrase. Run `compartment passphrase` there."
        if peer["asks"]:
            return "Files have not reached it, and are sent again. Check what carries its folder."
        return None
