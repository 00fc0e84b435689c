import os

import pytest


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The current folder, holding a few source files."""
    folder = tmp_path / "project [1]"
    (folder / "src" / "deep").mkdir(parents=True)
    (folder / "pyproject.toml").write_text("python = 3.11\n")
    (folder / "src" / "a.py").write_text("a = 1\n")
    (folder / "src" / "deep" / "b.py").write_text("b = 1\n")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(scope="session")
def edit_unseen():
    """A function that changes a file, but neither its size nor its modification time."""

    def edit(path):
        status, content = path.stat(), path.read_bytes()
        path.write_bytes(bytes([content[0] ^ 1]) + content[1:])
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    return edit
