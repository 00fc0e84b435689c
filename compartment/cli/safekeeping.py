"""Commands that back up, verify and export a vault, and change its passphrase."""

from __future__ import annotations

import os
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from compartment.cli.context import Context, ask_new_passphrase, can_ask, pass_context, passphrase_of
from compartment.cli.options import namespace_with, paging_options, since_option, until_option
from compartment.cli.output import (
    counted,
    dim,
    dry_run_option,
    json_option,
    progress_line,
    report,
    report_page,
    table,
)
from compartment.errors import InvalidInput, VaultDamaged, WrongPassphrase
from compartment.paths import absolute, secret, vault_path
from compartment.text.display import one_line

if TYPE_CHECKING:
    from compartment.backup.records import AuditEntry, Verification
    from compartment.transfer.records import ExportFormat

_IDS_SHOWN = 20

head_option = click.option("--head", help="A head from an earlier check, to detect a rolled-back file.")


@click.command()
@click.option("--new-keyfile", type=click.Path(), help="From now on, need this file beside the passphrase.")
@click.option("--remove-keyfile", is_flag=True, help="From now on, need the passphrase alone.")
@click.option("--keep-passphrase", is_flag=True, help="Change only the keyfile.")
@click.option("--retire", multiple=True, metavar="MACHINE", help="Shut a lost machine out of the sync.")
@json_option
@pass_context
def passphrase(
    context: Context,
    new_keyfile: str | None,
    remove_keyfile: bool,
    keep_passphrase: bool,
    retire: tuple[str, ...],
) -> None:
    """Change the passphrase or the keyfile.

    Without a terminal, put the new passphrase in COMPARTMENT_NEW_PASSPHRASE.
    """
    from compartment.keeper.control import change_passphrase, confirm_passphrase

    if keep_passphrase and not (new_keyfile or remove_keyfile):
        raise click.UsageError("--keep-passphrase goes with --new-keyfile or --remove-keyfile.")
    old = passphrase_of(context.path, "Present passphrase")
    new = old if keep_passphrase else secret("COMPARTMENT_NEW_PASSPHRASE")
    if not new:
        confirm_passphrase(old, context.path, context.keyfile)
        new = _ask_new()
    changed = change_passphrase(
        old,
        new,
        context.path,
        keyfile=context.keyfile,
        new_keyfile=new_keyfile,
        remove_keyfile=remove_keyfile,
        retire=retire,
    )
    lines = ["Changed. Backups and copies made before still open the old way."]
    if changed.syncs:
        lines.append(
            "Run `compartment passphrase` on each machine that you keep. Until then it does not sync."
        )
    if new_keyfile:
        lines.append(f"Keep a copy of {new_keyfile}: without it, unchanged, the vault does not open.")
    if changed.remembered == "updated":
        lines.append("The system keyring has the new credential.")
    elif changed.remembered:
        lines.append("The system keyring could not be updated: run `compartment unlock --remember`.")
    report(changed, lines)


def _ask_new() -> str:
    try:
        return ask_new_passphrase()
    except InvalidInput as error:
        raise InvalidInput(error.message, "Run this in one, or set COMPARTMENT_NEW_PASSPHRASE.") from None


@click.command()
@click.argument("path", type=click.Path())
@json_option
@pass_context
def backup(context: Context, path: str) -> None:
    """Write a verified, encrypted copy to a file or a folder."""
    vault = context.open()
    folder = os.path.dirname(absolute(path))
    had_folder = os.path.isdir(folder)
    with progress_line("Copying pages") as progress:
        made = vault.backup(path, progress=progress)
    lines = [f"Backed up to {made.path} ({made.size / 1e6:,.1f} MB), and verified."]
    if not had_folder:
        lines.append(
            f"There was no folder {folder}, so it was made. If you meant a drive, it is not mounted."
        )
    report(made, [*lines, dim(f"Head: {made.head}")])


