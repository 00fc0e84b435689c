"""Unlocking, locking, and reaching an unlocked vault."""

from __future__ import annotations

import os

from compartment.errors import KeeperFailed, Locked, VaultMissing
from compartment.keeper import remembered
from compartment.keeper.client import Remote, result_of
from compartment.keeper.exchange import PATIENCE_SECONDS, exchange
from compartment.paths import StrPath, vault_path
from compartment.vault import Vault

__all__ = ["connect", "is_unlocked", "lock", "unlock"]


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
        from compartment.keeper.post import end_keeper

        end_keeper(vault)
    return True


def is_unlocked(path: StrPath | None = None) -> bool:
    """Say whether the vault has a keeper. One that is outdated or does not answer raises `KeeperFailed`."""
    try:
        result_of(exchange(vault_path(path), {"operation": "keeper.hello"}, timeout=PATIENCE_SECONDS))
    except (Locked, VaultMissing):
        return False
    return True
