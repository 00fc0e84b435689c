"""The tab with the counts and the newest memories."""

from __future__ import annotations

import tkinter as tk
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from tkinter import ttk

from compartment_tray.controls import INNER, age, counted, fitted, line, reveal
from compartment_tray.model import Model
from compartment_tray.state import NEWEST, Row, State
from compartment_tray.theme import Theme

_TEXT_WIDTH = INNER - 66


class MemoriesTab(ttk.Frame):
    def __init__(self, parent: tk.Misc, theme: Theme, model: Model) -> None:
        super().__init__(parent)
        self.columnconfigure(1, weight=1)
        self._total = ttk.Label(self, style="Figure.TLabel")
        self._total.grid(row=0, column=0, pady=theme.pad(12, 10))
        words = ttk.Frame(self)
        words.grid(row=0, column=1, sticky="w", padx=theme.pad(10, 0))
        self._noun, self._shares = (
            ttk.Label(words, style="Strong.TLabel"),
            ttk.Label(words, style="Small.TLabel"),
        )
        self._noun.grid(sticky="w")
        self._shares.grid(sticky="w")
        self._rows = [_MemoryRow(self, theme, model) for _ in range(NEWEST)]
        for number, row in enumerate(self._rows, 1):
            row.grid(row=number, columnspan=2, sticky="ew")
        self._empty = ttk.Frame(self)
        self._empty.grid(row=NEWEST + 1, columnspan=2, sticky="ew")
        line(self._empty, theme).pack(fill="x")
        ttk.Label(self._empty, text="Nothing remembered yet", style="Title.TLabel").pack(
            pady=theme.pad(104, 6)
        )
        self._advice = ttk.Label(
            self._empty, style="Muted.TLabel", wraplength=theme.px(270), justify="center"
        )
        self._advice.pack()

    def show(self, state: State) -> None:
        contents = state.contents
        own, reference, rows = (contents.own, contents.reference, contents.rows) if contents else (0, 0, ())
        self._total.configure(text=f"{own + reference:,}")
        self._noun.configure(text="memory" if own + reference == 1 else "memories")
        shares = f"{own:,} your own · {counted(reference, 'reference fact')}"
        self._shares.configure(text=shares if reference else "all your own" if own else "so far")
        for number, row in enumerate(self._rows):
            row.show(rows[number] if number < len(rows) else None)
        connected = any(agent.link == "connected" for agent in state.agents)
        advice = "Ask your agent" if connected else "Connect an agent under Agents, then ask it"
        self._advice.configure(text=f"{advice} to remember something.")
        reveal(self._empty, not rows)


class _MemoryRow(ttk.Frame):
    def __init__(self, parent: tk.Misc, theme: Theme, model: Model) -> None:
        super().__init__(parent)
        self._theme, self._model = theme, model
        self.columnconfigure(0, weight=1)
        line(self, theme).grid(columnspan=2, sticky="ew")
        self._text, self._detail = ttk.Label(self), ttk.Label(self, style="Small.TLabel")
        self._text.grid(row=1, sticky="w", pady=theme.pad(10, 2))
        self._detail.grid(row=2, sticky="w", pady=theme.pad(0, 10))
        self._button = ttk.Button(self, command=lambda: self._act())
        self._button.grid(row=1, column=1, rowspan=2)

    def show(self, row: Row | None) -> None:
        reveal(self, row is not None)
        if row is None:
            self._text.configure(text="")
            self._detail.configure(text="")
            self._act: Callable[[], None] = lambda: None
            return
        theme, width = self._theme, self._theme.px(_TEXT_WIDTH)
        self._text.configure(text=fitted(row.text, theme.body.measure, width, 2))
        if row.forgotten:
            self._text.configure(style="Struck.TLabel")
            self._detail.configure(text="Forgotten · in the bin for 30 days", style="Small.TLabel")
            self._button.configure(text="Undo", style="Link.Quiet.TButton")
        else:
            flagged = "Quarantined" if row.quarantined else ""
            agent = fitted(row.agent or "", theme.small.measure, width // (3 if flagged else 2), 1)
            self._text.configure(style="TLabel")
            self._detail.configure(
                text=" · ".join(filter(None, [flagged, agent, age(row.created, datetime.now(UTC))])),
                style="warning.TLabel" if flagged else "Small.TLabel",
            )
            self._button.configure(text="Forget", style="Quiet.TButton")
        self._act = partial(self._model.undo if row.forgotten else self._model.forget, row.id)
