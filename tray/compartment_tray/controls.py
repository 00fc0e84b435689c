"""Controls, and text that fits them.

A control shows the model's state and never its own, so a change that fails is never shown as made.
"""

from __future__ import annotations

import os
import re
import tkinter as tk
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial
from tkinter import ttk
from typing import Generic, TypeVar

from compartment_tray.theme import Theme

WIDTH, MARGIN = 400, 20
INNER = WIDTH - 2 * MARGIN

T = TypeVar("T")
# More than fits on any line of the panel.
_LINE_CHARS = 200


def flag(widget: ttk.Widget, state: str, on: bool) -> None:
    widget.state([state if on else f"!{state}"])


def reveal(widget: tk.Widget, shown: bool) -> None:
    """Show or hide a widget that has its place in a grid."""
    if shown:
        widget.grid()
    else:
        widget.grid_remove()


def line(parent: tk.Misc, theme: Theme) -> ttk.Frame:
    return ttk.Frame(parent, style="Line.TFrame", height=theme.px(1))


class Switch(ttk.Button):
    def __init__(self, parent: tk.Misc, label: str, turn: Callable[[bool], None]) -> None:
        super().__init__(parent, style="Switch.TButton", text=label)
        self.configure(command=lambda: turn(not self.instate(["selected"])))

    def show(self, on: bool) -> None:
        flag(self, "selected", on)


class Segments(ttk.Frame, Generic[T]):
    """One of a few choices, side by side. The arrow keys move between them."""

    def __init__(
        self, parent: tk.Misc, theme: Theme, labels: Mapping[T, str], choose: Callable[[T], None]
    ) -> None:
        super().__init__(parent, style="Track.TFrame", padding=theme.px(3))
        self._buttons = {
            value: ttk.Button(self, text=label, style="Segment.TButton", command=partial(choose, value))
            for value, label in labels.items()
        }
        buttons = list(self._buttons.values())
        for column, button in enumerate(buttons):
            button.grid(row=0, column=column, sticky="ew")
            self.columnconfigure(column, weight=1, uniform="segment")
            button.bind("<Left>", partial(_press, buttons[column - 1]))
            button.bind("<Right>", partial(_press, buttons[(column + 1) % len(buttons)]))

    def rename(self, value: T, label: str) -> None:
        self._buttons[value].configure(text=label)

    def show(self, chosen: T) -> None:
        for value, button in self._buttons.items():
            flag(button, "selected", value == chosen)


def _press(button: ttk.Button, _event: object) -> None:
    button.focus_set()
    button.invoke()


def counted(number: float, noun: str) -> str:
    return f"{number:,.10g} {noun}{'' if number == 1 else 's'}"


def duration(minutes: float) -> str:
    for unit, length in (("day", 1440), ("hour", 60)):
        if minutes % length == 0:
            return counted(minutes / length, unit)
    return counted(minutes, "minute")


def age(then: datetime, now: datetime) -> str:
    minutes = int((now - then).total_seconds() // 60)
    if minutes >= 7 * 1440:
        local = then.astimezone()
        return f"{local.day} {local:%b %Y}"
    for unit, length in (("day", 1440), ("hour", 60), ("minute", 1)):
        if minutes >= length:
            return f"{counted(minutes // length, unit)} ago"
    return "just now"


def prose(message: str) -> str:
    """Return a message that was written for a terminal with quotes for its backticks, and ~ for home."""
    home = re.escape(os.path.join(os.path.expanduser("~"), ""))
    return re.sub("`(.*?)`", r"“\1”", re.sub(rf"(?<![^\s'`]){home}", lambda _: f"~{os.sep}", message))


def fitted(text: str, measure: Callable[[str], int], width: int, lines: int) -> str:
    """Break text into at most `lines` lines of `width` pixels, ending in an ellipsis if there is more."""
    start = " ".join(text.split())[: _LINE_CHARS * (lines + 1)]
    rest = "".join("\ufffd" if unicodedata.category(c) in ("Cc", "Cs") else c for c in start)

    def room(text: str, suffix: str = "") -> int:
        lengths = range(1, min(len(text), _LINE_CHARS) + 1)
        return max(1, bisect_left(lengths, True, key=lambda length: measure(text[:length] + suffix) > width))

    done: list[str] = []
    while (fits := room(rest)) < len(rest):
        if len(done) == lines - 1:
            rest = rest[: room(rest, "…")]
            space = rest.rfind(" ", len(rest) * 3 // 4)
            rest = (rest[:space] if space > 0 else rest) + "…"
            break
        space = rest.rfind(" ", fits // 2, fits + 1)
        cut = space if space > 0 else fits
        done.append(rest[:cut])
        rest = rest[cut:].lstrip()
    return "\n".join([*done, rest])
