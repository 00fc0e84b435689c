"""The running panel: the window, the model and the tray icon, joined. Each vault has one."""

from __future__ import annotations

import os
import queue
import sys
import threading
import time
import tkinter as tk
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Client, Listener

import filelock

from compartment import Busy, VaultError
from compartment.keeper.transport import meeting_folder, vault_name
from compartment_tray import desktop
from compartment_tray.desktop import Launchers
from compartment_tray.model import Model
from compartment_tray.theme import Theme
from compartment_tray.tray import Tray
from compartment_tray.window import Window

_MINUTE_MS = 60_000
_PATIENCE_SECONDS = 5


def open_display() -> tk.Tk:
    desktop.claim_real_pixels()
    try:
        root = tk.Tk(className="Compartment")
    except tk.TclError as error:
        raise VaultError(
            f"The panel needs a graphical display, and Tk says: {str(error).splitlines()[0]}.",
            "Run it on a desktop. `compartment unlock`, `lock` and `status` need none.",
        ) from None
    root.withdraw()
    # Through `send`, any program on the display could run commands in this one.
    root.tk.eval("catch {rename send {}}")
    return root


class App:
    """Other threads reach it by putting a word in `words`."""

    def __init__(
        self,
        root: tk.Tk,
        words: queue.SimpleQueue[str],
        path: str,
        keyfile: str | None,
        launchers: Launchers,
        *,
        dark: bool,
    ) -> None:
        self._root, self._words = root, words
        self._has_tray = False
        self._model = Model(path, keyfile, launchers, lambda: words.put("changed"))
        self._window = Window(root, Theme(root, dark), self._model, self._close)
        self._tray = Tray(words.put)
        self._meanings: dict[str, Callable[[], None]] = {
            "changed": self._show,
            "open": self._window.come_forward,
            "review": self._window.show_review,
            "lock": self._model.lock,
            "dashboard": self._model.open_dashboard,
            "quit": root.quit,
            "ready": self._tray_came,
            "gone": self._tray_went,
        }
        root.bind("<Map>", self._mapped)
        root.bind("<Unmap>", self._mapped)
        if sys.platform == "darwin":
            root.createcommand("::tk::mac::ReopenApplication", self._window.come_forward)
            root.createcommand("::tk::mac::Quit", root.quit)

    def run(self, *, hidden: bool) -> None:
        # The desktop places the window by the size that it has when it first appears.
        self._root.update_idletasks()
        if not hidden:
            self._window.come_forward()
        elif desktop.X11:
            self._root.iconify()
        self._model.start()
        # Tk takes calls from another thread only once its loop runs.
        self._root.after(0, threading.Thread(target=self._relay, daemon=True).start)
        self._root.after(_MINUTE_MS, self._age)
        try:
            self._root.mainloop()
        finally:
            with suppress(tk.TclError):
                self._root.destroy()
            self._tray.close()
            self._model.close()

    def _relay(self) -> None:
        """Wake Tk only when there is news. No other thread calls it: a call blocks once Tk has ended."""
        with suppress(RuntimeError, tk.TclError):
            while True:
                if meaning := self._meanings.get(self._words.get()):
                    self._root.after(0, meaning)

    def _show(self) -> None:
        state = self._model.state
        self._window.show(state)
        self._tray.show(state.phase == "open", state.contents.waiting if state.contents else 0)

    def _age(self) -> None:
        if self._root.winfo_viewable():
            self._show()
        self._root.after(_MINUTE_MS, self._age)

    def _mapped(self, event: tk.Event[tk.Misc]) -> None:
        if event.widget is self._root:
            self._model.watch(event.type == tk.EventType.Map)
            self._show()

    def _close(self) -> None:
        if self._has_tray:
            self._window.clear()
            self._root.withdraw()
        else:
            self._root.quit()

    def _tray_came(self) -> None:
        self._has_tray = True
        if self._root.state() == "iconic":
            self._root.withdraw()

    def _tray_went(self) -> None:
        self._has_tray = False
        if self._root.state() == "withdrawn":
            self._window.come_forward()


class Instance:
    """A connection carries nothing: that somebody connects is the whole message."""

    def __init__(self, vault: str) -> None:
        name = f"panel-{vault_name(vault)}"
        self._lock = filelock.FileLock(os.path.join(meeting_folder(), f"{name}.lock"))
        folder = r"\\.\pipe\compartment" if sys.platform == "win32" else meeting_folder()
        self._address = os.path.join(folder, name)

    def claim(self, knocked: Callable[[], None]) -> bool:
        """Become the vault's panel until this process ends, or knock at the one there is and return False."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(filelock.Timeout):
                self._lock.acquire(timeout=0)
                self._listen(knocked)
                return True
            # The other panel may be just starting or just ending.
            with suppress(OSError):
                Client(self._address).close()
                return False
            time.sleep(0.1)
        raise Busy("A panel for this vault is running, and does not answer.", "End it, and try again.")

    def _listen(self, knocked: Callable[[], None]) -> None:
        if sys.platform != "win32":
            with suppress(FileNotFoundError):
                os.unlink(self._address)
        listener = Listener(self._address)

        def answer() -> None:
            while True:
                listener.accept().close()
                knocked()

        threading.Thread(target=answer, daemon=True).start()
