"""`unlock --remember`: the credential in the system keyring, and whether it may be used unasked.

A small file beside the user's state says that a vault is remembered. A lock marks it as held, which
outlasts a reboot, and only an explicit unlock clears that mark.
"""

from __future__ import annotations

import json
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from compartment.errors import KeeperFailed, VaultError, WrongPassphrase
from compartment.keeper.transport import vault_name
from compartment.paths import home

T = TypeVar("T")

_SERVICE = "compartment-vault"
_PATIENCE_SECONDS = 45.0
# These keep secrets in a plain or home-made file, or not at all.
_UNFIT_BACKENDS = ("keyrings.alt", "keyring.backends.null", "keyring.backends.fail")

_unanswered: list[threading.Thread] = []


class Credential(NamedTuple):
    passphrase: str
    keyfile: str | None


def remember(vault: str, credential: Credential) -> None:
    import keyring

    def put() -> None:
        chosen = keyring.get_keyring()
        if type(getattr(chosen, "backends", [chosen])[0]).__module__.startswith(_UNFIT_BACKENDS):
            raise keyring.errors.NoKeyringError
        keyring.set_password(_SERVICE, vault, json.dumps(credential))
        # Here, so that `forget` also finds what a keyring took after we had given up on it.
        if not is_remembered(vault):
            _mark_held(vault)

    _ask_keyring(put, "Unlock without --remember. On a headless machine, set COMPARTMENT_PASSPHRASE_COMMAND.")
    release(vault)


def forget(vault: str) -> bool:
    """Remove the credential, and say whether there was one."""
    if not is_remembered(vault):
        return False
    import keyring

    def take_out() -> bool:
        # This error stands both for an entry that is not there and for a refusal.
        with suppress(keyring.errors.PasswordDeleteError):
            keyring.delete_password(_SERVICE, vault)
        return keyring.get_password(_SERVICE, vault) is None

    remedy = "It still holds the passphrase. Run `compartment lock --forget` where the keyring is open."
    if not _ask_keyring(take_out, remedy):
        raise KeeperFailed("The system keyring refused to delete its entry.", remedy)
    for state in ("free", "held"):
        _marker(vault, state).unlink(missing_ok=True)
    return True


def is_remembered(vault: str) -> bool:
    return _marker(vault, "free").exists() or _marker(vault, "held").exists()


def recall(vault: str) -> Credential | None:
    """Return None too if the keyring is locked, gone, silent or garbled, so that one can type instead."""
    if not is_remembered(vault):
        return None
    import keyring

    with suppress(KeeperFailed):
        match _ask_keyring(lambda: json.loads(keyring.get_password(_SERVICE, vault) or "null")):
            case [str(passphrase), str() | None as keyfile]:
                return Credential(passphrase, keyfile)
    return None


def hold(vault: str) -> None:
    """Keep the vault locked until the next explicit unlock. A rename, so that it works on a full disk."""
    with suppress(FileNotFoundError):
        os.replace(_marker(vault, "free"), _marker(vault, "held"))


def release(vault: str) -> None:
    with suppress(FileNotFoundError):
        os.replace(_marker(vault, "held"), _marker(vault, "free"))


def may_wake(vault: str) -> bool:
    return _marker(vault, "free").exists()


def wake(vault: str) -> bool:
    """Start the keeper of a remembered vault that nobody locked, and say whether that worked."""
    if not may_wake(vault):
        return False
    from compartment.keeper.control import lock
    from compartment.keeper.launch import launch

    try:
        # A lock may come while the keyring asks its user, or while the keeper starts, and finds none to end.
        if (credential := recall(vault)) and may_wake(vault):
            launch(vault, *credential)
            if may_wake(vault):
                return True
            lock(vault)
    except WrongPassphrase:
        hold(vault)
    except VaultError:
        pass  # The caller reports a locked vault, and an explicit unlock names the cause.
    return False


def _marker(vault: str, state: str) -> Path:
    return Path(home(), "remembered", f"{vault_name(vault)}.{state}")


def _mark_held(vault: str) -> None:
    from compartment.files import file_errors

    marker = _marker(vault, "held")
    with file_errors("write", marker):
        marker.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        marker.touch(mode=0o600)


def _find_session_bus() -> None:
    """Many agents start their servers with a bare environment, and `keyring` looks nowhere else."""
    if sys.platform == "linux":
        bus = Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}", "bus")
        with suppress(OSError):
            if bus.stat().st_uid == os.getuid():
                os.environ.setdefault("DBUS_SESSION_BUS_ADDRESS", f"unix:path={bus}")


def _ask_keyring(question: Callable[[], T], remedy: str = "") -> T:
    """Ask in a thread, since a keyring waits for ever for a user who does not answer its prompt."""
    from concurrent.futures import Future

    _find_session_bus()
    answer: Future[T] = Future()

    def ask() -> None:
        try:
            answer.set_result(question())
        except Exception as error:  # noqa: BLE001 - backends let the errors of D-Bus and the system through
            answer.set_exception(error if isinstance(error, VaultError) else _explained(error, remedy))

    # While one prompt is open, another would only pile up behind it.
    if not any(thread.is_alive() for thread in _unanswered):
        asking = threading.Thread(target=ask, daemon=True)
        asking.start()
        with suppress(TimeoutError):
            return answer.result(_PATIENCE_SECONDS)
        _unanswered[:] = [asking]
    raise KeeperFailed("The system keyring does not answer. It may be asking for its own password.", remedy)


def _explained(error: Exception, remedy: str) -> KeeperFailed:
    from keyring.errors import NoKeyringError

    if isinstance(error, NoKeyringError):
        # Its own message recommends the backends that are unfit.
        return KeeperFailed("No system keyring is running, or this session cannot reach it.", remedy)
    cause = str(error).rstrip(".!") or type(error).__name__
    return KeeperFailed(f"The system keyring cannot be used: {cause}.", remedy)
