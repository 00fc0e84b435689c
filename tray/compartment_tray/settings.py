"""The tab of settings."""

from __future__ import annotations

import tkinter as tk
from collections.abc import Callable
from tkinter import ttk

from compartment_tray.controls import INNER, Segments, Switch, flag, line
from compartment_tray.model import Model
from compartment_tray.state import State
from compartment_tray.theme import Theme
from compartment_tray.wording import duration

_AUTO_LOCK = {0.0: "Never", 15.0: "15 min", 60.0: "1 hour", 480.0: "8 hours"}


class SettingsTab(ttk.Frame):
    def __init__(self, parent: tk.Misc, theme: Theme, model: Model, quit: Callable[[], None]) -> None:
        super().__init__(parent, padding=(0, theme.px(6), 0, 0))
        self._theme = theme
        self.columnconfigure(0, weight=1)
        self._capture, self._capture_note = self._switch("Capture hook", "", model.capture)
        self._reference, self._reference_note = self._switch(
            "Reference facts in search", "", model.search_reference
        )
        self._auto_lock_note = self._describe("Auto-lock", "")
        self._auto_lock = Segments(self, theme, _AUTO_LOCK, model.auto_lock)
        self._auto_lock.grid(columnspan=2, sticky="ew", pady=theme.pad(0, 14))
        line(self, theme).grid(columnspan=2, sticky="ew")
        self._login, _ = self._switch("Start at login", "Keep this panel at hand.", model.start_at_login)
        last = ttk.Frame(self)
        last.grid(columnspan=2, sticky="ew", pady=theme.pad(14, 0))
        change = ttk.Button(last, text="Change passphrase…", style="Row.TButton")
        change.configure(command=lambda: model.offer_passphrase_change(True))
        change.pack(side="left")
        ttk.Button(last, text="Quit panel", style="Quiet.TButton", command=quit).pack(side="right")

    def show(self, state: State) -> None:
        if not (contents := state.contents):
            return
        has_claude = any(agent.name == "claude" and agent.link != "absent" for agent in state.agents)
        self._capture.show(contents.captures and state.hooks_installed)
        flag(self._capture, "disabled", not has_claude)
        self._capture_note.configure(
            text="Keep what Claude Code saves as memory." if has_claude else "Needs Claude Code."
        )
        self._reference.show(contents.searches_reference)
        self._reference_note.configure(
            text="Search packs too, after your own memories."
            if contents.reference
            else "Needs a pack: see “compartment pack list”."
        )
        minutes = contents.auto_lock_minutes
        self._auto_lock.show(minutes)
        self._auto_lock_note.configure(
            text=f"Locks after {duration(minutes)} without use."
            if minutes
            else "Stays open until you lock it."
        )
        self._login.show(state.starts_at_login)

    def _describe(self, title: str, note: str) -> ttk.Label:
        theme = self._theme
        ttk.Label(self, text=title, style="Strong.TLabel").grid(sticky="w", pady=theme.pad(13, 2))
        label = ttk.Label(self, text=note, style="Small.TLabel", wraplength=theme.px(INNER - 56))
        label.grid(sticky="w", pady=theme.pad(0, 13))
        return label

    def _switch(self, title: str, note: str, turn: Callable[[bool], None]) -> tuple[Switch, ttk.Label]:
        row = self.grid_size()[1]
        label, switch = self._describe(title, note), Switch(self, title, turn)
        switch.grid(row=row, column=1, rowspan=2)
        line(self, self._theme).grid(columnspan=2, sticky="ew")
        return switch, label
