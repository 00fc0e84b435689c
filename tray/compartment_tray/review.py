"""The tab with what waits for the user: questions, problems, and how the sync stands."""

from __future__ import annotations

import tkinter as tk
from datetime import UTC, datetime
from functools import partial
from tkinter import ttk

from compartment import Machine, Question
from compartment_tray.controls import INNER, age, fitted, line, prose, reveal
from compartment_tray.model import Model
from compartment_tray.state import State
from compartment_tray.theme import Theme

_MACHINES = 4
# In lines. Two claims may differ only in their last words.
_WHOLE_CLAIM = 6


class ReviewTab(ttk.Frame):
    def __init__(self, parent: tk.Misc, theme: Theme, model: Model) -> None:
        super().__init__(parent)
        self._theme, self._model = theme, model
        self._question: Question | None = None
        self._skipped = 0
        self.columnconfigure(0, weight=1)
        self._place = self._label("Small", 14)
        self._asked = self._label("Strong", 2)
        self._sides = [(self._label("Small", 10), self._label("", 1)) for _ in range(2)]
        self._answers = ttk.Frame(self)
        self._answers.grid(sticky="w", pady=theme.pad(12, 0))
        for text, action in (
            ("Yes", partial(self._answer, True)),
            ("No", partial(self._answer, False)),
            ("Skip", self._skip),
        ):
            style = "Quiet.TButton" if text == "Skip" else "Row.TButton"
            ttk.Button(self._answers, text=text, style=style, command=action).pack(
                side="left", padx=theme.pad(0, 8)
            )
        self._rule = line(self, theme)
        self._rule.grid(sticky="ew", pady=theme.pad(14, 0))
        self._problem = self._label("warning", 10)
        self._machines = self._label("Small", 10)

    def show(self, state: State) -> None:
        contents = state.contents
        questions = contents.questions if contents else ()
        number = self._skipped % len(questions) if questions else 0
        question = self._question = questions[number] if questions else None
        self._put(self._place, f"{number + 1} of {len(questions)}" if question else "")
        self._put(self._asked, question.wording if question else "Nothing to review")
        reveal(self._answers, bool(question))
        problems, sync = (contents.problems, contents.sync) if contents else ((), None)
        sides = (
            ("Older", question.older if question else None),
            ("Newer", question.newer if question else None),
        )
        for (caption, text), (name, memory) in zip(self._sides, sides, strict=True):
            self._put(caption, name if question and question.older else "")
            self._put(text, self._fitted(memory.text, 3 if problems else _WHOLE_CLAIM) if memory else "")
        self._put(self._problem, self._fitted(prose(problems[0]), 5) if problems else "")
        machines = sync.machines[:_MACHINES] if sync else ()
        self._put(self._machines, "\n".join(self._fitted(_standing(it), 1) for it in machines))
        reveal(self._rule, bool(problems or machines))

    def _label(self, style: str, above: int) -> ttk.Label:
        label = ttk.Label(self, style=f"{style}.TLabel".lstrip("."), wraplength=self._theme.px(INNER))
        label.grid(sticky="w", pady=self._theme.pad(above, 0))
        return label

    def _put(self, label: ttk.Label, text: str) -> None:
        label.configure(text=text)
        reveal(label, bool(text))

    def _fitted(self, text: str, lines: int) -> str:
        return fitted(text, self._theme.body.measure, self._theme.px(INNER), lines)

    def _answer(self, yes: bool) -> None:
        if self._question:
            self._model.answer(self._question.id, yes)

    def _skip(self) -> None:
        self._skipped += 1
        self.show(self._model.state)


def _standing(machine: Machine) -> str:
    synced = f"synced {age(machine.last_sync, datetime.now(UTC))}" if machine.last_sync else "not yet synced"
    return f"{machine.name}: {machine.problem or synced}"
