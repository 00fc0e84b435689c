"""`vault.transfer`: exporting, and the operations that importers stand on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from compartment.core.operations import Capability, Progress, operation
from compartment.errors import TooLarge
from compartment.paths import StrPath, absolute
from compartment.transfer.records import Exported, ExportFormat, ImportedMemory, ImportedRelation, Outcome

MAX_BATCH = 1000


class Transfer(Capability, name="transfer"):
    @operation("owner", path=absolute)
    def export(
        self,
        path: StrPath,
        passphrase: str,
        *,
        format: ExportFormat | None = None,
        namespace: str | None = None,
        overwrite: bool = False,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> Exported:
        """Write the vault as plain text, to a file that only you can read.

        "jsonl" holds everything, and importing it restores everything. "markdown" and "csv" hold the live
        memories. Without a `format`, the file's extension decides.
        """
        from compartment.transfer import export

        self._session.engine.database.key.confirm(passphrase)
        return export.export(self._session, Path(path), format, namespace, overwrite, dry_run, progress)

    @operation("owner", bulk="records")
    def add(
        self, records: Iterable[ImportedMemory | ImportedRelation], *, dry_run: bool = False
    ) -> list[Outcome]:
        """Take in another tool's records with their own ids, dates and authors, and say what became of each.

        Unlike `store`, this splits long text, and leaves alone what the vault holds, has replaced or forgot.
        """
        from compartment.transfer import imports

        return imports.admit(self._session, _bounded(list(records)), dry_run)

    @operation("owner", bulk="files")
    def retire_fragments(self, files: Iterable[list[ImportedMemory]], *, dry_run: bool = False) -> int:
        """After `add`, given each file's memories, put into history what vault format 1 cut from them."""
        from compartment.transfer import imports

        return imports.retire_fragments(self._session, list(files), dry_run)

    @operation("owner", bulk="rows")
    def restore(
        self, rows: Iterable[Mapping[str, Any]], *, passphrase: str | None = None, dry_run: bool = False
    ) -> list[Outcome]:
        """Take in rows of a "jsonl" export. Of two versions of a record the later wins; nothing is erased.

        Without the `passphrase`, rows that would change a setting or a rule raise `Forbidden`.
        """
        from compartment.transfer import own_exports

        if passphrase is not None:
            self._session.engine.database.key.confirm(passphrase)
        return own_exports.restore(self._session, _bounded(list(rows)), passphrase is not None, dry_run)

    @operation("owner")
    def settle(self) -> int:
        """After the last `restore`, leave one live memory for each text, and count the repeats."""
        from compartment.sync.twins import settle

        return settle(self._session, "import")


def _bounded(batch: Sequence[Any]) -> Sequence[Any]:
    if len(batch) > MAX_BATCH:
        raise TooLarge(f"That is {len(batch):,} records, and one call takes at most {MAX_BATCH:,}.")
    return batch
