"""What merging and syncing give back."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from compartment.records import Machine, Question


@dataclass(frozen=True)
class Merged:
    """Counts of records by table. `folded` memories repeated one that was learned on the other side.

    `rivals` are the facts that both sides changed apart, which now wait in `vault.review`.
    """

    added: dict[str, int]
    updated: dict[str, int]
    erased: dict[str, int]
    folded: int
    dry_run: bool
    rivals: tuple[Question, ...] = ()


@dataclass(frozen=True)
class Synced:
    """One round. `sent` counts records by table, and `problems` name the files that could not be used yet.

    It `refilled` the folder if that lacked earlier changes, which `sent` does not count.
    """

    folder: Path
    received: Merged
    sent: dict[str, int]
    bytes_read: int
    bytes_written: int
    machines: tuple[Machine, ...]
    problems: tuple[str, ...]
    refilled: bool = False
