"""The view model: the panel's state, and all that a user can do to it. It knows nothing of Tk.

Every method returns at once. One thread does the work in order, and looks for changes in between.
"""

from __future__ import annotations

import os
import queue
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import compartment
from compartment import Locked, Vault, VaultError, WrongPassphrase
from compartment_integrations import hosts
from compartment_tray import processes
from compartment_tray.desktop import Launchers
from compartment_tray.processes import Dashboard
from compartment_tray.state import AgentReader, Notice, Row, State, VaultReader

POLL_SECONDS = 1.0
_SHORT = 10
_LOCKING = "Locking…"
_TOO_SHORT = Notice("Short enough to guess. Press again to use it.", "warning")
_KEEP_KEYFILE = Notice(
    "Keep a copy of the keyfile: without it, unchanged, the vault does not open.", "warning"
)

Action = Callable[[], Notice | None]


class Model:
    """`changed` is called, from any thread, whenever `state` has been replaced."""

    def __init__(
        self, path: str, keyfile: str | None, launchers: Launchers, changed: Callable[[], None]
    ) -> None:
        self.path = path
        self.state = State(keyfile=keyfile)
        self._launchers = launchers
        self._changed = changed
        self._vault_reader = VaultReader(path)
        self._agent_reader = AgentReader(path)
        self._dashboard = Dashboard(path)
        self._watched = False
        self._guard = threading.Lock()
        self._actions: queue.SimpleQueue[tuple[Action, str | None] | None] = queue.SimpleQueue()
        self._worker = threading.Thread(target=self._work, name="panel", daemon=True)

    def start(self) -> None:
        self._worker.start()
        self._do(lambda: None)

    def close(self) -> None:
        """Finish what was asked for. The vault stays as it is."""
        self._actions.put(None)
        self._worker.join()
        self._dashboard.close()

    def watch(self, watched: bool) -> None:
        """Say whether the window is on the screen. While it is not, only the vault is followed."""
        self._watched = watched
        self._do(lambda: None)

    def dismiss(self) -> None:
        self._set(notice=None)

    def choose_keyfile(self, keyfile: str | None) -> None:
        self._set(keyfile=keyfile, notice=None)

    def create(self, passphrase: str, again: str) -> None:
        def create() -> Notice | None:
            processes.create(self.path, passphrase, self.state.keyfile)
            return _KEEP_KEYFILE if self.state.keyfile else None

        if self._accepts(passphrase, again):
            self._do(create, "Creating…")

    def unlock(self, passphrase: str) -> None:
        if not passphrase:
            self._set(notice=Notice("Type the vault's passphrase.", "warning"))
            return
        self._do(lambda: compartment.unlock(passphrase, self.path, keyfile=self.state.keyfile), "Unlocking…")

    def lock(self) -> None:
        def lock() -> None:
            self._vault_reader.drop()
            compartment.lock(self.path)

        self._do(lock, _LOCKING)

    def offer_passphrase_change(self, offered: bool) -> None:
        self._set(changing_passphrase=offered, notice=None)

    def change_passphrase(self, old: str, new: str, again: str) -> None:
        def change() -> Notice:
            outdated = processes.change_passphrase(self.path, old, new, self.state.keyfile)
            self._set(changing_passphrase=False)
            if outdated:
                return Notice("Passphrase changed. The system keyring no longer remembers it.", "warning")
            return Notice("Passphrase changed.", "good")

        if not old:
            self._set(notice=Notice("Type the current passphrase.", "warning"))
        elif self._accepts(new, again):
            self._do(change, "Encrypting…")

    def forget(self, id: str) -> None:
        self._change(lambda vault: self._vault_reader.keep_in_view(vault.forget(id)))

    def undo(self, id: str) -> None:
        self._change(lambda vault: vault.restore(id))

    def search(self, query: str) -> None:
        self._change(lambda _vault: self._vault_reader.look_for(query.strip()))

    def offer_editing(self, row: Row | None) -> None:
        self._set(editing=row, notice=None)

    def save(self, row: Row, text: str, pinned: bool) -> None:
        """If it is refused, the form stays, with what was typed."""

        def save(vault: Vault) -> None:
            # Only what was changed in the form, which may have been open for long.
            wording, pin = (
                None if text.strip() == row.text else text,
                None if pinned == row.pinned else pinned,
            )
            if (wording, pin) != (None, None):
                vault.edit(row.id, wording, pinned=pin)
            self._set(editing=None)

        self._change(save)

    def answer(self, id: str, yes: bool) -> None:
        self._change(lambda vault: vault.review.answer(id, yes))

    def search_reference(self, on: bool) -> None:
        self._change(lambda vault: vault.settings.update(reference_facts=on))

    def auto_lock(self, minutes: float) -> None:
        self._change(lambda vault: vault.settings.update(auto_lock_minutes=minutes))

    def capture(self, on: bool) -> None:
        """Turning it off leaves the hooks in place, since they also recall."""
        self._change(lambda vault: vault.settings.update(capture_memory_files=on))
        if on and not self.state.hooks_installed:
            self._do(lambda: _failure(hosts.install_hooks(self.path)))

    def start_at_login(self, on: bool) -> None:
        self._do(lambda: self._launchers.start_at_login(on))

    def connect(self, name: str, *, replacing: bool = False) -> None:
        def connect() -> Notice:
            questions = []

            def ask(question: str) -> bool:
                questions.append(question)
                return replacing

            outcome = hosts.connect(name, self.path, ask=ask)
            if questions and not replacing:
                return Notice(questions[0], "warning", replaceable=name)
            return _failure(outcome) or Notice(f"Connected. Restart {outcome.title} to use it.", "good")

        self._do(connect)

    def disconnect(self, name: str) -> None:
        def disconnect() -> Notice:
            outcome = hosts.disconnect(name)
            return _failure(outcome) or Notice(
                f"Disconnected. Restart {outcome.title} to end its access.", "good"
            )

        self._do(disconnect)

    def open_dashboard(self) -> None:
        self._do(self._dashboard.open, "Opening…")

    def _accepts(self, passphrase: str, again: str) -> bool:
        if not passphrase:
            self._set(notice=Notice("Choose a passphrase. A few words make a good one.", "warning"))
        elif passphrase != again:
            self._set(notice=Notice("The two passphrases differ.", "bad"))
        elif len(passphrase) < _SHORT and self.state.notice != _TOO_SHORT:
            self._set(notice=_TOO_SHORT)
        else:
            return True
        return False

    def _change(self, change: Callable[[Vault], object]) -> None:
        def act() -> None:
            # Not a background client: a click is use, and puts off the automatic lock.
            with compartment.connect(self.path, agent="panel") as vault:
                change(vault)

        self.dismiss()
        self._do(act)

    def _do(self, action: Action, busy: str | None = None) -> None:
        if busy:
            if busy == self.state.busy:
                return
            self._set(busy=busy, notice=None)
        self._actions.put((action, busy))

    def _work(self) -> None:
        while self._step():
            pass

    def _step(self) -> bool:
        """A function of its own, so that no passphrase stays in a variable while the thread waits."""
        try:
            asked = self._actions.get(timeout=POLL_SECONDS)
        except queue.Empty:
            asked = (lambda: None, None)
        if asked is None:
            return False
        action, busy = asked
        notice = self._attempt(action)
        try:
            changes = self._look()
        except Exception as error:  # noqa: BLE001 - without this thread, the panel would show stale memories
            notice = _unexpected(error)
            changes = {"phase": "unreachable", "contents": None, "trouble": VaultError.remedy}
        if changes["phase"] != self.state.phase:
            changes |= {"changing_passphrase": False, "editing": None, "notice": None}
        if notice:
            changes["notice"] = notice
        if busy and busy == self.state.busy:
            changes["busy"] = None
        self._set(**changes)
        return True

    def _attempt(self, action: Action) -> Notice | None:
        try:
            return action()
        except WrongPassphrase:
            what = "passphrase or keyfile" if self.state.keyfile else "passphrase"
            return Notice(f"Wrong {what}. Try again.", "bad")
        except Locked:
            return Notice("The vault was locked before that could be done.", "warning")
        except VaultError as error:
            return Notice(str(error), "bad")
        except Exception as error:  # noqa: BLE001 - the thread's edge, and the vault is none the worse for it
            return _unexpected(error)

    def _look(self) -> dict[str, Any]:
        seen: dict[str, Any] = {"contents": None, "trouble": None}
        try:
            seen["contents"] = self._vault_reader.read()
        except VaultError as error:
            self._vault_reader.drop()
            return seen | {"phase": "unreachable", "trouble": error.message}
        if seen["contents"] is None:
            return seen | {"phase": "locked" if os.path.exists(self.path) else "missing"}
        if self._watched:
            seen["agents"], seen["hooks_installed"] = self._agent_reader.read()
            seen["starts_at_login"] = self._launchers.starts_at_login()
        return seen | {"phase": "open"}

    def _set(self, **changes: Any) -> None:
        with self._guard:
            # Work that was asked for before the lock must not bring the memories back.
            if changes.get("busy", self.state.busy) == _LOCKING:
                changes["contents"] = changes["editing"] = None
            before, self.state = self.state, replace(self.state, **changes)
            if self.state != before:
                self._changed()


def _unexpected(error: Exception) -> Notice:
    return Notice(f"Something unexpected went wrong ({type(error).__name__}).", "bad")


def _failure(outcome: hosts.Outcome) -> Notice | None:
    return next((Notice(step.detail, "bad") for step in outcome.steps if step.status == "failed"), None)
