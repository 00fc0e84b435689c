"""The keeper's process. It reads its credential from standard input and reports once on standard output."""

from __future__ import annotations

import json
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from compartment.errors import KeeperFailed, VaultError

if TYPE_CHECKING:
    from compartment.keeper.server import Keeper

_WAIT_FOR_OTHER_KEEPER_SECONDS = 60


def main(vault: str) -> None:
    _withdraw()
    from compartment.keeper.codec import encode_error
    from compartment.keeper.server import unexpected

    keeper, report = None, {}
    try:
        keeper = _start(vault, **json.load(sys.stdin))
    except Exception as error:  # noqa: BLE001 - the one who waits must hear of anything
        report = {"error": encode_error(error if isinstance(error, VaultError) else unexpected(error))}
    if keeper:
        signal.signal(signal.SIGTERM, lambda *_: keeper.stop())
    with suppress(OSError):
        os.write(1, json.dumps(report).encode() + b"\n")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    if keeper:
        os.chdir(Path(vault).anchor)
        keeper.serve()
    # Threads may still be embedding for requests that the lock cut off.
    os._exit(0)


def _withdraw() -> None:
    """Leave the parent, and keep the key out of core dumps and away from debuggers."""
    if sys.platform != "win32":
        import resource

        if os.fork():
            os._exit(0)
        os.umask(0o077)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        import ctypes

        set_dumpable = 4
        ctypes.CDLL(None).prctl(set_dumpable, 0, 0, 0, 0)


def _start(vault: str, passphrase: str, keyfile: str | None) -> Keeper | None:
    """Prove the credential, then take the address. Return None if the vault has a keeper already."""
    from compartment.core.operations import Local
    from compartment.keeper.control import is_unlocked
    from compartment.keeper.listener import Listener
    from compartment.keeper.server import Keeper
    from compartment.vault import Vault

    opened = Vault.open(vault, passphrase, keyfile=keyfile)
    assert isinstance(opened._backend, Local)
    opened._backend.session.engine.passphrase = None
    deadline = time.monotonic() + _WAIT_FOR_OTHER_KEEPER_SECONDS
    while not (listener := Listener.take(vault)):
        if is_unlocked(vault):
            opened.close()
            return None
        if time.monotonic() > deadline:
            raise KeeperFailed("Another keeper has this vault, but does not answer.")
        time.sleep(0.05)
    # Load the model and the index now, so that the first agent need not wait. Any fault will show later.
    with suppress(VaultError):
        opened.search("warm up")
    return Keeper(opened._backend.session.engine, listener)


if __name__ == "__main__":
    main(sys.argv[1])
