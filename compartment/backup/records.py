"""What backing up, verifying and salvaging give back."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

Area = Literal["pages", "structure", "indexes", "audit"]


@dataclass(frozen=True)
class AuditEntry:
    """One change. `table` and `record` name what changed, if it was one record."""

    number: int
    at: datetime
    agent: str | None
    action: str
    table: str | None
    record: str | None


@dataclass(frozen=True)
class Problem:
    area: Area
    message: str
    remedy: str


@dataclass(frozen=True)
class Verification:
    """`head` sums up the audit log so far, if that is whole. Keep it elsewhere to detect a rollback."""

    ok: bool
    checked: tuple[Area, ...]
    problems: tuple[Problem, ...]
    head: str | None

    def __bool__(self) -> bool:
        return self.ok


@dataclass(frozen=True)
class Backup:
    path: Path
    size: int
    head: str


@dataclass(frozen=True)
class BackupRestored:
    """`set_aside` is where the file that was at `path` is now, if there was one.

    `erased` counts by table what that file had shredded since, and `revoked` names such tokens. If it was
    `unread`, being damaged beyond salvage, its shreds are undone and every token is revoked.
    """

    path: Path
    head: str
    set_aside: Path | None
    erased: dict[str, int]
    revoked: tuple[str, ...]
    unread: bool


@dataclass(frozen=True)
class Salvaged:
    """`lost` has the ids of unreadable records by table, as far as an index or the audit log names them.

    `damaged` lists every table that could not be read to its end.
    """

    path: Path
    copied: dict[str, int]
    lost: dict[str, list[str]]
    damaged: tuple[str, ...]


@dataclass(frozen=True)
class PassphraseChanged:
    """`remembered` is the fate of the credential in the system keyring, if there was one.

    If the vault `syncs`, the other machines need the same change.
    """

    remembered: Literal["updated", "outdated"] | None
    syncs: bool = False
