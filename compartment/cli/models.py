"""Commands for embedding models, and for the indexes made with them."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import click

from compartment.cli.context import Context, pass_context
from compartment.cli.output import counted, dry_run_option, json_option, progress_line, report, wants_json
from compartment.embedding.manifest import find_model, known_models
from compartment.reindex.records import Reindexed

_MEGABYTE = 1_000_000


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
    from compartment.embedding import install as installer

    model = find_model(name)
    if model.source and not folder and not wants_json() and model.state() != "installed":
        installer.require_tools(model)
        click.echo(f"Fetching {model.source.size // _MEGABYTE} MB of {model.source.repository}.", err=True)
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
