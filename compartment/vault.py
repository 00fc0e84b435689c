"""The vault as a program sees it, and the list of its capabilities."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Self

from compartment.arguments import conform
from compartment.backup.api import Backups
from compartment.caller import MAX_NAME_CHARS, Caller
from compartment.core.operations import DEFINED, Backend, Local, Operation, Progress
from compartment.errors import Busy, DiskFull, FileUnusable, InvalidInput, VaultDamaged
from compartment.memory.api import BulkChanges, Memories, Opinions, Review
from compartment.namespaces.api import Namespaces
from compartment.paths import StrPath, absolute, vault_path
from compartment.reindex.api import Reindexing
from compartment.sync.api import Sync
from compartment.text.cleaning import clean_label
from compartment.usage.api import Accounting

if TYPE_CHECKING:
    from compartment.access.api import Tokens
    from compartment.artifacts.api import Artifacts
    from compartment.briefing.api import Briefing
    from compartment.briefing.records import Profile
    from compartment.conversations.api import Conversations
    from compartment.core.engine import Engine
    from compartment.core.settings import Settings
    from compartment.graph.api import Graph
    from compartment.guard.api import Guard
    from compartment.handoffs.api import Handoffs
    from compartment.packs.api import Packs
    from compartment.projects.api import Projects
    from compartment.storage.keys import KdfProfile
    from compartment.transfer.api import Transfer

#: The modules that define operations.
CAPABILITIES = (
    "compartment.access.api",
    "compartment.artifacts.api",
    "compartment.backup.api",
    "compartment.briefing.api",
    "compartment.conversations.api",
    "compartment.core.settings",
    "compartment.graph.api",
    "compartment.guard.api",
    "compartment.handoffs.api",
    "compartment.memory.api",
    "compartment.namespaces.api",
    "compartment.packs.api",
    "compartment.projects.api",
    "compartment.reindex.api",
    "compartment.sync.api",
    "compartment.transfer.api",
    "compartment.usage.api",
)

#: What an idle keeper does about once a minute. Each is a function of a `Session`.
CHORES = {
    "artifacts": "compartment.artifacts.versions:sweep",
    "conversations": "compartment.conversations.turns:sweep",
    "memory": "compartment.memory.chores:look_after",
    "reindex": "compartment.reindex.vectors:clear_up",
    "sync": "compartment.sync.service:sync_unasked",
    "tags": "compartment.memory.tags:tag_new",
    "usage": "compartment.core.meter:save_counts",
}


@cache
def operations() -> Mapping[str, Operation]:
    """Return every operation by name."""
    for module in CAPABILITIES:
        importlib.import_module(module)
    return DEFINED


class Vault(Memories, BulkChanges, Namespaces, Accounting, Reindexing, Backups, Sync):
    """An open vault, safe to share between threads. Get one from `create`, `open` or `compartment.connect`.

    Each capability is imported when it is first used, which keeps a one-shot command quick.
    """

    def __init__(self, backend: Backend) -> None:
        if not hasattr(backend, "run"):
            raise TypeError(
                "Get a vault from Vault.open(path, passphrase), Vault.create or compartment.connect."
            )
        super().__init__(backend)
        #: The namespace of a handle from `scoped`.
        self.scope: str | None = None

    @classmethod
    def create(
        cls,
        path: StrPath,
        passphrase: str,
        *,
        model: str = "english",
        keyfile: StrPath | None = None,
        agent: str | None = None,
        kdf: KdfProfile | None = None,
        clock: Callable[[], datetime] | None = None,
    ) -> Self:
        """Make a new vault, never over an existing file. With a `keyfile`, opening takes both factors."""
        from compartment.core.engine import Engine
        from compartment.storage.keys import STANDARD, KdfProfile

        if not isinstance(kdf, KdfProfile | None):
            raise InvalidInput("`kdf` must be a member of `compartment.KdfProfile`.", "Leave it out.")
        # Before there is a file, which a second try would find in its way.
        clean_label(agent, "agent's name", MAX_NAME_CHARS)
        engine = Engine.create(Path(vault_path(path)), passphrase, keyfile, kdf or STANDARD, model, clock)
        return cls._on(engine, agent, passphrase)

    @classmethod
    def join(
        cls,
        folder: StrPath,
        path: StrPath,
        passphrase: str,
        *,
        keyfile: StrPath | None = None,
        name: str | None = None,
        agent: str | None = None,
        clock: Callable[[], datetime] | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Make a new vault from a folder that another machine syncs with. If cut short, `sync` goes on."""
        from compartment.sync.service import terms_of_joining

        model, kdf = terms_of_joining(Path(absolute(folder)), Path(vault_path(path)), passphrase, keyfile)
        vault = cls.create(path, passphrase, model=model, keyfile=keyfile, agent=agent, kdf=kdf, clock=clock)
        try:
            vault.sync(folder, name=name, progress=progress)
        except BaseException:
            vault.close()
            raise
        return vault

    @classmethod
    def open(
        cls,
        path: StrPath,
        passphrase: str,
        *,
        keyfile: StrPath | None = None,
        agent: str | None = None,
        clock: Callable[[], datetime] | None = None,
    ) -> Self:
        """Open a vault in this process. `agent` is the name on what is written."""
        from compartment.storage.database import Database
        from compartment.threads import Threads

        # Importing the rest takes about as long as deriving the key.
        with Threads(1) as pool:
            pool.submit(importlib.import_module, "compartment.memory.chores")
            database = Database.open(Path(vault_path(path)), passphrase, keyfile)
        from compartment.core.engine import Engine

        return cls._on(Engine(database, clock), agent, passphrase)

    @classmethod
    def _on(cls, engine: Engine, agent: str | None, passphrase: str) -> Self:
        from compartment.core.session import Session
        from compartment.memory.chores import sweep_at_close
        from compartment.memory.shred import finish_owed

        engine.passphrase = passphrase
        try:
            session = Session(engine, Caller(agent))
            sweep_at_close(session)
            with suppress(Busy, DiskFull, FileUnusable, VaultDamaged):
                finish_owed(session, opening=True)
        except BaseException:
            engine.close()
            raise
        return cls(Local(session))

    @property
    def settings(self) -> Settings:
        from compartment.core.settings import Settings

        return Settings(self._backend)

    @property
    def projects(self) -> Projects:
        from compartment.projects.api import Projects

        return Projects(self._backend)

    @property
    def graph(self) -> Graph:
        from compartment.graph.api import Graph

        return Graph(self._backend)

    @property
    def artifacts(self) -> Artifacts:
        from compartment.artifacts.api import Artifacts

        return Artifacts(self._backend)

    @property
    def tokens(self) -> Tokens:
        from compartment.access.api import Tokens

        return Tokens(self._backend)

    @property
    def conversations(self) -> Conversations:
        from compartment.conversations.api import Conversations

        return Conversations(self._backend)

    @property
    def transfer(self) -> Transfer:
        from compartment.transfer.api import Transfer

        return Transfer(self._backend)

    @property
    def briefing(self) -> Briefing:
        from compartment.briefing.api import Briefing

        return Briefing(self._backend)

    def profile(self, *, project: str | None = None, namespace: str | None = None) -> Profile:
        """Return who the user is, and the rules and decisions that hold in a project, or those of all."""
        return self.briefing._profile(project=project, namespace=namespace)

    @property
    def review(self) -> Review:
        return Review(self._backend)

    @property
    def opinions(self) -> Opinions:
        return Opinions(self._backend)

    @property
    def packs(self) -> Packs:
        from compartment.packs.api import Packs

        return Packs(self._backend)

    @property
    def guard(self) -> Guard:
        from compartment.guard.api import Guard

        return Guard(self._backend)

    @property
    def handoffs(self) -> Handoffs:
        from compartment.handoffs.api import Handoffs

        return Handoffs(self._backend)

    def scoped(self, namespace: str) -> Self:
        """Return a handle for one user, which can neither see nor touch anything outside a namespace.

        It costs nothing to make, and closing it leaves the vault open.
        """
        if not (name := clean_label(conform("namespace", namespace, str), "namespace", MAX_NAME_CHARS)):
            raise InvalidInput("The namespace is empty.", "Name the user's, such as `user-417`.")
        # Tidying it would give two of the caller's users one namespace.
        if name != namespace:
            raise InvalidInput(
                f"The namespace {namespace!a} could not be told from {name!a}.",
                "Give it without extra spaces and in Unicode's form NFC, or escape it.",
            )
        handle = type(self)(self._backend.scoped(name))
        handle.scope = name
        return handle

    def close(self) -> None:
        """Let go of the file. A vault from `connect` stays unlocked for others."""
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
