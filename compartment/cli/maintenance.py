"""Commands for models, indexes, automatic tags, splitting, opinions and packs."""

from __future__ import annotations

import json
import os
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from compartment.cli.context import Context, pass_context, text_argument
from compartment.cli.options import namespace_option, project_option, tags_option
from compartment.cli.output import (
    counted,
    dim,
    dry_run_option,
    json_option,
    memory_line,
    progress_line,
    report,
    table,
    wants_json,
)
from compartment.embedding.manifest import find_model, known_models
from compartment.errors import Conflict, InvalidInput, ModelUnavailable, require_extra
from compartment.files import read_user_file, write_atomically
from compartment.packs.files import facts_in
from compartment.records import Memory, Retagged
from compartment.reindex.records import Reindexed
from compartment.text.cleaning import decode_text
from compartment.text.display import one_line

_SHOWN = 50
_MAX_FILE_BYTES = 32 * 1024 * 1024

_MEGABYTE = 1_000_000


@click.command()
@click.option("--prune", is_flag=True, help="Remove the added tags. Given ones stay.")
@namespace_option
@dry_run_option
@json_option
@pass_context
def retag(context: Context, prune: bool, namespace: str | None, dry_run: bool) -> None:
    """Tag memories, learning from the tags that were given."""
    with progress_line("Tagging") as progress:
        changes = context.open().retag(dry_run, prune=prune, namespace=namespace, progress=progress)
    summary = f"{'Would retag' if dry_run else 'Retagged'} {counted(len(changes), 'memory', 'memories')}."
    more = [dim(f"and {len(changes) - _SHOWN:,} more, which --json lists")] if len(changes) > _SHOWN else []
    report(changes, [*map(_retagged_line, changes[:_SHOWN]), *more, summary])


def _retagged_line(change: Retagged) -> str:
    tags = " ".join([*(f"+{tag}" for tag in change.added), *(f"-{tag}" for tag in change.removed)])
    return f"{click.style(change.id[:8], fg='cyan')}  {one_line(tags)}  {dim(one_line(change.text, 80))}"


@click.command()
@click.option("--plan", metavar="FILE", help="Apply these splits: the output of --dry-run --json, edited.")
@click.option("--max-chars", type=int, help="The longest piece.  [default: max_memory_chars]")
@namespace_option
@dry_run_option
@json_option
@pass_context
def atomize(context: Context, /, plan: str | None, dry_run: bool, **options: Any) -> None:
    """Split memories that hold several claims."""
    wanted = None if plan is None else _read_plan(plan)
    with progress_line("Splitting") as progress:
        splits = context.open().atomize(wanted, dry_run=dry_run, progress=progress, **options)
    lines = []
    for split in splits:
        lines.append(f"{click.style(split.id[:8], fg='cyan')}  {dim(one_line(split.text, 80))}")
        lines += (f"  - {one_line(piece)}" for piece in split.pieces)
    report(
        splits,
        [*lines, f"{'Would split' if dry_run else 'Split'} {counted(len(splits), 'memory', 'memories')}."],
    )


def _read_plan(path: str) -> dict[str, Any]:
    try:
        plan = json.loads(_read(path))
        return plan if isinstance(plan, dict) else {entry["id"]: entry["pieces"] for entry in plan}
    except (json.JSONDecodeError, TypeError, KeyError, RecursionError):
        raise InvalidInput(
            f"{path} is not a plan.",
            'Give JSON like [{"id": "3f2a9c1d", "pieces": ["One claim.", "Another."]}].',
        ) from None


def _read(path: str) -> str:
    return text_argument(path) if path == "-" else decode_text(read_user_file(path, _MAX_FILE_BYTES), path)


@click.group()
def opinions() -> None:
    """Choose between opinions that overlap."""


@opinions.command()
@namespace_option
@dry_run_option
@json_option
@pass_context
def audit(context: Context, namespace: str | None, dry_run: bool) -> None:
    """Show groups of overlapping opinions. At a terminal, choose which to keep."""
    vault = context.open()
    with progress_line("Comparing") as progress:
        groups = vault.opinions.audit(namespace=namespace, progress=progress)
    if not groups or dry_run or wants_json() or not sys.stdin.isatty():
        hint = "To let one replace others: compartment opinions settle KEEP RETIRE..."
        lines = [line for group in groups for line in (*map(memory_line, group), "")]
        report(groups, [*lines, hint] if groups else "No opinions overlap.")
        return
    for group in groups:
        if kept := _choose(group):
            retired = vault.opinions.settle(kept.id, [other.id for other in group if other != kept])
            click.echo(f"Retired {counted(len(retired), 'opinion')} into its history.")


