"""Changing a vault's passphrase, whether it is locked or not."""

from __future__ import annotations

import os
from contextlib import suppress

from compartment.errors import InvalidInput, KeeperFailed, VaultError
from compartment.keeper import remembered
from compartment.keeper.control import connect, is_unlocked
from compartment.paths import StrPath, vault_path
from compartment.trust.records import PassphraseChanged
from compartment.vault import Vault

__all__ = ["change_passphrase"]


def change_passphrase(
    old: str,
    new: str,
    path: StrPath | None = None,
    *,
    keyfile: StrPath | None = None,
    new_keyfile: StrPath | None = None,
    remove_keyfile: bool = False,
) -> PassphraseChanged:
    """Encrypt a vault under a new passphrase or keyfile. Its keeper stays, and agents only wait.

    `keyfile` is the present one, which stays unless `new_keyfile` or `remove_keyfile` says otherwise.
    """
    if new_keyfile is not None and remove_keyfile:
        raise InvalidInput("A keyfile cannot be both set and removed.", "Choose one of the two.")
    file = vault_path(path)
    chosen = None if new_keyfile is None else os.path.abspath(new_keyfile)
    with _reach(file, old, keyfile) as vault:
        vault._change_passphrase(old, new, chosen, remove_keyfile)
    if not remembered.is_remembered(file):
        return PassphraseChanged(remembered=None)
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
        return PassphraseChanged(remembered="outdated")
    if held:
        remembered.hold(file)
    return PassphraseChanged(remembered="updated")


def confirm_passphrase(passphrase: str, path: StrPath, keyfile: StrPath | None) -> None:
    with _reach(path, passphrase, keyfile) as vault:
        vault._confirm_passphrase(passphrase)


def _reach(path: StrPath, passphrase: str, keyfile: StrPath | None) -> Vault:
    return connect(path) if is_unlocked(path) else Vault.open(path, passphrase, keyfile=keyfile)
