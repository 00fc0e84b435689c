"""The tray icon, in a process of its own: on macOS, pystray and Tk both want the main thread.

A line to it says `locked` or `unlocked`, and how many questions wait. One from it: `ready`, `open`, `review`,
`lock`, `dashboard` or `quit`.
"""

from __future__ import annotations

import importlib
import os
import queue
import select
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from PIL import Image, ImageDraw

from compartment_tray import desktop
from compartment_tray.processes import end, spawn

# Pillow draws hard edges, so everything is drawn larger and then reduced.
_FINE = 4
_OPEN, _SHUT = "#0f766e", "#4a5160"
# At login, the desktop's tray may start after the panel.
_WAIT_FOR_TRAY_SECONDS = 30
_POLL_SECONDS = 0.5


def padlock(size: int, unlocked: bool, *, rounded: bool = True) -> Image.Image:
    """A padlock on a tile. Its shape tells the state as well as its colour does."""
    tile = _OPEN if unlocked else _SHUT
    image = Image.new("RGBA", (size * _FINE,) * 2, tile + ("00" if rounded else "ff"))
    draw, unit = ImageDraw.Draw(image), size * _FINE / 64

    def shape(box: tuple[float, float, float, float], radius: float, colour: str) -> None:
        draw.rounded_rectangle([round(edge * unit) for edge in box], int(radius * unit), colour)

    shape((0, 0, 63.9, 63.9), 15, tile)
    body, shackle = (12, 31) if unlocked else (17, 21.5)
    shape((shackle, 12, shackle + 21, 44), 10.4, "white")
    shape((shackle + 4.5, 16.5, shackle + 16.5, 44), 5.9, tile)
    if unlocked:
        shape((shackle + 12, 27, shackle + 23, 46), 0, tile)
        shape((shackle + 16.5, 24, shackle + 21, 29.5), 2.1, "white")
    shape((body, 29, body + 30, 51), 5, "white")
    shape((body + 12.75, 35.5, body + 17.25, 44.5), 2.1, tile)
    return image.reduce(_FINE)


class Tray:
    """`heard` gets each word from the icon, in another thread, and then `gone`."""

    def __init__(self, heard: Callable[[str], None]) -> None:
        self._child = spawn(__name__)
        self._said = ""
        threading.Thread(target=self._listen, args=[heard], daemon=True).start()

    def show(self, unlocked: bool, waiting: int) -> None:
        if (line := f"{'unlocked' if unlocked else 'locked'} {waiting}") != self._said:
            self._said = line
            with suppress(OSError):
                print(line, file=self._child.stdin)

    def close(self) -> None:
        end(self._child)

    def _listen(self, heard: Callable[[str], None]) -> None:
        assert self._child.stdout
        for line in self._child.stdout:
            heard(line.strip())
        self._child.wait()
        heard("gone")


class _Icon:
    def __init__(self, words: queue.SimpleQueue[str]) -> None:
        # Without a display, this import raises an error of Xlib's.
        import pystray

        self._words = words
        self._unlocked, self._waiting = False, 0
        menu = pystray.Menu(
            pystray.MenuItem("Open Compartment", lambda: _say("open"), default=True),
            pystray.MenuItem(
                lambda _: f"Review ({self._waiting:,})",
                lambda: _say("review"),
                visible=lambda _: self._waiting > 0,
            ),
            pystray.MenuItem("Dashboard", lambda: _say("dashboard"), enabled=lambda _: self._unlocked),
            pystray.MenuItem("Lock", lambda: _say("lock"), enabled=lambda _: self._unlocked),
            pystray.Menu.SEPARATOR,
            pystray.MenuItem("Quit", lambda: _say("quit")),
        )
        icon = pystray.Icon("compartment", menu=menu)
        if type(icon).__module__ == "pystray._xorg":
            self._run_on_x11(icon)
        else:
            icon.run(self._follow)

    def _follow(self, icon: Any) -> None:
        """pystray calls this in a thread, and AppKit may be used only in the main one."""
        while True:
            word = self._words.get()
            if sys.platform == "darwin":
                importlib.import_module("PyObjCTools.AppHelper").callAfter(self._show, icon, word)
            else:
                self._show(icon, word)

    def _run_on_x11(self, icon: Any) -> None:
        """Mend three faults of pystray's X11 backend, through its private names."""
        from Xlib import X

        # It does not ask for clicks, and so gets them only from a tray that passes them on.
        icon._window.change_attributes(event_mask=X.ExposureMask | X.StructureNotifyMask | X.ButtonPressMask)
        # It asks to be docked at every change, and a tray that is asked twice may drop the icon.
        dock = icon._dock_window
        icon._dock_window = lambda: icon._systray_manager or dock()

        # Two threads on its one connection can deadlock, so changes are made between its events.
        def events() -> Iterator[Any]:
            while True:
                if not self._words.empty():
                    self._show(icon, self._words.get())
                elif icon._display.pending_events():
                    yield icon._display.next_event()
                else:
                    icon._display.flush()
                    select.select([icon._display], [], [], _POLL_SECONDS)

        icon._events = events
        icon.run(lambda _icon: None)

    def _show(self, icon: Any, word: str) -> None:
        if not word:
            # Windows would keep showing the icon of a process that just ended.
            icon.visible = False
            os._exit(0)
        word, waiting = word.split()
        self._unlocked, self._waiting = word == "unlocked", int(waiting)
        # X11's tray shows transparent corners in black.
        icon.icon = padlock(64, self._unlocked, rounded=not desktop.X11)
        icon.title = f"Compartment is {word}" + (f": {self._waiting:,} to review" if self._waiting else "")
        icon.update_menu()
        if not icon.visible:
            icon.visible = True
            _say("ready")


def _say(word: str) -> None:
    print(word, flush=True)


def _main() -> None:
    words: queue.SimpleQueue[str] = queue.SimpleQueue()
    orphaned = threading.Event()

    def listen() -> None:
        for line in sys.stdin:
            words.put(line.strip())
        words.put("")
        orphaned.set()
        time.sleep(1)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    for _ in range(_WAIT_FOR_TRAY_SECONDS):
        if desktop.has_tray():
            if sys.platform == "darwin":
                accessory = 1  # No icon in the Dock.
                importlib.import_module("AppKit").NSApplication.sharedApplication().setActivationPolicy_(
                    accessory
                )
            _Icon(words)
            break
        if orphaned.wait(1):
            break
    os._exit(0)


if __name__ == "__main__":
    _main()
