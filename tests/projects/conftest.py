import subprocess

import pytest


@pytest.fixture
def git():
    def run(folder, *arguments):
        folder.mkdir(parents=True, exist_ok=True)
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        subprocess.run(["git", *identity, *map(str, arguments)], cwd=folder, check=True, capture_output=True)

    return run


@pytest.fixture
def repository(git, tmp_path):
    """A function that makes a repository with a history of its own."""

    def make(name, remote=None):
        folder = tmp_path / name
        git(folder, "init")
        git(folder, "commit", "--allow-empty", "-m", f"Start {name} at {remote}")
        if remote:
            git(folder, "remote", "add", "origin", remote)
        return folder

    return make
