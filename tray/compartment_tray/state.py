"""Everything that the panel shows, as plain values, and reading again only what has changed."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

import compartment
from compartment import Locked, Memory, Question, Status, SyncStatus, Vault, VaultMissing
from compartment_integrations import hosts
from compartment_integrations.hosts.table import all_hosts

Phase = Literal["starting", "missing", "locked", "open", "unreachable"]
NEWEST = 5
UNDO_SECONDS = 60
_BIN_PAGE = 200
_QUESTIONS = 100


@dataclass(frozen=True)
class Row:
    """One of the newest memories, or of those found.

    A forgotten one keeps its place for a while, to be brought back.
    """

    id: str
    text: str
    agent: str | None
    created: datetime
    forgotten: bool
    quarantined: bool
    pinned: bool


@dataclass(frozen=True)
class Contents:
    """What is known of the vault only while it is open."""

    own: int
    reference: int
    rows: tuple[Row, ...]
    captures: bool
    searches_reference: bool
    auto_lock_minutes: float
    query: str
    questions: tuple[Question, ...]
    waiting: int
    problems: tuple[str, ...]
    sync: SyncStatus | None


@dataclass(frozen=True)
class Agent:
    name: str
    title: str
    link: Literal["connected", "elsewhere", "unconnected", "unreadable", "absent"]


@dataclass(frozen=True)
class Notice:
    """`replaceable` names the agent whose settings hold another program's entry, when that is the matter."""

    text: str
    tone: Literal["good", "warning", "bad"]
    replaceable: str | None = None


@dataclass(frozen=True)
class State:
    """`busy` says what is being waited for, and `trouble` why the vault is unreachable."""

    phase: Phase = "starting"
    contents: Contents | None = None
    agents: tuple[Agent, ...] = ()
    hooks_installed: bool = False
    starts_at_login: bool = False
    changing_passphrase: bool = False
    editing: Row | None = None
    keyfile: str | None = None
    busy: str | None = None
    notice: Notice | None = None
    trouble: str | None = None


class VaultReader:
    def __init__(self, path: str) -> None:
        self._path = path
        self._vault: Vault | None = None
        self._looked = False
        self._last: tuple[Status, Contents] | None = None
        self._forgotten: dict[str, tuple[Memory, float]] = {}
        self._query = ""

    def look_for(self, query: str) -> None:
        if query != self._query:
            self._query, self._last = query, None
            self._forgotten.clear()

    def keep_in_view(self, forgotten: Memory) -> None:
        self._forgotten[forgotten.id] = (forgotten, time.monotonic() + UNDO_SECONDS)

    def read(self) -> Contents | None:
        """Return None if the vault is not open."""
        first, self._looked = not self._looked, True
        try:
            if first:
                # At login this opens a remembered vault, which a background client never does.
                compartment.connect(self._path)
            if self._vault is None:
                self._vault = compartment.connect(self._path, agent="panel", background=True)
            return self._contents(self._vault)
        except (Locked, VaultMissing):
            self.drop()
            return None

    def drop(self) -> None:
        self._vault = self._last = None
        self._query = ""
        self._forgotten.clear()

    def _contents(self, vault: Vault) -> Contents:
        for memory, until in list(self._forgotten.values()):
            if until < time.monotonic():
                del self._forgotten[memory.id]
                self._last = None
        # All of the status and not only its revision, since a memory expires without a write.
        status = vault.status()
        if self._last is None or self._last[0] != status:
            settings, questions = vault.settings, vault.review.list(limit=_QUESTIONS)
            problems = (
                *status.problems,
                *(status.sync.problems if status.sync else ()),
                vault._model_advice(),
            )
            contents = Contents(
                status.memories,
                status.reference_facts,
                self._rows(vault),
                settings["capture_memory_files"],
                settings["reference_facts"],
                settings["auto_lock_minutes"],
                self._query,
                tuple(questions),
                status.to_review,
                tuple(filter(None, problems)),
                status.sync,
            )
            self._last = (status, contents)
        return self._last[1]

    def _rows(self, vault: Vault) -> tuple[Row, ...]:
        if self._forgotten and not (binned := vault.list(state="bin", limit=_BIN_PAGE)).cursor:
            # One that was shredded or restored elsewhere has nothing left to undo.
            ids = {memory.id for memory in binned}
            self._forgotten = {id: kept for id, kept in self._forgotten.items() if id in ids}
        found = [hit.memory for hit in vault.search(self._query, top_k=NEWEST)] if self._query else None
        memories = {memory.id: memory for memory in (vault.recent(NEWEST) if found is None else found)}
        memories = {id: memory for id, (memory, _) in self._forgotten.items()} | memories
        # What is on the screen keeps its order: memories stored together share their instant.
        shown = [row.id for row in self._last[1].rows] if self._last else []
        ordered = sorted(memories.values(), key=lambda m: shown.index(m.id) if m.id in shown else NEWEST)
        if found is None:
            ordered.sort(key=lambda memory: memory.created, reverse=True)
        own = [memory for memory in ordered if not memory.pack][:NEWEST]
        return tuple(
            Row(m.id, m.text, m.agent, m.created, bool(m.forgotten), m.quarantined, m.pinned) for m in own
        )


class AgentReader:
    def __init__(self, path: str) -> None:
        self._path = Path(path)
        known = all_hosts()
        self._folders = [host.folder for host in known]
        self._files = [servers.path for host in known for servers in host.servers]
        self._files += [host.hooks.path for host in known if host.hooks]
        self._files += [host.folder / "config.yaml" for host in known if host.provider]
        self._seen: object = None
        self._last: tuple[tuple[Agent, ...], bool] = ((), False)

    def read(self) -> tuple[tuple[Agent, ...], bool]:
        """Return the agents, and whether the hooks are installed."""
        seen = ([*map(os.path.isdir, self._folders)], [*map(_stamp, self._files)])
        if seen != self._seen:
            self._seen = seen
            self._last = (tuple(map(self._agent, hosts.list_hosts())), hosts.hooks_installed())
        return self._last

    def _agent(self, host: hosts.HostState) -> Agent:
        if host.connected:
            return Agent(
                host.name, host.title, "connected" if host.vault in (None, self._path) else "elsewhere"
            )
        if host.problem:
            return Agent(host.name, host.title, "unreadable")
        return Agent(host.name, host.title, "unconnected" if host.found else "absent")


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
