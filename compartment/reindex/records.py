"""What reindexing gives back."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Reindexed:
    """Counts of passages: all in the vault, those whose keywords were out of date, and those embedded.

    `resumed` were embedded by an earlier run that was cut short. A dry run counts what would be done.
    """

    model: str
    previous_model: str
    passages: int
    rekeyed: int
    embedded: int
    resumed: int
    dry_run: bool