def _choose(group: list[Memory]) -> Memory | None:
    click.echo()
    for number, opinion in enumerate(group, 1):
        click.echo(f"{number}. {memory_line(opinion)}")
    choices = click.Choice(["all", *(str(number) for number in range(1, len(group) + 1))])
    answer = click.prompt("Keep", type=choices, default="all")
    return None if answer == "all" else group[int(answer) - 1]


@opinions.command()
@click.argument("keep")
@click.argument("retire", nargs=-1, required=True)
@dry_run_option
@json_option
@pass_context
def settle(context: Context, keep: str, retire: tuple[str, ...], dry_run: bool) -> None:
    """Let the opinion KEEP replace the others."""
    retired = context.open().opinions.settle(keep, retire, dry_run=dry_run)
    report(retired, [f"{'Would retire' if dry_run else 'Retired'}: {memory_line(old)}" for old in retired])


@click.group()
def pack() -> None:
    """Add, export, list and remove read-only reference facts."""


@pack.command()
@click.argument("name")
@click.option(
    "--file", metavar="FILE", help="The facts, one a line. Without it, NAME is a shipped pack or a file."
)
@click.option("--trust", metavar="FINGERPRINT", help="Trust the signer of this .pack file, from now on.")
@namespace_option
@dry_run_option
@json_option
@pass_context
def add(
    context: Context, name: str, file: str | None, trust: str | None, namespace: str | None, dry_run: bool
) -> None:
    """Install a pack, in place of any earlier edition."""
    if file is None and (trust or Path(name).suffix):
        name, file = Path(name).stem.replace(" ", "-"), name
    vault = context.open()
    with progress_line("Adding") as progress:
        text = None if file is None else _read(file)
        how: dict[str, Any] = {"namespace": namespace, "dry_run": dry_run, "progress": progress}
        if trust or str(file).endswith(".pack") or (text or "").lstrip().startswith("{"):
            added = vault.packs.add_signed(text or "", trust=trust, **how)
        else:
            added = vault.packs.add(name, None if text is None else facts_in(text), **how)
    lines = [f"{'Would add' if dry_run else 'Added'} the pack {added.name}: {counted(added.facts, 'fact')}."]
    if not vault.settings["reference_facts"]:
        lines.append("Searches take it in after `compartment config reference_facts on`.")
    report(added, lines)


@pack.command()
@click.argument("file", type=click.Path())
@click.argument("ids", nargs=-1)
@tags_option("Only memories with this tag.")
@project_option("Only this project's memories.")
@namespace_option
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
@json_option
@pass_context
def export(context: Context, /, file: str, ids: tuple[str, ...], overwrite: bool, **chosen: Any) -> None:
    """Write chosen memories as a signed, unencrypted pack, named after FILE."""
    if os.path.lexists(file) and not overwrite:
        raise Conflict(f"{file} already exists.", "Choose another name, or pass --overwrite.")
    vault, passphrase = context.open_with_passphrase()
    signed = vault.packs.export(Path(file).stem.replace(" ", "-"), passphrase, ids, **chosen)
    with write_atomically(file, overwrite=overwrite) as out:
        out.write(signed.document.encode())
    quoted = shlex.quote(Path(file).name)
    lines = [
        f"Wrote {counted(len(signed.facts), 'fact')} to {file}, in plain text.",
        f"A teammate adds it with: compartment pack add {quoted} --trust {signed.signer}",
    ]
    if left_out := signed.left_out:
        named = ", ".join(id[:8] for id in left_out[:10]) + ("…" if left_out[10:] else "")
        amount = counted(len(left_out), "memory", "memories")
        lines.insert(1, f"Left out {amount} as expiring, quarantined or replaced: {named}")
    written = {"path": file, "name": signed.name, "facts": len(signed.facts), "signer": signed.signer}
    report(written | {"left_out": left_out}, lines)


