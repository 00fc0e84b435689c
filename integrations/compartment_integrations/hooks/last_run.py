"""When each hook last ran, kept as the modification time of an empty file."""

from __future__ import annotations

import os

from compartment.keeper.transport import vault_name
from compartment.paths import StrPath, home, vault_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import datetime


def note_run(vault: str, host: str, event: str) -> None:
    folder = _folder(vault, host)
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        with open(os.path.join(folder, event), "wb") as file:
            os.utime(file.name)
    except OSError:
        # A full or read-only disk must not cost the user their recall.
        return


def last_runs(vault: StrPath | None = None, host: str = "claude") -> dict[str, datetime]:
    """Return when each event's hook last ran for a vault. One that never ran is absent."""
    from datetime import UTC, datetime

    try:
        with os.scandir(_folder(vault_path(vault), host)) as files:
            return {file.name: datetime.fromtimestamp(file.stat().st_mtime, UTC) for file in files}
    except OSError:
        return {}


def _folder(vault: str, host: str) -> str:
    return os.path.join(home(), "hooks", f"{vault_name(vault)}-{''.join(filter(str.isalnum, host))}")
