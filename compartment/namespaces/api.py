"""The operations on whole namespaces, which `Vault` offers as its own methods."""

from __future__ import annotations

from compartment.core.operations import Capability, operation
from compartment.namespaces.records import Namespace


class Namespaces(Capability, name="namespaces"):
    @operation("read")
    def namespaces(self) -> list[Namespace]:
        """Return each namespace that holds a record of any kind, by name."""
        from compartment.namespaces import contents

        return contents.namespaces(self._session)

    @operation("owner")
    def erase_namespace(
        self, name: str, *, passphrase: str | None = None, dry_run: bool = False
    ) -> Namespace:
        """Shred all that a namespace holds, and return what that was. Nothing goes through the bin.

        If it has a rule that blocks, this takes the `passphrase`, as removing that rule would.
        """
        from compartment.namespaces import contents

        return contents.erase(self._session, name, passphrase, dry_run)
