"""The one `compartment dashboard` behind the Dashboard button. It ends with the panel, however that ends."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import threading
import webbrowser

from compartment import VaultError
from compartment_tray.children import end, spawn

_START_SECONDS = 30
_REMEDY = "Run `compartment dashboard` in a terminal."


class Dashboard:
    def __init__(self, path: str) -> None:
        self._path = path
        self._child: subprocess.Popen[str] | None = None
        self._url = ""

    def open(self) -> None:
        if self._child is None or self._child.poll() is not None:
            self._start()
        try:
            webbrowser.get()
        except webbrowser.Error:
            raise VaultError("No web browser was found.", _REMEDY) from None
        # Some browsers are waited for until they are closed.
        threading.Thread(target=webbrowser.open, args=[self._url], daemon=True).start()

    def close(self) -> None:
        if self._child:
            end(self._child)
            self._child = None

    def _start(self) -> None:
        self.close()
        child = self._child = spawn(__name__, "--vault", self._path, "dashboard", "--no-browser")
        assert child.stdout
        patience = threading.Timer(_START_SECONDS, child.kill)
        patience.start()
        found = next(
            filter(None, (re.search(r"http://127\.0\.0\.1\S+", line) for line in child.stdout)), None
        )
        patience.cancel()
        if not found:
            self.close()
            raise VaultError("The dashboard did not start.", _REMEDY)
        self._url = found[0]


def _end_with_the_panel() -> None:
    os.read(sys.stdin.fileno(), 1)
    # The dashboard only reads, so it has nothing to finish.
    os._exit(0)


if __name__ == "__main__":
    from compartment.cli import main

    threading.Thread(target=_end_with_the_panel, daemon=True).start()
    main()
