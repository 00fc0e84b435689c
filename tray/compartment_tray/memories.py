"""The tab with the counts, the search and the newest memories, and the page that edits one."""

from __future__ import annotations

import tkinter as tk
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from tkinter import ttk

from compartment_tray.controls import INNER, MARGIN, Switch, age, counted, fitted, line, prose, reveal
from compartment_tray.model import Model
from compartment_tray.state import NEWEST, Row, State
from compartment_tray.theme import Theme

_TEXT_WIDTH = INNER - 112
_PAUSE_MS = 150


class MemoriesTab(ttk.Frame):
    def __init__(self, parent: tk.Misc, theme: Theme, model: Model) -> None:
        super().__init__(parent)
        self.columnconfigure(1, weight=1)
        self._model, self._pause = model, ""
        self._total = ttk.Label(self, style="Figure.TLabel")
        self._total.grid(row=0, column=0, pady=theme.pad(8, 4))
        words = ttk.Frame(self)
        words.grid(row=0, column=1, sticky="w", padx=theme.pad(10, 0))
        self._noun, self._shares = (
            ttk.Label(words, style="Strong.TLabel"),
            ttk.Label(words, style="Small.TLabel"),
        )
        self._noun.grid(sticky="w")
        self._shares.grid(sticky="w")
        self._query = ttk.Entry(self, font=theme.body, exportselection=False, style="Search.TEntry")
        self._query.grid(row=1, columnspan=2, sticky="ew", pady=theme.pad(0, 8))
        self._query.bind("<KeyRelease>", self._typed)
        self._hint = ttk.Label(self._query, text="Search", style="Hint.TLabel", cursor="xterm")
        self._hint.bind("<Button-1>", lambda _: self.begin_search())
        self._query.bind("<FocusIn>", lambda _: self._hint.place_forget())
        self._query.bind("<FocusOut>", lambda _: self._offer_search())
        self._indent = theme.px(12)
        self._offer_search()
        self._rows = [_MemoryRow(self, theme, model) for _ in range(NEWEST)]
        for number, row in enumerate(self._rows, 2):
            row.grid(row=number, columnspan=2, sticky="ew")
        self._empty = ttk.Frame(self)
        self._empty.grid(row=NEWEST + 2, columnspan=2, sticky="ew")
        line(self._empty, theme).pack(fill="x")
        self._nothing = ttk.Label(self._empty, style="Title.TLabel")
        self._nothing.pack(pady=theme.pad(90, 6))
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
        sought = bool(contents and contents.query)
        self._nothing.configure(text="Nothing found" if sought else "Nothing remembered yet")
        self._advice.configure(text="Try other words." if sought else f"{advice} to remember something.")
        reveal(self._empty, not rows)
        if not contents and self._query.get():
            self._query.delete(0, "end")
            self._offer_search()

    def begin_search(self) -> None:
        self._query.focus_set()
        self._query.select_range(0, "end")

    def _offer_search(self) -> None:
        if not self._query.get():
            self._hint.place(x=self._indent, rely=0.5, anchor="w")

    def _typed(self, _event: object) -> None:
        if self._pause:
            self.after_cancel(self._pause)
        self._pause = self.after(_PAUSE_MS, lambda: self._model.search(self._query.get()))


class _MemoryRow(ttk.Frame):
    def __init__(self, parent: tk.Misc, theme: Theme, model: Model) -> None:
        super().__init__(parent)
        self._theme, self._model = theme, model
        self.columnconfigure(0, weight=1)
        line(self, theme).grid(columnspan=3, sticky="ew")
        self._text, self._detail = ttk.Label(self), ttk.Label(self, style="Small.TLabel")
        self._text.grid(row=1, sticky="w", pady=theme.pad(7, 1))
        self._detail.grid(row=2, sticky="w", pady=theme.pad(0, 6))
        self._button = ttk.Button(self, command=lambda: self._act())
        self._button.grid(row=1, column=2, rowspan=2)
        self._edit = ttk.Button(
            self, text="Edit", style="Quiet.TButton", command=lambda: model.offer_editing(self._row)
        )
        self._edit.grid(row=1, column=1, rowspan=2)

    def show(self, row: Row | None) -> None:
        self._row = row
        reveal(self, row is not None)
        reveal(self._edit, bool(row and not row.forgotten))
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
                text=" · ".join(
                    filter(None, [flagged, "Pinned" * row.pinned, agent, age(row.created, datetime.now(UTC))])
                ),
                style="warning.TLabel" if flagged else "Small.TLabel",
            )
            self._button.configure(text="Forget", style="Quiet.TButton")
        self._act = partial(self._model.undo if row.forgotten else self._model.forget, row.id)


class Editor(ttk.Frame):
    def __init__(self, parent: tk.Misc, theme: Theme, model: Model) -> None:
        super().__init__(parent, padding=theme.px(MARGIN))
        self._model, self._row = model, model.state.editing
        self.columnconfigure(0, weight=1)
        ttk.Label(self, text="Edit a memory", style="Heading.TLabel").grid(sticky="w")
        ttk.Label(self, text="The earlier wording stays in its history.", style="Muted.TLabel").grid(
            sticky="w", pady=theme.pad(4, 12)
        )
        self._text = theme.text_area(self, lines=10)
        self._text.grid(sticky="ew")
        pinning = ttk.Frame(self)
        pinning.grid(sticky="ew", pady=theme.pad(12, 12))
        ttk.Label(pinning, text="Pin it, so that it opens every brief").pack(side="left")
        self._pin = Switch(pinning, "Pin it", lambda on: self._pin.show(on))
        self._pin.pack(side="right")
        ttk.Button(self, text="Save", style="Accent.TButton", command=self._save).grid(sticky="ew")
        cancel = ttk.Button(
            self, text="Cancel", style="Quiet.TButton", command=partial(model.offer_editing, None)
        )
        cancel.grid(pady=theme.px(8))
        self._notice = ttk.Label(self, wraplength=theme.px(INNER), style="bad.TLabel")
        self._notice.grid(sticky="w")

    def show(self, state: State) -> None:
        self._notice.configure(text=prose(state.notice.text) if state.notice else "")
        if state.editing != self._row:
            self._row = row = state.editing
            self._text.replace("1.0", "end", row.text if row else "")
            self._text.edit_reset()
            self._pin.show(bool(row and row.pinned))

    def enter(self) -> None:
        self._text.focus_set()

    def _save(self) -> None:
        if self._row:
            self._model.save(self._row, self._text.get("1.0", "end"), self._pin.instate(["selected"]))
