"""The running panel: the window, the model and the tray icon, joined."""

from __future__ import annotations

import queue
import sys
import threading
import tkinter as tk
from collections.abc import Callable
from contextlib import suppress

from compartment import VaultError
from compartment_tray import desktop
from compartment_tray.launchers import Launchers
from compartment_tray.model import Model
from compartment_tray.theme import Theme
from compartment_tray.tray import Tray
from compartment_tray.window import Window

_MINUTE_MS = 60_000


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
        self._tray.show(state.phase == "open")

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
