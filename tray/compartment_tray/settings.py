"""The tabs that set things up: Agents and Settings."""

from __future__ import annotations

import tkinter as tk
from collections.abc import Callable
from functools import partial
from tkinter import ttk

from compartment_tray.controls import INNER, Segments, Switch, duration, flag, line, reveal
from compartment_tray.model import Model
from compartment_tray.state import Agent, State
from compartment_tray.theme import Theme

_LINKS = {
    "connected": ("● Connected", "good.TLabel"),
    "elsewhere": ("Uses another vault", "warning.TLabel"),
    "unreadable": ("Unreadable settings", "bad.TLabel"),
}
_AUTO_LOCK = {0.0: "Never", 15.0: "15 min", 60.0: "1 hour", 480.0: "8 hours"}


class AgentsTab(ttk.Frame):
    def __init__(self, parent: tk.Misc, theme: Theme, model: Model) -> None:
        super().__init__(parent)
        self._theme, self._model = theme, model
        self._rows: dict[str, _AgentRow] = {}
        self.columnconfigure(0, weight=1)
        self._summary = ttk.Label(self, style="Muted.TLabel", wraplength=theme.px(INNER))
        self._summary.grid(sticky="w", pady=theme.pad(16, 14))
        self._list = ttk.Frame(self)
        self._list.grid(sticky="ew")
        self._list.columnconfigure(0, weight=1)
        line(self, theme).grid(sticky="ew")
        self._absent = ttk.Label(self, style="Small.TLabel", wraplength=theme.px(INNER))
        self._absent.grid(sticky="w", pady=theme.pad(12, 0))

    def show(self, state: State) -> None:
        for number, agent in enumerate(state.agents):
            if agent.name not in self._rows:
                self._rows[agent.name] = _AgentRow(self._list, self._theme, self._model)
                self._rows[agent.name].grid(row=number, sticky="ew")
            self._rows[agent.name].show(agent)
        absent = [agent.title for agent in state.agents if agent.link == "absent"]
        if len(absent) == len(state.agents):
            self._summary.configure(text="No agent was found. Install one, and it will appear here.")
        else:
            self._summary.configure(
                text="Connected agents share this memory. What they recall goes to their model provider."
            )
        self._absent.configure(text=f"Not found on this computer: {', '.join(absent)}.")
        reveal(self._absent, bool(absent))


class _AgentRow(ttk.Frame):
    def __init__(self, parent: tk.Misc, theme: Theme, model: Model) -> None:
        super().__init__(parent)
        self._model = model
        self.columnconfigure(1, weight=1)
        self.rowconfigure(1, minsize=theme.px(42))
        line(self, theme).grid(columnspan=3, sticky="ew")
        self._title, self._link = ttk.Label(self, style="Strong.TLabel"), ttk.Label(self)
        self._button = ttk.Button(self, command=lambda: self._act())
        self._title.grid(row=1, column=0)
        self._link.grid(row=1, column=1, sticky="w", padx=theme.pad(10, 0))
        self._button.grid(row=1, column=2)

    def show(self, agent: Agent) -> None:
        reveal(self, agent.link != "absent")
        text, style = _LINKS.get(agent.link, ("", "TLabel"))
        self._title.configure(text=agent.title)
        self._link.configure(text=text, style=style)
        if agent.link == "connected":
            self._button.configure(text="Disconnect", style="Quiet.TButton")
            self._act = partial(self._model.disconnect, agent.name)
        else:
            self._button.configure(text="Connect", style="Row.TButton")
            self._act = partial(self._model.connect, agent.name)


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
