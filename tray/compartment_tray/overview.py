"""The page of an open vault: a header, three tabs and the Dashboard button."""

from __future__ import annotations

import tkinter as tk
from collections.abc import Callable
from tkinter import ttk

from compartment_tray import icons
from compartment_tray.agents import AgentsTab
from compartment_tray.controls import INNER, MARGIN, Segments, flag, reveal
from compartment_tray.memories import MemoriesTab
from compartment_tray.model import Model
from compartment_tray.settings import SettingsTab
from compartment_tray.state import State
from compartment_tray.theme import Theme
from compartment_tray.wording import prose

TABS = ("Memories", "Agents", "Settings")


class Overview(ttk.Frame):
    def __init__(self, parent: tk.Misc, theme: Theme, model: Model, quit: Callable[[], None]) -> None:
        super().__init__(parent, padding=theme.px(MARGIN))
        self._model = model
        self.columnconfigure(0, weight=1)
        self.rowconfigure(2, weight=1)
        self._header(theme).grid(row=0, sticky="ew", pady=theme.pad(0, 14))
        self._chooser = Segments(self, theme, {name: name for name in TABS}, self.choose)
        self._chooser.grid(row=1, sticky="ew")
        tabs = (
            MemoriesTab(self, theme, model),
            AgentsTab(self, theme, model),
            SettingsTab(self, theme, model, quit),
        )
        self._tabs: dict[str, MemoriesTab | AgentsTab | SettingsTab] = dict(zip(TABS, tabs, strict=True))
        for tab in tabs:
            tab.grid(row=2, sticky="nsew")
        self._notice = ttk.Label(self, wraplength=theme.px(INNER))
        self._notice.grid(row=3, sticky="w", pady=theme.pad(8, 4))
        self._answers = ttk.Frame(self)
        self._answers.grid(row=4, sticky="w", pady=theme.pad(4, 6))
        ttk.Button(self._answers, text="Replace it", style="Row.TButton", command=self._replace).pack(
            side="left"
        )
        keep = ttk.Button(self._answers, text="Keep it", style="Quiet.TButton", command=model.dismiss)
        keep.pack(side="left", padx=theme.px(8))
        self._dashboard = ttk.Button(self, style="Accent.TButton", command=model.open_dashboard)
        self._dashboard.grid(row=5, sticky="ew", pady=theme.pad(6, 0))
        self.choose(TABS[0])

    def choose(self, chosen: str) -> None:
        self._model.dismiss()
        self._chooser.show(chosen)
        for name, tab in self._tabs.items():
            reveal(tab, name == chosen)
            # Or the space bar would press a button that is out of sight.
            if name != chosen and str(self.focus_lastfor()).startswith(f"{tab}."):
                self.enter()

    def show(self, state: State) -> None:
        for tab in self._tabs.values():
            tab.show(state)
        if notice := state.notice:
            self._notice.configure(text=prose(notice.text), style=f"{notice.tone}.TLabel")
        else:
            self._notice.configure(text="")
        reveal(self._notice, bool(notice))
        reveal(self._answers, bool(notice and notice.replaceable))
        self._dashboard.configure(text=state.busy or "Open dashboard")
        flag(self._dashboard, "disabled", bool(state.busy))

    def enter(self) -> None:
        # Not a button: a second Return after the passphrase must not lock the vault again.
        self.focus_set()

    def _header(self, theme: Theme) -> ttk.Frame:
        header = ttk.Frame(self)
        header.columnconfigure(1, weight=1)
        mark = ttk.Label(header, image=theme.picture(icons.mark(theme.px(40), unlocked=True)))
        mark.grid(rowspan=2, padx=theme.pad(0, 10))
        ttk.Label(header, text="Compartment", style="Title.TLabel").grid(row=0, column=1, sticky="sw")
        ttk.Label(header, text="Unlocked", style="good.TLabel").grid(row=1, column=1, sticky="nw")
        ttk.Button(header, text="Lock", command=self._model.lock).grid(row=0, column=2, rowspan=2)
        return header

    def _replace(self) -> None:
        if (notice := self._model.state.notice) and notice.replaceable:
            self._model.connect(notice.replaceable, replacing=True)
