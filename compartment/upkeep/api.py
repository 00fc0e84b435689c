"""`vault.retag`, `vault.atomize`, `vault.opinions` and `vault.packs`.

Bulk changes commit in small batches, so agents go on working and an interrupted run can simply be repeated.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from compartment.operations import Capability, Progress, operation
from compartment.records import Memory

if TYPE_CHECKING:
    from compartment.upkeep.records import Atomized, Retagged


class BulkChanges(Capability, name="bulk"):
    """These commit in small batches, so agents go on working and an interrupted run can be repeated."""

    @operation("owner")
    def retag(
        self,
        dry_run: bool = False,
        *,
        prune: bool = False,
        namespace: str | None = None,
        progress: Progress | None = None,
    ) -> list[Retagged]:
        """Work out each memory's `auto_tags` from the tags given to others. `prune` removes them."""
        from compartment.upkeep import tagging

        return tagging.retag(self._session, namespace, prune, dry_run, progress)

    @operation("owner", bulk="plan")
    def atomize(
        self,
        plan: Mapping[str, Any] | None = None,
        *,
        max_chars: int | None = None,
        namespace: str | None = None,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> list[Atomized]:
        """Split memories that hold several claims. The pieces keep dates and source, and replace it.

        A `plan` maps ids to the pieces that someone wrote for them, and is applied whole or not at all.
        """
        from compartment.upkeep import atomizing

        if plan is not None:
            return atomizing.apply_plan(self._session, plan, max_chars, dry_run)
        return atomizing.atomize(self._session, max_chars, namespace, dry_run, progress)


class Opinions(Capability, name="opinions"):
    @operation("owner")
    def audit(self, *, namespace: str | None = None, progress: Progress | None = None) -> list[list[Memory]]:
        """Return groups of live opinions that overlap, each with its newest first. This changes nothing."""
        from compartment.upkeep import opinions

        return opinions.overlapping(self._session, namespace, progress)

    @operation("owner")
    def settle(self, keep: str, retire: Iterable[str], *, dry_run: bool = False) -> list[Memory]:
        """Let one opinion replace others, which stay in its history, and return those."""
        from compartment.upkeep import opinions

        return opinions.settle(self._session, keep, list(retire), dry_run)
