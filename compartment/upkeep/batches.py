"""Working through many records a few at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeVar

from compartment.memory.filters import Filter, in_state
from compartment.memory.table import MEMORIES
from compartment.operations import Progress
from compartment.session import Session

T = TypeVar("T")

_BATCH = 100


def in_batches(items: Sequence[T], progress: Progress | None) -> Iterator[Sequence[T]]:
    """Yield the items in short runs, reporting after each. Locks are to be released between them."""
    for start in range(0, len(items), _BATCH):
        yield items[start : start + _BATCH]
        if progress:
            progress(min(start + _BATCH, len(items)), len(items))


def live_keys(session: Session, chosen: Filter) -> list[int]:
    """Return the keys of the user's own live memories that meet a filter, oldest first."""
    with session.browse(MEMORIES) as (catalogue, snapshot):
        mask = chosen.mask(catalogue, snapshot) & in_state(catalogue, snapshot, "live")
        keys: list[int] = catalogue["key"][mask & ~catalogue["reference"]].tolist()
    return keys
