import pytest


@pytest.fixture
def user(home, monkeypatch):
    folder = home / "Test Üser"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.delenv("GEMINI_CLI_HOME", raising=False)
    return folder
