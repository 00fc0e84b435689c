"""The keeper at work: a thread for each request, chores in between, and locking when it is due."""

from __future__ import annotations

import os
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pkgutil import resolve_name
from typing import Any

from compartment import __version__
from compartment.caller import Caller
from compartment.core.engine import Engine
from compartment.core.session import Session
from compartment.core.settings import read_setting
from compartment.errors import Closed, KeeperFailed, VaultDamaged, VaultError, WrongPassphrase
from compartment.keeper import remembered
from compartment.keeper.codec import encode_error
from compartment.keeper.exchange import no_keeper
from compartment.keeper.listener import Listener
from compartment.keeper.requests import dispatch, require_known_version
from compartment.keeper.transport import Channel
from compartment.memory.readings import read_unread
from compartment.storage.connection import Connection, pending_log
from compartment.storage.database import Database
from compartment.vault import CHORES

_TICK_SECONDS = 0.5
_PATIENCE_SECONDS = 0.3
_READ_AT_ONCE = 25
_CLIENT_TIMEOUT_SECONDS = 30
_CHORES_EVERY_SECONDS = 60
_IDLE_BEFORE_CHORES_SECONDS = 5
# Asking whether the vault is open is not using it.
_PASSIVE = frozenset({"keeper.hello", "memory.status", "tokens.current"})


class Activity:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._calls = 0
        self._last = (time.monotonic(), time.time())

    @contextmanager
    def use(self) -> Iterator[None]:
        with self._changed:
            self._calls += 1
        try:
            yield
        finally:
            with self._changed:
                self._calls -= 1
                self._last = (time.monotonic(), time.time())
                self._changed.notify_all()

    def idle_seconds(self) -> float:
        """The steady clock stops while a laptop sleeps and the wall clock can go back, so both count."""
        with self._changed:
            if self._calls:
                return 0.0
            return max(time.monotonic() - self._last[0], time.time() - self._last[1])

    def wait_until_idle(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._calls, seconds)


class Watch:
    """Writes to a deleted or replaced file would be lost, and those to one copied over would ruin it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._status = os.stat(database.path)
        self._last_change: tuple[int, bytes] | None = None

    def note(self, db: Connection) -> None:
        """Remember the latest change, which the file must hold from now on."""
        for revision, link in db.execute("SELECT revision, link FROM changes ORDER BY revision DESC LIMIT 1"):
            self._last_change = (revision, link)

    def has_its_file(self) -> bool:
        try:
            status = os.stat(self._database.path)
        except OSError:
            return False
        if not os.path.samestat(status, self._status):
            return False
        if (status.st_mtime_ns, status.st_size) != (self._status.st_mtime_ns, self._status.st_size):
            # A checkpoint moves these too, so only the content can tell.
            if not self._holds_last_change():
                return False
            self._status = status
        return True

    def _holds_last_change(self) -> bool:
        known = self._last_change
        try:
            with self._database.read(fresh=True) as db:
                query = "SELECT 1 FROM changes WHERE revision = ? AND link = ?"
                return known is None or db.execute(query, known).fetchone() is not None
        except (VaultDamaged, WrongPassphrase):
            return False


class Keeper:
    def __init__(self, engine: Engine, listener: Listener) -> None:
        self._engine = engine
        engine.patience = _PATIENCE_SECONDS
        self._listener = listener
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
        for work in (self._accept, self._do_chores, self._read_new):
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
                    self._listener.leave()

    def _accept(self) -> None:
        while True:
            try:
                if channel := self._listener.accept(_CLIENT_TIMEOUT_SECONDS):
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
        elif not self._listener.is_reachable():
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
        while not self._locked.wait(_CHORES_EVERY_SECONDS):
            self._listener.refresh()
            for name, function in CHORES.items():
                if self._activity.idle_seconds() >= _IDLE_BEFORE_CHORES_SECONDS:
                    with self._chore(name):
                        resolve_name(function)(self._session)

    def _read_new(self) -> None:
        """The brief and the graph need each memory read, so that does not wait for the minute's chores."""
        while not self._locked.wait(_TICK_SECONDS):
            with self._chore("reading"):
                while self._activity.idle_seconds() >= 1 and read_unread(self._session, most=_READ_AT_ONCE):
                    pass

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
