"""The operations on a vault's indexes and model, which `Vault` offers as its own methods."""

from __future__ import annotations

from typing import TYPE_CHECKING

from compartment.core.operations import Capability, Progress, no_progress, operation

if TYPE_CHECKING:
    from compartment.reindex.records import Reindexed


class Reindexing(Capability, name="index"):
    @operation("owner")
    def reindex(
        self,
        *,
        re_embed: bool = False,
        model: str | None = None,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> Reindexed:
        """Rebuild the keyword index from the stored text, and embed whatever lacks a vector.

        `re_embed`, or naming a `model` other than the vault's, makes every vector anew. The old ones serve
        until the last is ready. If this is cut short, the same call carries on from there.
        """
        from compartment.reindex.rebuild import reindex

        return reindex(self._session, re_embed, model, dry_run, progress or no_progress)

    @operation("owner")
    def _model_advice(self, once_in: str | None = None) -> str | None:
        """Say what to do if a re-embedding is unfinished, or much of the vault is beyond its model."""
        from compartment.reindex.vectors import advice, advice_once

        return advice_once(self._session, once_in) if once_in else advice(self._session)
