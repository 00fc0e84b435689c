"""One panel for each vault. Starting a second brings the first to the front."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Client, Listener

import filelock

from compartment import Busy
from compartment.keeper.transport import meeting_folder, vault_name

_PATIENCE_SECONDS = 5


class Instance:
    """A connection carries nothing: that somebody connects is the whole message."""

    def __init__(self, vault: str) -> None:
        name = f"panel-{vault_name(vault)}"
        self._lock = filelock.FileLock(os.path.join(meeting_folder(), f"{name}.lock"))
        folder = r"\\.\pipe\compartment" if sys.platform == "win32" else meeting_folder()
        self._address = os.path.join(folder, name)

    def claim(self, knocked: Callable[[], None]) -> bool:
        """Become the vault's panel until this process ends, or knock at the one there is and return False."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(filelock.Timeout):
                self._lock.acquire(timeout=0)
                self._listen(knocked)
                return True
            # The other panel may be just starting or just ending.
            with suppress(OSError):
                Client(self._address).close()
                return False
            time.sleep(0.1)
        raise Busy("A panel for this vault is running, and does not answer.", "End it, and try again.")

    def _listen(self, knocked: Callable[[], None]) -> None:
        if sys.platform != "win32":
            with suppress(FileNotFoundError):
                os.unlink(self._address)
        listener = Listener(self._address)

        def answer() -> None:
            while True:
                listener.accept().close()
                knocked()

        threading.Thread(target=answer, daemon=True).start()
