"""Programs that tests drive, and that a machine may lack."""

import os
import shutil
import sys

import pytest


def program(*names):
    """Return the path of the first that is installed."""
    return next(filter(None, map(shutil.which, names)), None) or lacking(f"{names[0]} is not installed.")


def lacking(reason):
    """Only CI on Linux is sure to have everything, so other machines skip."""
    expected = os.environ.get("CI") and sys.platform == "linux"
    (pytest.fail if expected else pytest.skip)(reason)