@click.command("restore-backup")
@click.argument("backup", type=click.Path())
@click.option("--own-keyfile", type=click.Path(), help="The present file's keyfile, if it has another.")
@click.option("--revive", is_flag=True, help="Also bring back what was shredded or revoked since.")
@json_option
@pass_context
def restore_backup(context: Context, backup: str, own_keyfile: str | None, revive: bool) -> None:
    """Make a backup the vault, and set the present file aside.

    What that has shredded or revoked stays so. If its passphrase differs from the backup's, it is asked for,
    or read from COMPARTMENT_OTHER_PASSPHRASE.
    """
    from compartment.keeper.control import restore_backup

    passphrase = passphrase_of(vault_path(backup), "Passphrase of the backup")
    given, present = secret("COMPARTMENT_OTHER_PASSPHRASE"), vault_path(context.path)
    with progress_line("Copying pages") as progress:
        options: dict[str, Any] = {"keyfile": context.keyfile, "own_keyfile": own_keyfile, "revive": revive}
        restore = partial(restore_backup, backup, passphrase, present, progress=progress, **options)
        try:
            restored = restore(own_passphrase=given or None)
        except WrongPassphrase as error:
            if given or f"{present}," not in error.message or not can_ask():
                raise
            restored = restore(own_passphrase=ask_other(present))
    lines = [f"Restored {restored.path}, and verified. Run `compartment unlock` to use it."]
    if restored.erased:
        lines.append(f"Left out, as shredded since: {amounts(restored.erased)}.")
    if restored.unread:
        lines.append("Nothing could be read of the old file, so what it had shredded since is back.")
    if restored.revoked:
        lines.append(f"These tokens are revoked: {one_line(', '.join(restored.revoked))}.")
    if restored.set_aside:
        lines.append(f"The file that was there is now {restored.set_aside}.")
    report(restored, lines)


@click.command()
@head_option
@json_option
@pass_context
def verify(context: Context, head: str | None) -> None:
    """Check the pages, structure, indexes and audit log."""
    vault = context.open()
    with progress_line("Checks") as progress:
        checked = vault.verify(head=head, progress=progress)
    _report_check(checked)


def _report_check(checked: Verification) -> None:
    found = {problem.area for problem in checked.problems}
    rows = [(area, "ok") for area in checked.checked if area not in found]
    rows += [(problem.area, click.style(one_line(problem.message), fg="red")) for problem in checked.problems]
    remedies = dict.fromkeys(problem.remedy for problem in checked.problems)
    report(checked, [*table([*rows, ("head", checked.head)]), *remedies])
    if not checked.ok:
        click.get_current_context().exit(VaultDamaged.exit_status)


@click.command()
@click.argument("target", type=click.Path())
@json_option
@pass_context
def salvage(context: Context, target: str) -> None:
    """Copy what is readable of a damaged vault into a new one."""
    from compartment.vault import Vault

    secret = passphrase_of(context.path)
    with progress_line("Records copied") as progress:
        saved = Vault.salvage(context.path, target, secret, keyfile=context.keyfile, progress=progress)
    lines = [f"Copied to {saved.path}: {amounts(saved.copied) or 'nothing'}."]
    for name, ids in saved.lost.items():
        more = " (--json lists all)" if len(ids) > _IDS_SHOWN else ""
        lines.append(f"Lost {amounts({name: len(ids)})}: {' '.join(id[:8] for id in ids[:_IDS_SHOWN])}{more}")
    if unnamed := [name for name in saved.damaged if name not in saved.lost]:
        parts = ", ".join("the audit log" if name == "changes" else name for name in unnamed)
        lines.append(f"Read only in part: {parts}.")
    lines.append(
        "Merging a backup into it brings back what that holds." if saved.damaged else "No record was lost."
    )
    lines.append(dim(f"To use it: compartment restore-backup {shlex.quote(target)}"))
    report(saved, lines)


def ask_other(other: str) -> str:
    if not can_ask():
        raise WrongPassphrase(
            f"This vault's passphrase does not open {other}.",
            "Set COMPARTMENT_OTHER_PASSPHRASE, and give --other-keyfile if it has one.",
        )
    return str(click.prompt(f"Passphrase of {other}", hide_input=True, err=True))


def amounts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in counts.items())


@click.group()
def audit() -> None:
    """See who changed what and when, and check that record."""


@audit.command("log")
@click.option("--agent", help="Only this agent's changes.")
@click.option("--action", help="Only this kind of change, such as store or shred.")
@click.option("--record", metavar="ID", help="Only changes to this record.")
@since_option
@until_option
@paging_options
@json_option
@pass_context
def audit_log(context: Context, /, **filters: Any) -> None:
    """List changes, the newest first."""
    page = context.open().audit.log(**filters)
    report_page("entries", page, _entry_lines(page), "No changes.")


def _entry_lines(entries: list[AuditEntry]) -> Iterator[str]:
    for entry in entries:
        record = (entry.record or "")[: None if entry.table == "settings" else 8]
        what = one_line(f"{entry.action} {entry.table or ''} {record}")
        when = dim(
            f"{entry.number:>{len(str(entries[0].number))}}  {entry.at.astimezone():%Y-%m-%d %H:%M:%S}"
        )
        yield f"{when}  {what}" + (dim(f"  by {one_line(entry.agent)}") if entry.agent else "")


@audit.command("verify")
@head_option
@json_option
@pass_context
def audit_verify(context: Context, head: str | None) -> None:
    """Check the log's hash chain, and print its head to keep elsewhere."""
    _report_check(context.open().audit.verify(head=head))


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
