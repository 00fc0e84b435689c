"""The variables that hold a passphrase or lead to one. No program that we start inherits them."""

from __future__ import annotations

import os

_SECRET = ("COMPARTMENT_PASSPHRASE", "COMPARTMENT_NEW_PASSPHRASE", "COMPARTMENT_OTHER_PASSPHRASE")

_withheld: dict[str, str] = {}


def withhold_secrets() -> None:
    """Take them out of this process's environment, which a browser, for one, is given whole."""
    for name in [name for name in os.environ if name.startswith(_SECRET)]:
        _withheld[name] = os.environ.pop(name)


def secret(name: str) -> str | None:
    return _withheld.get(name) or os.environ.get(name)


def for_children() -> dict[str, str]:
    """For the library, which leaves the environment of the program that uses it alone."""
    return {name: value for name, value in os.environ.items() if not name.startswith(_SECRET)}
