"""Unlocking, locking and connecting, and what works locked or not: a new passphrase, restoring a backup."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from compartment.backup.records import BackupRestored, PassphraseChanged
from compartment.core.operations import Progress, no_progress
from compartment.errors import InvalidInput, KeeperFailed, Locked, VaultError, VaultMissing
from compartment.keeper import remembered
from compartment.keeper.client import Remote, result_of
from compartment.keeper.exchange import PATIENCE_SECONDS, exchange
from compartment.paths import StrPath, vault_path
from compartment.vault import Vault

__all__ = ["change_passphrase", "connect", "is_unlocked", "lock", "restore_backup", "unlock"]


def connect(
    path: StrPath | None = None,
    *,
    agent: str | None = None,
    token: str | None = None,
    background: bool = False,
) -> Vault:
    """Return the unlocked vault through its keeper. While it is locked, every call raises `Locked`.

    A `token` confines every call to its scopes, and its name stands in for `agent`. Calls of a `background`
    client, such as a display that polls, neither put off the automatic lock nor open a remembered vault.
    """
    vault, identity = vault_path(path), {"agent": agent, "token": token, "background": background}
    greeting = "keeper.hello" if token is None else "tokens.current"
    remote = Remote(vault, identity)
    remote.call(greeting, {})
    return Vault(remote)


def unlock(
    passphrase: str, path: StrPath | None = None, *, keyfile: StrPath | None = None, remember: bool = False
) -> None:
    """Start the vault's keeper, unless it runs. `remember` keeps the credential in the system keyring."""
    from compartment.keeper.launch import launch

    vault = vault_path(path)
    credential = remembered.Credential(passphrase, None if keyfile is None else os.path.abspath(keyfile))
    launch(vault, *credential)
    remembered.release(vault)
    if remember:
        remembered.remember(vault, credential)


def lock(path: StrPath | None = None) -> bool:
    """End the vault's keeper, and say whether it had one. From now on it answers nobody."""
    vault = vault_path(path)
    remembered.hold(vault)
    try:
        result_of(exchange(vault, {"operation": "keeper.lock"}, timeout=PATIENCE_SECONDS))
    except (Locked, VaultMissing):
        return False
    except KeeperFailed:
        from compartment.keeper.listener import end_keeper

        end_keeper(vault)
    return True


def is_unlocked(path: StrPath | None = None) -> bool:
    """Say whether the vault has a keeper. One that is outdated or does not answer raises `KeeperFailed`."""
    try:
        result_of(exchange(vault_path(path), {"operation": "keeper.hello"}, timeout=PATIENCE_SECONDS))
    except (Locked, VaultMissing):
        return False
    return True


def change_passphrase(
    old: str,
    new: str,
    path: StrPath | None = None,
    *,
    keyfile: StrPath | None = None,
    new_keyfile: StrPath | None = None,
    remove_keyfile: bool = False,
    retire: Iterable[str] = (),
) -> PassphraseChanged:
    """Encrypt a vault under a new passphrase or keyfile. Its keeper stays, and agents only wait.

    `keyfile` is the present one, which stays unless `new_keyfile` or `remove_keyfile` says otherwise.
    `retire` names the machines of a sync that are lost, and will not be given the new one.
    """
    if new_keyfile is not None and remove_keyfile:
        raise InvalidInput("A keyfile cannot be both set and removed.", "Choose one of the two.")
    file = vault_path(path)
    chosen = None if new_keyfile is None else os.path.abspath(new_keyfile)
    with _reach(file, old, keyfile) as vault:
        syncs = vault.status().sync is not None
        vault._change_passphrase(old, new, chosen, remove_keyfile, list(retire))
    if not remembered.is_remembered(file):
        return PassphraseChanged(None, syncs)
    held = not remembered.may_wake(file)
    try:
        if not (before := remembered.recall(file)):
            raise KeeperFailed("The keyring has lost the credential.")
        kept = None if remove_keyfile else before.keyfile
        remembered.remember(file, remembered.Credential(new, chosen or kept))
    except VaultError:
        # The passphrase has changed all the same, and an error would say that it had not.
        with suppress(VaultError):
            remembered.forget(file)
        return PassphraseChanged("outdated", syncs)
    if held:
        remembered.hold(file)
    return PassphraseChanged("updated", syncs)


def confirm_passphrase(passphrase: str, path: StrPath, keyfile: StrPath | None) -> None:
    with _reach(path, passphrase, keyfile) as vault:
        vault._confirm_passphrase(passphrase)


def _reach(path: StrPath, passphrase: str, keyfile: StrPath | None) -> Vault:
    return connect(path) if is_unlocked(path) else Vault.open(path, passphrase, keyfile=keyfile)


def restore_backup(
    backup: StrPath,
    passphrase: str,
    path: StrPath | None = None,
    *,
    keyfile: StrPath | None = None,
    own_passphrase: str | None = None,
    own_keyfile: StrPath | None = None,
    revive: bool = False,
    progress: Progress | None = None,
) -> BackupRestored:
    """Verify a backup and make a copy of it the vault, which is then locked. The old file is set aside.

    `passphrase` and `keyfile` are the backup's. What the old file has shredded or revoked stays so, unless
    you `revive` it: give its `own_passphrase` or `own_keyfile` if they differ. Close any `Vault.open` first.
    """
    from compartment.backup.copies import restore

    source, vault = Path(vault_path(backup)), Path(vault_path(path))
    # Who gives the old file's passphrase also says whether it has a keyfile.
    own = (own_passphrase, own_keyfile) if own_passphrase else (passphrase, own_keyfile or keyfile)
    return restore(
        source, vault, (passphrase, keyfile), own, revive, lambda: lock(vault), progress or no_progress
    )
