"""`compartment export`."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

import click

from compartment.cli.context import Context, pass_context
from compartment.cli.options import namespace_with
from compartment.cli.output import counted, dry_run_option, json_option, progress_line, report
from compartment.errors import InvalidInput

if TYPE_CHECKING:
    from compartment.transfer.records import ExportFormat


@click.command()
@click.argument("file", type=click.Path())
@click.option("--plaintext", is_flag=True, help="Required: you know that the file is not encrypted.")
@click.option(
    "--format",
    type=click.Choice(["jsonl", "markdown", "csv"]),
    help="Without it, FILE's extension decides, and any but .md and .csv means jsonl.",
)
@namespace_with("Only what is in this namespace.")
@click.option("--overwrite", "--force", is_flag=True, help="Replace FILE if it exists.")
@dry_run_option
@json_option
@pass_context
def export(
    context: Context,
    file: str,
    plaintext: bool,
    format: ExportFormat | None,
    namespace: str | None,
    overwrite: bool,
    dry_run: bool,
) -> None:
    """Write the vault to a plain file.

    JSON Lines holds everything, and `compartment import` restores it. Markdown and CSV hold the live
    memories. This asks for the passphrase even when the vault is unlocked.
    """
    if not plaintext:
        raise InvalidInput(
            "An export is not encrypted.", "Pass --plaintext to agree, or use `compartment backup` instead."
        )
    if file == "-":
        raise InvalidInput(
            "An export goes to a file that only you can read, not to the terminal.", "Name one."
        )
    vault, passphrase = context.open_with_passphrase()
    with progress_line("Exporting") as progress:
        exported = vault.transfer.export(
            file,
            passphrase,
            format=format,
            namespace=namespace,
            overwrite=overwrite,
            dry_run=dry_run,
            progress=progress,
        )
    verb = "Would write" if dry_run else "Wrote"
    report(exported, f"{verb} {counted_records(exported.counts)} to {exported.path}, unencrypted.")


def counted_records(counts: dict[str, int]) -> str:
    """Turn counts by table into "12 memories, 1 relation"."""
    plurals = {table.replace("_", " "): count for table, count in Counter(counts).most_common() if count}
    singulars = (noun[:-3] + "y" if noun.endswith("ies") else noun.removesuffix("s") for noun in plurals)
    return ", ".join(map(counted, plurals.values(), singulars, plurals)) or "nothing"
