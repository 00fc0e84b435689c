"""Where things are. Hooks import this on every prompt, so it loads nothing that it does not need."""

from __future__ import annotations

import os

StrPath = str | os.PathLike[str]


def home() -> str:
    """Return the folder of all of the user's state."""
    if chosen := os.environ.get("COMPARTMENT_HOME"):
        return os.path.abspath(os.path.expanduser(chosen))
    import platformdirs

    return platformdirs.user_data_dir("compartment-vault", appauthor=False)


def vault_path(path: StrPath | None = None) -> str:
    """Return the one true name of a vault: `path`, else COMPARTMENT_VAULT, else the default."""
    chosen = path or os.environ.get("COMPARTMENT_VAULT") or os.path.join(home(), "memory.vault")
    return os.path.realpath(os.path.expanduser(chosen))
