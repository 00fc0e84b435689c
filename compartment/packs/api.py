"""`vault.packs`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from compartment.core.operations import Capability, Progress, operation
from compartment.packs.records import Pack, SignedPack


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
    def export(
        self,
        name: str,
        passphrase: str,
        ids: Iterable[str] = (),
        *,
        tags: Iterable[str] = (),
        project: str | None = None,
        namespace: str | None = None,
    ) -> SignedPack:
        """Sign these memories, or the live ones that meet a filter, with credentials masked."""
        from compartment.memory.table import Filter
        from compartment.packs import contents, signatures

        self._session.engine.database.key.confirm(passphrase)
        facts, left_out = contents.chosen(
            self._session, name, [*ids], Filter(tags, namespace, project=project)
        )
        return replace(signatures.sign(self._session, name, facts), left_out=tuple(left_out))

    @operation("owner", bulk="document")
    def add_signed(
        self,
        document: str,
        *,
        trust: str | None = None,
        namespace: str | None = None,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> Pack:
        """Install an unaltered pack of a trusted signer.

        Passing their fingerprint as `trust` makes them one.
        """
        from compartment.packs import contents, signatures

        pack = signatures.verified(document)
        signatures.require_trust(self._session, pack.signer, trust, dry_run)
        return contents.add(self._session, pack.name, pack.facts, namespace, dry_run, progress, pack.signer)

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
