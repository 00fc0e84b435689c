"""The keeper at work: a thread for each request, and housekeeping in between."""

from __future__ import annotations

import os
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from compartment import __version__
from compartment.caller import Caller
from compartment.engine import Engine
from compartment.errors import Closed, KeeperFailed, VaultDamaged, VaultError
from compartment.keeper import remembered
from compartment.keeper.activity import Activity
from compartment.keeper.codec import encode_error
from compartment.keeper.dispatch import dispatch, require_known_version
from compartment.keeper.exchange import no_keeper
from compartment.keeper.post import Post
from compartment.keeper.transport import Channel
from compartment.keeper.watch import Watch
from compartment.known_settings import read_setting
from compartment.operations import capability_modules
from compartment.session import Session
from compartment.storage.connection import pending_log

_TICK_SECONDS = 0.5
_CLIENT_TIMEOUT_SECONDS = 30
_CHORES_EVERY_SECONDS = 60
_IDLE_BEFORE_CHORES_SECONDS = 5
# Asking whether the vault is open is not using it.
_PASSIVE = frozenset({"keeper.hello", "memory.status", "tokens.current"})


class Keeper:
    def __init__(self, engine: Engine, post: Post) -> None:
        self._engine = engine
        self._post = post
        self._vault = str(engine.database.path)
        self._watch = Watch(engine.database)
        self._idle_limit = 0.0
        self._session = Session(engine, Caller("keeper"))
        self._activity = Activity()
        self._replies = Activity()
        self._locked = threading.Event()
        self._closing = threading.Lock()
        self._closed = False

    def serve(self) -> None:
        """Answer until the vault is locked."""
        for work in (self._accept, self._do_chores):
            threading.Thread(target=work, daemon=True).start()
        try:
            self._keep_house()
        finally:
            self._close()
            self._replies.wait_until_idle(1)

    def stop(self) -> None:
        """End as at a shutdown: a remembered vault may open again by itself."""
        self._locked.set()

    def _lock(self) -> None:
        remembered.hold(self._vault)
        self._close()

    def _close(self) -> None:
        self._locked.set()
        with self._closing:
            if not self._closed:
                self._closed = True
                try:
                    self._engine.close()
                finally:
                    self._post.leave()

    def _accept(self) -> None:
        while True:
            try:
                if channel := self._post.accept(_CLIENT_TIMEOUT_SECONDS):
                    threading.Thread(target=self._attend, args=(channel,), daemon=True).start()
            except (OSError, RuntimeError):
                # Out of descriptors or threads: silent clients will time out and free some.
                time.sleep(0.1)

    def _attend(self, channel: Channel) -> None:
        with channel, suppress(OSError, EOFError):
            request = channel.receive()
            with self._replies.use():
                try:
                    channel.send({"result": self._answer(request, channel)})
                except Closed:
                    channel.send({"error": encode_error(no_keeper(self._vault))})
                except VaultError as error:
                    channel.send({"error": encode_error(error)})
                except Exception as error:  # noqa: BLE001 - one bad request must not end the keeper
                    channel.send({"error": encode_error(unexpected(error))})

    def _answer(self, request: dict[str, Any], channel: Channel) -> Any:
        name = str(request.get("operation"))
        if name == "keeper.lock":
            return self._lock()
        self._lock_if_due()
        require_known_version(request)
        if name == "keeper.hello":
            return {"version": __version__, "pid": os.getpid()}
        with nullcontext() if name in _PASSIVE or request.get("background") else self._activity.use():
            return dispatch(self._engine, request, channel)

    def _lock_if_due(self) -> None:
        """Raise `Closed` unless the vault is to stay open. Each request checks, so none slips in late."""
        if not self._watch.has_its_file():
            # First, so that nothing which the engine saves on closing reaches another file.
            self._engine.database.close()
            self._close()
        elif not self._post.is_reachable():
            self._close()
        elif (idle := self._activity.idle_seconds()) > _TICK_SECONDS / 5:
            # A damaged vault must still lock on time, and answer `verify`.
            with suppress(VaultDamaged), self._session.read() as snapshot:
                self._idle_limit = 60 * read_setting(snapshot, "auto_lock_minutes")
            if 0 < self._idle_limit <= idle:
                self._lock()
        if self._locked.is_set():
            raise Closed("The vault was locked.")

    def _keep_house(self) -> None:
        while not self._locked.wait(_TICK_SECONDS):
            with suppress(VaultError):
                self._lock_if_due()
                with self._session.read() as snapshot:
                    self._watch.note(snapshot.db)
                # Another program may have written and gone.
                if pending_log(self._engine.database.path):
                    self._engine.database.checkpoint_soon()

    def _do_chores(self) -> None:
        """Each capability may have a `chores.py`, whose `run` does a little upkeep."""
        while not self._locked.wait(_CHORES_EVERY_SECONDS):
            self._post.refresh()
            with self._chore("start-up"):
                for chores in capability_modules("chores"):
                    if self._activity.idle_seconds() >= _IDLE_BEFORE_CHORES_SECONDS:
                        with self._chore(chores.__name__.split(".")[-2]):
                            chores.run(self._session)

    @contextmanager
    def _chore(self, name: str) -> Iterator[None]:
        """Keep a fault for `status` to show. It must not end the other chores, such as the bin's sweep."""
        try:
            yield
        except Exception as error:  # noqa: BLE001 - nobody waits for this thread
            self._engine.failing_chores[name] = error if isinstance(error, VaultError) else unexpected(error)
        else:
            self._engine.failing_chores.pop(name, None)


def unexpected(error: Exception) -> KeeperFailed:
    """Describe a bug by its type and place. Its message might quote a memory."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    file = os.path.basename(place.filename)
    return KeeperFailed(
        f"The keeper met an unexpected {type(error).__name__} at {file}:{place.lineno}.",
        "This is a fault in Compartment: please report it.",
    )
