import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

# With the real deadline, a busy machine would decide whether a test passes.
PATIENT = "from compartment_integrations import hooks; hooks.DEADLINE_SECONDS = 25; hooks.main()"


@pytest.fixture(scope="session")
def program():
    return shutil.which("compartment-hook", path=Path(sys.executable).parent)


@pytest.fixture
def folder(home):
    """The project that the agent works in."""
    (home / "work" / "my_api" / ".git").mkdir(parents=True)
    return home / "work" / "my_api"


@pytest.fixture
def hook(folder):
    """Run the hook as a host does, and return its reply."""

    def run(event, *options, **fields):
        given = json.dumps({"session_id": "one", "cwd": str(folder), **fields}).encode()
        command = [sys.executable, "-c", PATIENT, event, *options]
        done = subprocess.run(command, input=given, capture_output=True, timeout=30)
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout or "{}")

    return run
