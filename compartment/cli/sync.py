"""Commands that make copies of a vault the same."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click

from compartment.cli.context import Context, given_passphrase, pass_context, passphrase_of
from compartment.cli.output import (
    counted,
    dry_run_option,
    json_option,
    machine_line,
    progress_line,
    report,
    table,
)
from compartment.cli.review import question_lines
from compartment.cli.safekeeping import amounts, ask_other
from compartment.errors import WrongPassphrase
from compartment.paths import secret, vault_path
from compartment.sync.records import Merged, Synced
from compartment.text.display import one_line


@click.command()
@click.argument("folder", type=click.Path(file_okay=False), required=False)
@click.option("--name", help="What the other machines call this one. By default, its host name.")
@click.option("--other-keyfile", type=click.Path(), help="The other machines' keyfile, if it is another.")
@click.option("--stop", is_flag=True, help="Leave the sync. The folder and the memories stay.")
@dry_run_option
@json_option
@pass_context
def sync(
    context: Context,
    folder: str | None,
    name: str | None,
    other_keyfile: str | None,
    stop: bool,
    dry_run: bool,
) -> None:
    """Keep this vault the same as your other machines'.

    FOLDER is one that Dropbox, iCloud, Syncthing, rclone, git or a USB stick carries. It gets ciphertext.
    After the first time, an unlocked vault syncs by itself. A new machine runs `init --from FOLDER`.
    """
    if stop and (folder or name or dry_run):
        raise click.UsageError("--stop goes alone.")
    vault = context.open()
    if stop:
        stopped = vault.stop_syncing()
        report(
            {"stopped": stopped}, "This vault no longer syncs." if stopped else "This vault does not sync."
        )
        return
    before = vault.status().sync if folder else None
    own, other = given_passphrase(), secret("COMPARTMENT_OTHER_PASSPHRASE")
    with progress_line("Syncing") as progress:
        attempt = partial(
            vault.sync, folder, name=name, keyfile=other_keyfile, dry_run=dry_run, progress=progress
        )
        while True:
            try:
                synced = attempt(passphrase=other or None, own_passphrase=own)
                break
            except WrongPassphrase as error:
                if not folder or "changed on another machine" in error.message:
                    raise
                if not own:
                    own = passphrase_of(context.path)
                elif not other and "files in" in error.message:
                    other = ask_other(folder)
                else:
                    raise
    report(synced, _synced_lines(synced, before.folder if before else synced.folder))


def _synced_lines(synced: Synced, earlier_folder: Path) -> Iterator[str]:
    dry_run = synced.received.dry_run
    if earlier_folder != synced.folder:
        verb = "would sync" if dry_run else "now syncs"
        yield one_line(f"This vault {verb} with {synced.folder}, and no longer with {earlier_folder}.")
    sent = ("Would send" if dry_run else "Sent", amounts(synced.sent))
    again = ("Sent again", "what the folder lacked" if synced.refilled else "")
    yield from table([*_taken_in(synced.received), sent, again]) or ["Nothing new, here or in the folder."]
    if not dry_run:
        yield from table(("machine", machine_line(machine)) for machine in synced.machines)
        if len(synced.machines) == 1:
            yield f"On another machine: compartment init --from {one_line(shlex.quote(str(synced.folder)))}"
    yield from (click.style(one_line(problem), fg="yellow") for problem in synced.problems)
    yield from _rivals(synced.received)


@click.command()
@click.argument("other", type=click.Path())
@click.option("--other-keyfile", type=click.Path(), help="The other vault's keyfile, if it has its own.")
@dry_run_option
@json_option
@pass_context
def merge(context: Context, other: str, other_keyfile: str | None, dry_run: bool) -> None:
    """Take in what another vault has stored, changed and erased.

    If its passphrase differs, it is asked for, or read from COMPARTMENT_OTHER_PASSPHRASE.
    """
    vault, own = context.open_with_passphrase()
    with progress_line("Merging") as progress:
        options: dict[str, Any] = {"keyfile": other_keyfile, "dry_run": dry_run, "progress": progress}
        given = secret("COMPARTMENT_OTHER_PASSPHRASE")
        try:
            merged = vault.merge(other, given or own, own_passphrase=own, **options)
        except WrongPassphrase as error:
            if given or vault_path(other) not in error.message:
                raise
            merged = vault.merge(other, ask_other(other), own_passphrase=own, **options)
    lines = table(_taken_in(merged)) or ["This vault has everything that the other has."]
    report(merged, [*lines, *_rivals(merged)])


def _taken_in(merged: Merged) -> list[tuple[str, str]]:
    return [
        ("Would add" if merged.dry_run else "Added", amounts(merged.added)),
        ("Would update" if merged.dry_run else "Updated", amounts(merged.updated)),
        ("Would erase" if merged.dry_run else "Erased", amounts(merged.erased)),
        ("Known to both", counted(merged.folded, "memory", "memories") if merged.folded else ""),
    ]


def _rivals(merged: Merged) -> Iterator[str]:
    for question in merged.rivals:
        yield from ("", *question_lines(question))
    if merged.rivals:
        yield f"\n`compartment review` {'would settle' if merged.dry_run else 'settles'} these."
