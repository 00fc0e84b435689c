"""The panel's own processes. Each reads a pipe from the panel, and so learns when the panel is gone."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import threading
import webbrowser
from contextlib import redirect_stdout, suppress
from typing import TYPE_CHECKING, Any, TextIO

import compartment
from compartment import VaultError, WrongPassphrase
from compartment.keeper.launch import DETACHED

if TYPE_CHECKING:
    from compartment_dashboard.server import Gate

_PATIENCE_SECONDS = 30
_REMEDY = "Run `compartment dashboard` in a terminal."


def spawn(module: str, *arguments: str) -> subprocess.Popen[str]:
    return subprocess.Popen(
        # -P, so that no module in the current folder gets to see a passphrase.
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        encoding="utf-8",
        errors="replace",
        bufsize=1,
        creationflags=DETACHED,
    )


def end(child: subprocess.Popen[str]) -> None:
    assert child.stdin
    try:
        child.stdin.close()
        child.wait(2)
    except (OSError, subprocess.TimeoutExpired):
        child.kill()
        child.wait()


def create(path: str, passphrase: str, keyfile: str | None) -> None:
    """Make the vault and unlock it."""
    _ask({"path": path, "new": passphrase, "keyfile": keyfile})


def change_passphrase(path: str, old: str, new: str, keyfile: str | None) -> bool:
    """Return whether the keyring was left without the new passphrase."""
    return bool(_ask({"path": path, "old": old, "new": new, "keyfile": keyfile})["outdated"])


def _ask(request: dict[str, Any]) -> dict[str, Any]:
    """Do what may need the key in a process that ends at once: the panel holds no key and no model."""
    with spawn(__name__, "passphrase") as child:
        answer, _ = child.communicate(json.dumps(request))
    if child.returncode:
        raise VaultError("That stopped before it was finished.")
    reply: dict[str, Any] = json.loads(answer.splitlines()[-1])
    if "error" in reply:
        raise (WrongPassphrase if reply["code"] == WrongPassphrase.code else VaultError)(*reply["error"])
    return reply


def _use_passphrase(path: str, new: str, keyfile: str | None, old: str | None = None) -> dict[str, Any]:
    try:
        if old is not None:
            changed = compartment.change_passphrase(old, new, path, keyfile=keyfile)
            return {"outdated": changed.remembered == "outdated"}
        compartment.Vault.create(path, new, keyfile=keyfile).close()
        compartment.unlock(new, path, keyfile=keyfile)
    except VaultError as error:
        return {"code": error.code, "error": [error.message, error.remedy]}
    return {}


class Dashboard:
    """Its process answers each line with an address that works once: others can read a command line."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._child: subprocess.Popen[str] | None = None

    def open(self) -> None:
        try:
            webbrowser.get()
        except webbrowser.Error:
            raise VaultError("No web browser was found.", _REMEDY) from None
        if self._child is None or self._child.poll() is not None:
            self._child = spawn(__name__, "dashboard", self._path)
        if not (address := _ask_address(self._child)):
            self.close()
            raise VaultError("The dashboard did not start.", _REMEDY)
        # Some browsers are waited for until they are closed.
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    def close(self) -> None:
        if self._child:
            end(self._child)
            self._child = None


def _ask_address(child: subprocess.Popen[str]) -> str:
    assert child.stdout
    with suppress(OSError):
        print(file=child.stdin)
    patience = threading.Timer(_PATIENCE_SECONDS, child.kill)
    patience.start()
    address: str = child.stdout.readline()
    patience.cancel()
    return address.strip()


def _answer(gate: Gate, panel: TextIO) -> None:
    try:
        for _ in sys.stdin:
            print(gate.single_use_address(), file=panel, flush=True)
    finally:
        # The dashboard only reads, so it has nothing to finish.
        os._exit(0)


def _serve_dashboard(path: str) -> None:
    from compartment_dashboard.app import through_keeper
    from compartment_dashboard.server import serve

    panel = sys.stdout
    # The address that it prints works for ever.
    with redirect_stdout(sys.stderr):
        serve(
            through_keeper(path),
            port=0,
            browser=False,
            ready=lambda gate: threading.Thread(target=_answer, args=[gate, panel], daemon=True).start(),
        )


if __name__ == "__main__":
    if sys.argv[1] == "dashboard":
        _serve_dashboard(sys.argv[2])
    else:
        print(json.dumps(_use_passphrase(**json.load(sys.stdin))))
