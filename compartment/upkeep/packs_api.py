"""`vault.packs`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from compartment.operations import Capability, Progress, operation

if TYPE_CHECKING:
    from compartment.upkeep.packs_records import Pack


class Packs(Capability, name="packs"):
    """Read-only facts. With the setting `reference_facts` on, they follow the user's own in a search."""

    @operation("owner", bulk="facts")
    def add(
        self,
        name: str,
        facts: Iterable[str] | None = None,
        *,
        namespace: str | None = None,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> Pack:
        """Install these facts, or the shipped pack of this name, in place of any earlier edition."""
        from compartment.upkeep import reference

        return reference.add(self._session, name, facts, namespace, dry_run, progress)

    @operation("owner")
    def remove(self, name: str, *, dry_run: bool = False, progress: Progress | None = None) -> Pack:
        """Take an installed pack out. The user's own memories stay."""
        from compartment.upkeep import reference

        return reference.remove(self._session, name, dry_run, progress)

    @operation("owner")
    def list(self) -> list[Pack]:
        """Return the installed packs, then the shipped ones that are not."""
        from compartment.upkeep import reference

        return reference.packs(self._session)
