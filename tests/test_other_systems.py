"""What differs on macOS and Windows, tried here against stand-ins, and what children inherit anywhere."""

import os
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import click
import pytest

from check_wheels import PYTHONS
from compartment import paths
from compartment.cli.root import run
from compartment_tray import tray


def test_on_windows_a_text_is_stored_as_it_was_typed(vault, passphrase, monkeypatch):
    text = "Logs go to $HOME on each host."
    monkeypatch.setattr("compartment.paths._withheld", {})
    monkeypatch.setenv("COMPARTMENT_PASSPHRASE", passphrase)
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**{**vars(os), "name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["compartment", "store", text])
    with pytest.raises(SystemExit, match="0"):
        run()
    assert [memory.text for memory in vault.list()] == [text]


def test_on_windows_a_new_home_is_outside_appdata_and_an_old_one_is_kept(home, monkeypatch):
    monkeypatch.delenv("COMPARTMENT_HOME")
    monkeypatch.setattr(paths, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr("platformdirs.user_data_dir", lambda *_, **__: str(home / "AppData"))
    assert paths.home() == str(home / ".compartment-vault")
    (home / "AppData").mkdir()
    assert paths.home() == str(home / "AppData")


def test_on_macos_the_icon_is_changed_only_by_the_main_thread(monkeypatch):
    left_for_it = []
    helper = SimpleNamespace(callAfter=lambda _show, _icon, word: left_for_it.append(word))
    monkeypatch.setitem(sys.modules, "PyObjCTools.AppHelper", helper)
    monkeypatch.setattr(tray, "sys", SimpleNamespace(platform="darwin"))
    icon = object.__new__(tray._Icon)
    icon._words = SimpleNamespace(get=["locked", "unlocked"].pop)
    with pytest.raises(IndexError):
        icon._follow(object())
    assert left_for_it == ["unlocked", "locked"]


def test_only_the_pythons_whose_wheels_are_checked_are_admitted():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    assert project["requires-python"] == f">={PYTHONS[0]},<3.{int(PYTHONS[-1][2:]) + 1}"


def test_no_program_that_a_command_starts_inherits_a_way_to_the_passphrase(
    path, passphrase, process, tmp_path
):
    names = ["PASSPHRASE", "PASSPHRASE_FILE", "PASSPHRASE_COMMAND", "NEW_PASSPHRASE"]
    program = "import os, sys; open(sys.argv[1], 'w').write(' '.join(os.environ)); print(1)"
    done = process(
        *("artifact", "reuse", "names", "--", sys.executable, "-c", program, tmp_path / "names"),
        **{f"COMPARTMENT_{name}": passphrase for name in names},
    )
    assert done.returncode == 0, done.stderr
    assert "COMPARTMENT_HOME" in (inherited := (tmp_path / "names").read_text())
    assert "PASSPHRASE" not in inherited
