"""Programs that tests drive, and that a machine may lack."""

import os
import shutil
import sys

import pytest


def program(*names):
    """Return the path of the first that is installed. Only CI on Linux is sure to have it, so others skip."""
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    expected = os.environ.get("CI") and sys.platform == "linux"
    return (pytest.fail if expected else pytest.skip)(f"{names[0]} is not installed.")
