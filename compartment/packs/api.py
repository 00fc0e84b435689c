"""`vault.packs`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from compartment.core.operations import Capability, Progress, operation

if TYPE_CHECKING:
    from compartment.packs.records import Pack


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
        from compartment.packs import contents

        return contents.add(self._session, name, facts, namespace, dry_run, progress)

    @operation("owner")
    def remove(self, name: str, *, dry_run: bool = False, progress: Progress | None = None) -> Pack:
        """Take an installed pack out. The user's own memories stay."""
        from compartment.packs import contents

        return contents.remove(self._session, name, dry_run, progress)

    @operation("owner")
    def list(self) -> list[Pack]:
        """Return the installed packs, then the shipped ones that are not."""
        from compartment.packs import contents

        return contents.packs(self._session)
