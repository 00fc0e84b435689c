"""The one window, which shows the page that fits the model's state."""

from __future__ import annotations

import sys
import tkinter as tk
from collections.abc import Callable
from functools import partial
from tkinter import ttk

from compartment_tray.controls import INNER, MARGIN, WIDTH, Segments, flag, prose, reveal
from compartment_tray.forms import CreateForm, Form, PassphraseForm, TroubleForm, UnlockForm
from compartment_tray.memories import Editor, MemoriesTab
from compartment_tray.model import Model
from compartment_tray.review import ReviewTab
from compartment_tray.settings import AgentsTab, SettingsTab
from compartment_tray.state import State
from compartment_tray.theme import Theme
from compartment_tray.tray import padlock

_HEIGHT = 630
_COMMAND = "Command" if sys.platform == "darwin" else "Control"
TABS = ("Memories", "Review", "Agents", "Settings")


class Window:
    def __init__(self, root: tk.Tk, theme: Theme, model: Model, close: Callable[[], None]) -> None:
        self._root, self._theme, self._model, self._close = root, theme, model, close
        root.title("Compartment")
        root.resizable(False, False)
        root.columnconfigure(0, minsize=theme.px(WIDTH))
        root.rowconfigure(0, minsize=theme.px(_HEIGHT))
        root.protocol("WM_DELETE_WINDOW", close)
        self._marks = {on: theme.picture(padlock(64, on)) for on in (False, True)}
        self._overview = Overview(root, theme, model, root.quit)
        self._create, self._unlock = CreateForm(root, theme, model), UnlockForm(root, theme, model)
        self._passphrase, self._trouble = PassphraseForm(root, theme, model), TroubleForm(root, theme, model)
        self._editor = Editor(root, theme, model)
        for page in (
            self._overview,
            self._editor,
            self._create,
            self._unlock,
            self._passphrase,
            self._trouble,
        ):
            page.grid(row=0, column=0, sticky="nsew")
            page.grid_remove()
        self._page: Overview | Editor | Form | None = None
        self._progress = ttk.Progressbar(root, mode="indeterminate", maximum=60)
        self._bind_keys()

    def show(self, state: State) -> None:
        if state.phase == "starting":
            return
        page = self._page_for(state)
        # Also while it is out of sight, so that a lock takes the memories out of its labels.
        self._overview.show(state)
        self._editor.show(state)
        if isinstance(page, Form):
            page.show(state)
        if page is not self._page:
            self.clear()
            if self._page:
                reveal(self._page, False)
            self._page = page
            reveal(page, True)
            page.enter()
            self._root.iconphoto(False, str(self._marks[state.phase == "open"]))
        self._progress.stop()
        if state.busy:
            self._progress.place(x=0, y=0, relwidth=1)
            self._progress.start(20)
        else:
            self._progress.place_forget()

    def clear(self) -> None:
        """Drop any passphrase that was typed."""
        if isinstance(self._page, Form):
            self._page.clear()

    def come_forward(self) -> None:
        root = self._root
        if root.state() == "withdrawn" and sys.platform in ("darwin", "win32"):
            # Beside the icon: under the menu bar, or over the notification area.
            gap = self._theme.px(12)
            root.geometry(f"-{gap}+{3 * gap}" if sys.platform == "darwin" else f"-{gap}-{5 * gap}")
        root.deiconify()
        root.lift()
        (root.focus_lastfor() or root).focus_force()

    def show_review(self) -> None:
        self._overview.choose("Review")
        self.come_forward()

    def _page_for(self, state: State) -> Overview | Editor | Form:
        if state.contents and state.editing:
            return self._editor
        if state.contents:
            return self._passphrase if state.changing_passphrase else self._overview
        return {"missing": self._create, "unreachable": self._trouble}.get(state.phase, self._unlock)

    def _bind_keys(self) -> None:
        root, model = self._root, self._model
        keys: dict[str, Callable[[], None]] = {
            "l": partial(self._if_open, model.lock),
            "d": partial(self._if_open, model.open_dashboard),
            "f": partial(self._if_open, self._overview.begin_search),
            "w": self._close,
            "q": root.quit,
        }
        keys |= {str(number): partial(self._overview.choose, tab) for number, tab in enumerate(TABS, 1)}
        for key, action in keys.items():
            root.bind(f"<{_COMMAND}-Key-{key}>", partial(_ignoring_event, action))
        root.bind("<Escape>", partial(_ignoring_event, self._leave_page))
        for key in ("<Return>", "<KP_Enter>"):
            root.bind_class("TButton", key, "%W invoke")

    def _leave_page(self) -> None:
        if not self._model.state.busy:
            self._model.offer_passphrase_change(False)
            self._model.offer_editing(None)

    def _if_open(self, action: Callable[[], None]) -> None:
        if self._model.state.contents:
            action()


def _ignoring_event(action: Callable[[], None], _event: object) -> None:
    action()


class Overview(ttk.Frame):
    def __init__(self, parent: tk.Misc, theme: Theme, model: Model, quit: Callable[[], None]) -> None:
        super().__init__(parent, padding=theme.px(MARGIN))
        self._model = model
        self.columnconfigure(0, weight=1)
        self.rowconfigure(2, weight=1)
        self._header(theme).grid(row=0, sticky="ew", pady=theme.pad(0, 14))
        self._chooser = Segments(self, theme, {name: name for name in TABS}, self.choose)
        self._chooser.grid(row=1, sticky="ew")
        self._memories = MemoriesTab(self, theme, model)
        tabs = (
            self._memories,
            ReviewTab(self, theme, model),
            AgentsTab(self, theme, model),
            SettingsTab(self, theme, model, quit),
        )
        self._tabs: dict[str, MemoriesTab | ReviewTab | AgentsTab | SettingsTab] = dict(
            zip(TABS, tabs, strict=True)
        )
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

    def begin_search(self) -> None:
        self.choose(TABS[0])
        self._memories.begin_search()

    def show(self, state: State) -> None:
        for tab in self._tabs.values():
            tab.show(state)
        waiting, troubled = (state.contents.waiting, state.contents.problems) if state.contents else (0, ())
        self._chooser.rename("Review", f"Review {waiting:,}" if waiting else "Review")
        standing, tone = (
            ("Unlocked · a problem is under Review", "warning") if troubled else ("Unlocked", "good")
        )
        self._standing.configure(text=standing, style=f"{tone}.TLabel")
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
        mark = ttk.Label(header, image=theme.picture(padlock(theme.px(40), unlocked=True)))
        mark.grid(rowspan=2, padx=theme.pad(0, 10))
        ttk.Label(header, text="Compartment", style="Title.TLabel").grid(row=0, column=1, sticky="sw")
        self._standing = ttk.Label(header)
        self._standing.grid(row=1, column=1, sticky="nw")
        ttk.Button(header, text="Lock", command=self._model.lock).grid(row=0, column=2, rowspan=2)
        return header

    def _replace(self) -> None:
        if (notice := self._model.state.notice) and notice.replaceable:
            self._model.connect(notice.replaceable, replacing=True)
