"""Where things are, and which variables hold a secret. Hooks import this, so it stays light."""

from __future__ import annotations

import os
import sys

from compartment.errors import InvalidInput

StrPath = str | os.PathLike[str]

_SECRET = ("COMPARTMENT_PASSPHRASE", "COMPARTMENT_NEW_PASSPHRASE", "COMPARTMENT_OTHER_PASSPHRASE")

_withheld: dict[str, str] = {}


def home() -> str:
    """Return the folder of all of the user's state."""
    if chosen := os.environ.get("COMPARTMENT_HOME"):
        return os.path.abspath(os.path.expanduser(chosen))
    import platformdirs

    usual = platformdirs.user_data_dir("compartment-vault", appauthor=False)
    if sys.platform == "win32":
        # What a packaged (MSIX) host or its child creates under AppData is private to that host, and is
        # deleted with it. A folder that is there already is still used.
        shared = os.path.join(os.path.expanduser("~"), ".compartment-vault")
        return usual if os.path.isdir(usual) and not os.path.isdir(shared) else shared
    return usual


def vault_path(path: StrPath | None = None) -> str:
    """Return the one true name of a vault: `path`, else COMPARTMENT_VAULT, else the default."""
    # An unset variable in `--vault "$OTHER"` must not send a command to the default vault.
    if path is not None and (not os.fspath(path) or "\0" in os.fspath(path)):
        raise InvalidInput("A vault's path cannot be empty or hold a NUL character.", "Name a file.")
    chosen = path or os.environ.get("COMPARTMENT_VAULT") or os.path.join(home(), "memory.vault")
    return os.path.realpath(os.path.expanduser(chosen))


def absolute(path: StrPath) -> str:
    """Return a path as another process can use it. A closing slash, which asks for a folder, stays."""
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        # Left for the check of arguments to refuse.
        return path  # type: ignore[return-value]
    return os.path.abspath(os.path.expanduser(path)) + (
        os.sep if os.fspath(path).endswith(("/", os.sep)) else ""
    )


def withhold_secrets() -> None:
    """Take them out of this process's environment, which a browser, for one, is given whole."""
    for name in [name for name in os.environ if name.startswith(_SECRET)]:
        _withheld[name] = os.environ.pop(name)


def secret(name: str) -> str | None:
    return _withheld.get(name) or os.environ.get(name)


def for_children() -> dict[str, str]:
    """For the library, which leaves the environment of the program that uses it alone."""
    return {name: value for name, value in os.environ.items() if not name.startswith(_SECRET)}
