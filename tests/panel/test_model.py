"""What needs no screen."""

import configparser
import json
import os
import shlex
import subprocess
import sys
import threading

import pytest

import compartment
from compartment_tray import model as model_module
from compartment_tray.controls import fitted
from compartment_tray.desktop import Launchers
from compartment_tray.model import Model
from panel.screen import until


@pytest.fixture
def model(home, monkeypatch):
    monkeypatch.setattr(model_module, "POLL_SECONDS", 0.02)
    path = str(home / "compartment" / "memory.vault")
    model = Model(path, None, Launchers(path, None), lambda: None)
    model.start()
    model.watch(True)
    until(lambda: model.state.phase != "starting")
    yield model
    model.close()


def test_a_new_passphrase_is_questioned_before_anything_is_created(model):
    for first, second, objection in [("", "", "Choose"), ("one", "two", "differ"), ("abc", "abc", "Short")]:
        model.create(first, second)
        assert objection in model.state.notice.text
        assert model.state.busy is None
    assert not os.path.exists(model.path)


def test_watching_does_not_put_off_the_automatic_lock(unlocked, model):
    model.auto_lock(0.01)
    until(lambda: model.state.phase == "locked")
    assert model.state.contents is None


def test_a_forgotten_memory_keeps_its_place_until_it_is_shredded_elsewhere(unlocked, model):
    vault = compartment.connect()
    vault.store_many([f"Server {number} is in rack {number}." for number in range(7)])
    before = until(lambda: model.state.contents.rows)
    assert len(before) == 5

    model.forget(before[2].id)
    until(lambda: model.state.contents.own == 6)
    assert [(row.id, row.forgotten) for row in model.state.contents.rows] == [
        (row.id, row is before[2]) for row in before
    ]
    vault.forget(before[2].id, shred=True)
    until(lambda: before[2].id not in [row.id for row in model.state.contents.rows])


def test_memories_do_not_come_back_while_a_lock_waits_its_turn(unlocked, model, monkeypatch):
    clicked, shown = threading.Event(), []

    def lock(path, lock=compartment.lock):
        shown.append(model.state.contents)
        lock(path)

    monkeypatch.setattr(Launchers, "start_at_login", lambda *_: clicked.wait(20) and None)
    monkeypatch.setattr(compartment, "lock", lock)
    model.start_at_login(True)
    model.lock()
    clicked.set()
    until(lambda: model.state.phase == "locked")
    assert shown == [None]


def test_a_fault_in_one_action_is_told_and_leaves_the_vault_in_view(unlocked, model, monkeypatch):
    monkeypatch.setattr(Launchers, "start_at_login", lambda *_: 1 / 0)
    model.start_at_login(True)
    until(lambda: model.state.notice)
    compartment.connect().store("Marek owns billing.")
    state = until(lambda: (state := model.state).contents and state.contents.rows and state)
    assert "ZeroDivisionError" in str(state.notice)


def test_another_programs_entry_is_replaced_only_after_a_yes(unlocked, model, home):
    settings = home / ".cursor" / "mcp.json"
    settings.parent.mkdir()
    settings.write_text(theirs := json.dumps({"mcpServers": {"compartment": {"command": "other"}}}))
    model.connect("cursor")
    assert until(lambda: model.state.notice).replaceable == "cursor"
    assert settings.read_text("utf-8") == theirs

    model.connect("cursor", replacing=True)
    until(lambda: [agent.name for agent in model.state.agents if agent.link == "connected"] == ["cursor"])
    model.disconnect("cursor")
    until(lambda: model.state.notice.text.startswith("Disconnected"))


@pytest.mark.skipif(sys.platform != "linux", reason="Desktop entries are Linux's.")
def test_the_entries_survive_an_odd_path_and_are_removed_again(home):
    vault = str(home / "Test Üser" / '100% "a\\b".vault')
    launchers = Launchers(vault, None)
    launchers.start_at_login(True)
    launchers.add_to_menu()
    assert launchers.starts_at_login()

    entry = configparser.ConfigParser()
    entry.read(home / ".local/share/applications/compartment-panel.desktop", encoding="utf-8")
    command = shlex.split(entry["Desktop Entry"]["Exec"].replace("\\\\", "\\"))
    assert vault in command
    subprocess.run([*command, "--uninstall"], check=True, capture_output=True)
    assert list(home.rglob("compartment-panel.*")) == []


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems always have a display.")
def test_it_says_what_is_missing(process, cli, monkeypatch):
    assert "needs a graphical display" in process("panel", DISPLAY="").stderr
    monkeypatch.setitem(sys.modules, "tkinter", None)
    assert "python3-tk" in cli("panel", status=1)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("short", "short"),
        ("one two\nthree four", "one two\nthree four"),
        ("用户喜欢喝咖啡" * 30_000, "用户喜欢喝咖啡用户喜\n欢喝咖啡用户喜欢喝…"),
        ("a\x1b[2J\ud800", "a\ufffd[2J\ufffd"),
    ],
    ids=["short", "lines", "long", "controls"],
)
def test_stored_text_is_cut_to_two_lines(text, shown):
    assert fitted(text, len, 10, 2) == shown


def test_saving_a_wording_leaves_a_pin_that_was_set_meanwhile(unlocked, model):
    vault = compartment.connect()
    id = vault.store("The accountant is Ruth Adlr.").memory.id
    [row] = until(lambda: model.state.contents and model.state.contents.rows)
    vault.edit(id, pinned=True)
    model.save(row, "The accountant is Ruth Adler.", pinned=False)
    until(lambda: "Adler" in vault.get(id).text)
    assert vault.get(id).pinned
