import os

import pytest

HOST_VARIABLES = (
    "APPDATA",
    "LOCALAPPDATA",
    "XDG_CONFIG_HOME",
    "CLAUDE_",
    "CLINE_",
    "CODEX_",
    "COPILOT_",
    "GEMINI_",
    "HERMES_",
    "OPENCLAW_",
)


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """The home folder of a user who has no host installed, and an awkward name."""
    folder = tmp_path / "Test Üser"
    folder.mkdir()
    for name in [name for name in os.environ if name.startswith(HOST_VARIABLES)]:
        monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("PATH", str(folder / "bin"))
    monkeypatch.setenv("COMPARTMENT_HOME", str(tmp_path / "state"))
    return folder
