"""A file that is written for the user appears whole or not at all."""

import os
import stat
import subprocess
import sys

import pytest

from compartment import files

KILLED_EXPORT = """
import os, sys
from compartment import Vault, files
vault, passphrase, target, system = sys.argv[1:]
opened = Vault.open(vault, passphrase)
opened.store("The spare key is under the mat.")
files.sys = type("sys", (), {"platform": system})
opened.transfer.export(target, passphrase, progress=lambda *_: os._exit(9))
"""


@pytest.mark.parametrize("system", [sys.platform, "one that cannot name a nameless file"])
def test_an_export_that_is_killed_leaves_no_plain_text(system, path, passphrase, tmp_path):
    arguments = [path, passphrase, tmp_path / "all.jsonl", system]
    assert subprocess.run([sys.executable, "-c", KILLED_EXPORT, *arguments], check=False).returncode == 9
    assert os.listdir(tmp_path) == []


def test_a_file_is_whole_and_private_where_it_has_to_be_copied_to_its_name(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse)
    with files.write_atomically(target := tmp_path / "it") as file:
        file.write(content := bytes(range(256)) * 5000)
    assert list(tmp_path.iterdir()) == [target]
    assert target.read_bytes() == content
    assert sys.platform == "win32" or stat.S_IMODE(target.stat().st_mode) == 0o600
