import json
import shutil
from pathlib import Path

import pytest

from compartment import Vault


@pytest.fixture
def samples():
    return Path(__file__).parent / "samples"


@pytest.fixture
def file(tmp_path):
    """A function that writes bytes, text, or anything else as JSON, and returns the path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write


@pytest.fixture
def other(blank_vault, tmp_path, passphrase):
    """A second, empty vault."""
    with Vault.open(shutil.copy(blank_vault, tmp_path / "other.vault"), passphrase) as opened:
        yield opened
