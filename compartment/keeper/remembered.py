"""`unlock --remember`: the credential in the system keyring, and whether it may be used unasked.

A small file beside the user's state says that a vault is remembered. A lock marks it as held, which
outlasts a reboot, and only an explicit unlock clears that mark.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from compartment.errors import KeeperFailed, VaultError, WrongPassphrase
from compartment.keeper.transport import vault_name
from compartment.paths import home

_SERVICE = "compartment-vault"
# These keep secrets in a plain or home-made file, or not at all.
_UNFIT_BACKENDS = ("keyrings.alt", "keyring.backends.null", "keyring.backends.fail")


class Credential(NamedTuple):
    passphrase: str
    keyfile: str | None


def remember(vault: str, credential: Credential) -> None:
    import keyring

    with _using_keyring(
        "Unlock without --remember. On a headless machine, set COMPARTMENT_PASSPHRASE_COMMAND."
    ):
        chosen = keyring.get_keyring()
        if type(getattr(chosen, "backends", [chosen])[0]).__module__.startswith(_UNFIT_BACKENDS):
            raise keyring.errors.NoKeyringError
        keyring.set_password(_SERVICE, vault, json.dumps(credential))
    _mark_free(vault)


def forget(vault: str) -> bool:
    """Remove the credential, and say whether there was one."""
    if not is_remembered(vault):
        return False
    import keyring

    remedy = "It still holds the passphrase. Run `compartment lock --forget` where the keyring is open."
    with _using_keyring(remedy), suppress(keyring.errors.PasswordDeleteError):
        keyring.delete_password(_SERVICE, vault)
    for state in ("free", "held"):
        _marker(vault, state).unlink(missing_ok=True)
    return True


def is_remembered(vault: str) -> bool:
    return _marker(vault, "free").exists() or _marker(vault, "held").exists()


def recall(vault: str) -> Credential | None:
    """Return None too if the keyring is locked, gone or garbled, so that the passphrase can be typed."""
    if not is_remembered(vault):
        return None
    import keyring

    with suppress(KeeperFailed), _using_keyring():
        match json.loads(keyring.get_password(_SERVICE, vault) or "null"):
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


def _mark_free(vault: str) -> None:
    from compartment.files import file_errors

    marker = _marker(vault, "free")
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


@contextmanager
def _using_keyring(remedy: str = "") -> Iterator[None]:
    from keyring.errors import NoKeyringError

    _find_session_bus()
    try:
        yield
    except NoKeyringError as error:
        # Its own message recommends the backends that are unfit.
        raise KeeperFailed(
            "No system keyring is running, or this session cannot reach it.", remedy
        ) from error
    except Exception as error:  # Backends let the errors of D-Bus and of the system through.
        cause = str(error).rstrip(".!") or type(error).__name__
        raise KeeperFailed(f"The system keyring cannot be used: {cause}.", remedy) from error
