"""Controls that show the model's state and never their own, so a change that fails is never shown as made."""

from __future__ import annotations

import tkinter as tk
from collections.abc import Callable, Mapping
from functools import partial
from tkinter import ttk
from typing import Generic, TypeVar

from compartment_tray.theme import Theme

WIDTH, MARGIN = 400, 20
INNER = WIDTH - 2 * MARGIN

T = TypeVar("T")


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

    def show(self, chosen: T) -> None:
        for value, button in self._buttons.items():
            flag(button, "selected", value == chosen)


def _press(button: ttk.Button, _event: object) -> None:
    button.focus_set()
    button.invoke()
