"""What merging gives back."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Merged:
    """Counts of records by table. `folded` memories repeated one that was learned on the other side."""

    added: dict[str, int]
    updated: dict[str, int]
    erased: dict[str, int]
    folded: int
    dry_run: bool
