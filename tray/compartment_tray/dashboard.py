"""The one dashboard behind the Dashboard button. It ends with the panel, however that ends.

Its process answers each line with an address that works once, since other users can read a command line.
"""

from __future__ import annotations

import os
import subprocess
import sys
import threading
import webbrowser
from contextlib import redirect_stdout, suppress
from typing import TYPE_CHECKING, TextIO

from compartment import VaultError
from compartment_tray.children import end, spawn

if TYPE_CHECKING:
    from compartment_dashboard.gate import Gate

_PATIENCE_SECONDS = 30
_REMEDY = "Run `compartment dashboard` in a terminal."


class Dashboard:
    def __init__(self, path: str) -> None:
        self._path = path
        self._child: subprocess.Popen[str] | None = None

    def open(self) -> None:
        try:
            webbrowser.get()
        except webbrowser.Error:
            raise VaultError("No web browser was found.", _REMEDY) from None
        if self._child is None or self._child.poll() is not None:
            self._child = spawn(__name__, self._path)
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


def _main(path: str) -> None:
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
    _main(sys.argv[1])
