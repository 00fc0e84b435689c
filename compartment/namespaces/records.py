"""What a namespace holds."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Namespace:
    """`counts` are of its records by table, with replaced ones and those in the bin."""

    name: str
    counts: dict[str, int]
