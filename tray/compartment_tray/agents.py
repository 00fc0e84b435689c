"""The tab that connects agents."""

from __future__ import annotations

import tkinter as tk
from functools import partial
from tkinter import ttk

from compartment_tray.controls import INNER, line, reveal
from compartment_tray.model import Model
from compartment_tray.state import Agent, State
from compartment_tray.theme import Theme

_LINKS = {
    "connected": ("● Connected", "good.TLabel"),
    "elsewhere": ("Uses another vault", "warning.TLabel"),
    "unreadable": ("Unreadable settings", "bad.TLabel"),
}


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
