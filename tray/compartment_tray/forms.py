"""The pages that ask for a passphrase, and the one for a keeper that does not answer."""

from __future__ import annotations

import tkinter as tk
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tkinter import filedialog, ttk

from compartment_tray.controls import INNER, WIDTH, fitted, flag, prose, reveal
from compartment_tray.model import Model
from compartment_tray.state import Notice, State
from compartment_tray.theme import Theme
from compartment_tray.tray import padlock

_SIDE = 44
_COLUMN = WIDTH - 2 * _SIDE


class Form(ttk.Frame):
    """`submit` gets the text of each field."""

    def __init__(
        self,
        parent: tk.Misc,
        theme: Theme,
        model: Model,
        *,
        heading: str,
        explanation: str,
        fields: Sequence[str],
        action: str,
        submit: Callable[..., None],
        unlocked: bool = False,
    ) -> None:
        super().__init__(parent, padding=(theme.px(_SIDE), theme.px(16)))
        self._theme, self._model, self._action, self._submit = theme, model, action, submit
        self._waiting = False
        self._told: Notice | None = None
        self.columnconfigure(0, weight=1)
        self.grid_anchor("center")
        wrap = theme.px(_COLUMN)
        ttk.Label(self, image=theme.picture(padlock(theme.px(64), unlocked))).grid()
        ttk.Label(self, text=heading, style="Heading.TLabel").grid(pady=theme.pad(18, 6))
        self._explanation = ttk.Label(
            self, text=explanation, style="Muted.TLabel", wraplength=wrap, justify="center"
        )
        self._explanation.grid(pady=theme.pad(0, 12))
        self._entries = [self._field(label) for label in fields]
        for entry, following in zip(self._entries, [*self._entries[1:], None], strict=False):
            for key in ("<Return>", "<KP_Enter>"):
                entry.bind(key, partial(self._advance, following))
        self._notice = ttk.Label(self, style="bad.TLabel", wraplength=wrap)
        row = self.grid_size()[1]
        self._notice.grid(row=row, sticky="nw", pady=theme.pad(6, 10))
        self.rowconfigure(row, minsize=theme.px(34))
        self._button = ttk.Button(self, style="Accent.TButton", command=self._send)
        self._button.grid(sticky="ew")
        self._aside = ttk.Button(self, style="Quiet.TButton")
        self._aside.grid(pady=theme.pad(10, 0))
        path = fitted(prose(model.path), theme.small.measure, theme.px(INNER), 2)
        ttk.Label(self, text=path, style="Small.TLabel", justify="center").place(relx=0.5, rely=1, anchor="s")

    def show(self, state: State) -> None:
        self._button.configure(text=state.busy or self._action)
        for widget in (*self._entries, self._button, self._aside):
            flag(widget, "disabled", bool(state.busy))
        notice = state.notice
        self._notice.configure(
            text=prose(notice.text) if notice else "", style=f"{notice.tone if notice else 'bad'}.TLabel"
        )
        refused = bool(notice and notice.tone == "bad")
        for entry in self._entries:
            flag(entry, "invalid", refused and entry is self._entries[0 if self._waiting else -1])
        if refused and self._waiting and self._entries:
            self._entries[0].selection_range(0, "end")
            self.enter()
        elif refused and self._entries and notice is not self._told:
            # So that typing replaces it: nobody can correct dots.
            self._entries[-1].selection_range(0, "end")
            self._entries[-1].focus_set()
        self._waiting = bool(state.busy) or (self._waiting and refused)
        self._told = notice
        self._show_aside(state)

    def enter(self) -> None:
        (self._entries[0] if self._entries else self._button).focus_set()

    def clear(self) -> None:
        for entry in self._entries:
            self.setvar(str(entry["textvariable"]), "")

    def _show_aside(self, state: State) -> None:
        if state.keyfile:
            name = fitted(Path(state.keyfile).name, self._theme.small.measure, self._theme.px(160), 1)
            self._aside.configure(
                text=f"Keyfile: {name}  ×", command=lambda: self._model.choose_keyfile(None)
            )
        else:
            self._aside.configure(text="Use a keyfile…", command=self._choose_keyfile)

    def _choose_keyfile(self) -> None:
        self._model.choose_keyfile(
            filedialog.askopenfilename(parent=self, title="Keyfile", initialdir=Path.home()) or None
        )

    def _field(self, label: str) -> ttk.Entry:
        ttk.Label(self, text=label, style="Small.TLabel").grid(sticky="w", pady=self._theme.pad(10, 5))
        entry = ttk.Entry(self, show="•", font=self._theme.body, exportselection=False, validate="key")
        entry.configure(textvariable=f"{entry}.text", validatecommand=self._edited)  # type: ignore[call-overload]
        entry.grid(sticky="ew")
        return entry

    def _edited(self) -> bool:
        self._model.dismiss()
        return True

    def _advance(self, following: ttk.Entry | None, _event: object) -> None:
        if following and not following.get():
            following.focus_set()
        else:
            self._button.invoke()

    def _send(self) -> None:
        # A pasted passphrase may bring a line break along, which no terminal could type.
        self._submit(*(entry.get().rstrip("\r\n") for entry in self._entries))


class CreateForm(Form):
    def __init__(self, parent: tk.Misc, theme: Theme, model: Model) -> None:
        super().__init__(
            parent,
            theme,
            model,
            heading="Create your vault",
            explanation="One encrypted file for all that your agents remember. "
            "Only your passphrase opens it, and nobody can reset that.",
            fields=["Passphrase", "Once more"],
            action="Create vault",
            submit=model.create,
            unlocked=True,
        )


class UnlockForm(Form):
    def __init__(self, parent: tk.Misc, theme: Theme, model: Model) -> None:
        super().__init__(
            parent,
            theme,
            model,
            heading="Your vault is locked",
            explanation="Until you unlock it, no agent can\nrecall or store a memory.",
            fields=["Passphrase"],
            action="Unlock",
            submit=model.unlock,
        )


class PassphraseForm(Form):
    def __init__(self, parent: tk.Misc, theme: Theme, model: Model) -> None:
        super().__init__(
            parent,
            theme,
            model,
            heading="Change passphrase",
            explanation="Backups made before now keep the old one.",
            fields=["Current passphrase", "New passphrase", "Once more"],
            action="Change passphrase",
            submit=model.change_passphrase,
            unlocked=True,
        )

    def _show_aside(self, state: State) -> None:
        self._aside.configure(text="Cancel", command=lambda: self._model.offer_passphrase_change(False))


class TroubleForm(Form):
    def __init__(self, parent: tk.Misc, theme: Theme, model: Model) -> None:
        super().__init__(
            parent,
            theme,
            model,
            heading="The vault is out of reach",
            explanation="",
            fields=[],
            action="Lock it and start again",
            submit=model.lock,
        )

    def _show_aside(self, state: State) -> None:
        self._explanation.configure(text=prose(state.trouble or ""))
        reveal(self._aside, False)
