import pytest


@pytest.fixture(autouse=True)
def user(home, monkeypatch):
    """The home folder of a user who has an awkward name and no host installed."""
    folder = home / "Test Üser"
    folder.mkdir()
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.delenv("GEMINI_CLI_HOME", raising=False)
    monkeypatch.setenv("PATH", str(folder / "bin"))
    return folder


@pytest.fixture
def put(user):
    """Write a file under the user's home folder."""

    def write(name, text):
        path = user / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return write