@pack.command("list")
@json_option
@pass_context
def list_packs(context: Context) -> None:
    """Show the installed packs, and those that can be added by name."""
    packs = context.open().packs.list()
    states = {True: "installed", False: "not installed"}
    rows = []
    for it in packs:
        signed = f", signed by {one_line(it.signer)}" if it.signer else ""
        rows.append((one_line(it.name), f"{counted(it.facts, 'fact')}, {states[it.installed]}{signed}"))
    report(packs, table(rows))


@pack.command()
@click.argument("name")
@dry_run_option
@json_option
@pass_context
def remove(context: Context, name: str, dry_run: bool) -> None:
    """Remove a pack."""
    with progress_line("Removing") as progress:
        removed = context.open().packs.remove(name, dry_run=dry_run, progress=progress)
    verb = "Would remove" if dry_run else "Removed"
    report(removed, f"{verb} the pack {one_line(name)}: {counted(removed.facts, 'fact')}.")


@click.group()
def models() -> None:
    """List and install embedding models."""


@models.command("list")
@json_option
def list_models() -> None:
    """Show each model, and whether it is ready to use."""
    found = [
        {
            "name": model.name,
            "state": model.state(),
            "title": model.title,
            "licence": model.licence,
            "sha256": model.sha256,
            "path": model.folder,
            "download_bytes": model.source.size if model.source else 0,
        }
        for model in known_models().values()
    ]
    report(found, ("{name:14}{state:15}{title} ({licence})".format_map(model) for model in found))


@models.command()
@click.argument(
    "name", shell_complete=lambda _c, _p, start: [n for n in known_models() if n.startswith(start)]
)
@click.option(
    "--from",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Take the publisher's files from this folder, and use no network.",
)
@json_option
def install(name: str, folder: Path | None) -> None:
    """Download a model, check it, and prepare it for this machine.

    This is the only command that uses the network. HF_ENDPOINT names a mirror of the model hub.
    """
    model, agreement = find_model(name), None
    if not model.source and model.state() != "bundled":
        raise ModelUnavailable(f"The {model.name} model comes with Compartment, but its file is damaged.")
    if model.source and model.state() != "installed":
        # The installer imports what the extra brings.
        require_extra("multilingual", f"Installing the {model.name} model")
        from compartment.embedding import install as installer

        if not folder and not wants_json():
            click.echo(
                f"Fetching {model.source.size // _MEGABYTE} MB of {model.source.repository}.", err=True
            )
        with progress_line("Megabytes checked") as show:
            agreement = installer.install(
                model, folder, lambda done, of: show(done // _MEGABYTE, of // _MEGABYTE)
            )
    if agreement is None:
        lines = [f"The {name} model is already installed."]
    else:
        lines = [
            f"Installed the {name} model in {model.folder}.",
            f"It agrees with the publisher's float model to a cosine of {agreement:.4f}.",
        ]
    lines += [
        f"For a new vault:    compartment init --model {name}",
        f"For one you have:   compartment reindex --re-embed --model {name}",
    ]
    report({"name": name, "path": model.folder, "changed": agreement is not None, "cosine": agreement}, lines)


@click.command()
@click.option("--re-embed", is_flag=True, help="Make every vector anew.")
@click.option("--model", metavar="NAME", help="Move the vault to this model.")
@dry_run_option
@json_option
@pass_context
def reindex(context: Context, re_embed: bool, model: str | None, dry_run: bool) -> None:
    """Rebuild the search indexes, or change the model.

    Agents go on working meanwhile. If it is cut short, the same command carries on from there.
    """
    if model is not None:
        # A model that is not there is refused before the passphrase is asked for.
        find_model(model).identity()
    vault = context.open()
    with progress_line("Reindexing") as progress:
        done = vault.reindex(re_embed=re_embed, model=model, dry_run=dry_run, progress=progress)
    report(done, _lines(done))


def _lines(done: Reindexed) -> Iterator[str]:
    corrected, embedded = ("would correct", "Would embed") if done.dry_run else ("corrected", "Embedded")
    yield f"Checked the keywords of {counted(done.passages, 'passage')}, and {corrected} {done.rekeyed:,}."
    if done.embedded or done.resumed:
        earlier = f"; {done.resumed:,} more were ready from an earlier run" if done.resumed else ""
        yield f"{embedded} {counted(done.embedded, 'passage')} with the {done.model} model{earlier}."
    if done.model != done.previous_model:
        verb = "would use" if done.dry_run else "now uses"
        yield f"The vault {verb} the {done.model} model in place of {done.previous_model}."
