"""What may need the vault's key, done in a process that ends at once: the panel holds no key and no model."""

from __future__ import annotations

import json
import sys
from typing import Any

import compartment
from compartment import VaultError, WrongPassphrase
from compartment_tray.children import spawn


def create(path: str, passphrase: str, keyfile: str | None) -> None:
    """Make the vault and unlock it."""
    _ask({"path": path, "new": passphrase, "keyfile": keyfile})


def change_passphrase(path: str, old: str, new: str, keyfile: str | None) -> bool:
    """Return whether the keyring was left without the new passphrase."""
    return bool(_ask({"path": path, "old": old, "new": new, "keyfile": keyfile})["outdated"])


def _ask(request: dict[str, Any]) -> dict[str, Any]:
    with spawn(__name__) as child:
        answer, _ = child.communicate(json.dumps(request))
    if child.returncode:
        raise VaultError("That stopped before it was finished.")
    reply: dict[str, Any] = json.loads(answer.splitlines()[-1])
    if "error" in reply:
        raise (WrongPassphrase if reply["code"] == WrongPassphrase.code else VaultError)(*reply["error"])
    return reply


def _answer(path: str, new: str, keyfile: str | None, old: str | None = None) -> dict[str, Any]:
    try:
        if old is not None:
            changed = compartment.change_passphrase(old, new, path, keyfile=keyfile)
            return {"outdated": changed.remembered == "outdated"}
        compartment.Vault.create(path, new, keyfile=keyfile).close()
        compartment.unlock(new, path, keyfile=keyfile)
    except VaultError as error:
        return {"code": error.code, "error": [error.message, error.remedy]}
    return {}


if __name__ == "__main__":
    print(json.dumps(_answer(**json.load(sys.stdin))))
