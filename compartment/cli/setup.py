"""Commands for a first run."""

from __future__ import annotations

import os
from pathlib import Path

import click
from click.shell_completion import get_completion_class

from compartment.cli.commands import ALL_COMMANDS, load, registered
from compartment.cli.context import Context, pass_context
from compartment.cli.output import json_option, report, wants_json
from compartment.cli.passphrases import ask_new_passphrase, given_passphrase
from compartment.errors import FileUnusable
from compartment.keeper.control import lock, unlock
from compartment.vault import Vault

_SHELLS = ("bash", "zsh", "fish")
# A plain zsh has not started its completion system.
_START_ZSH_COMPLETION = "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }"


@click.command()
@click.option("--model", default="english", show_default=True, help="The embedding model.")
@click.option("--keyfile", type=click.Path(), help="A file of yours that is needed beside the passphrase.")
@click.option("--no-unlock", is_flag=True, help="Leave the new vault locked.")
@click.option("--no-integrate", is_flag=True, help="Do not offer to connect the agents on this machine.")
@json_option
@pass_context
def init(context: Context, model: str, keyfile: str | None, no_unlock: bool, no_integrate: bool) -> None:
    """Create a vault and unlock it."""
    from compartment.embedding.language import user_speaks_english
    from compartment.embedding.manifest import find_model, switching_hint
    from compartment.storage.database import refuse_existing

    if not os.path.exists(context.path):
        # The keeper of a deleted vault may not have noticed yet.
        lock(context.path)
    refuse_existing(Path(context.path))
    # A model or a keyfile that is not there is refused before the passphrase is asked for.
    find_model(model).identity()
    keyfile = keyfile or context.keyfile
    if keyfile and not os.path.exists(os.path.expanduser(keyfile)):
        raise FileUnusable(
            f"There is no keyfile at {keyfile}.",
            "Name a file that you have, or make one: openssl rand -out FILE 32",
        )
    passphrase = given_passphrase() or ask_new_passphrase()
    Vault.create(context.path, passphrase, model=model, keyfile=keyfile).close()
    if not no_unlock:
        unlock(passphrase, context.path, keyfile=keyfile)
    lines = [f"Created {context.path}" + ("." if no_unlock else ", and unlocked it.")]
    if keyfile:
        lines.append(f"Keep a copy of {keyfile}: without it, unchanged, the vault does not open.")
    if find_model(model).latin_only and not user_speaks_english():
        lines.append(f"The {model} model understands English only. {switching_hint()}")
    lines.append('Try: compartment store "The staging API listens on port 8443."')
    report({"path": context.path, "model": model, "locked": no_unlock}, lines)
    if not (no_integrate or wants_json()):
        for source in registered("after_init").values():
            load(source)(context.path)


def _commands_below(ctx: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
    root = ctx.find_root()
    assert isinstance(root.command, click.Group)
    return [name for name in root.command.list_commands(root) if name.startswith(start)]


@click.command("help")
@click.argument("words", metavar="[COMMAND]...", nargs=-1, shell_complete=_commands_below)
@click.option("-a", "--all", "everything", is_flag=True, help="Describe every command.")
@click.pass_context
def help_command(ctx: click.Context, words: tuple[str, ...], everything: bool) -> None:
    """Explain a command."""
    ctx.meta[ALL_COMMANDS] = everything
    about = ctx.find_root()
    for word in words:
        if not isinstance(about.command, click.Group):
            break
        name, command, _ = about.command.resolve_command(about, [word])
        assert command
        about = click.Context(command, parent=about, info_name=name)
    click.echo(about.get_help())


@click.command()
@click.argument("shell", type=click.Choice(_SHELLS), required=False)
@click.pass_context
def completion(ctx: click.Context, shell: str | None) -> None:
    """Print the script for tab completion.

    In your shell's start-up file: eval "$(compartment completion bash)"
    """
    shell = shell or Path(os.environ.get("SHELL", "")).name
    if (writer := get_completion_class(shell)) is None:
        raise click.UsageError(f"Name your shell: {', '.join(_SHELLS)}.")
    click.echo(
        writer(ctx.find_root().command, {}, "compartment", "_COMPARTMENT_COMPLETE")
        .source()
        .replace("#compdef compartment\n", f"#compdef compartment\n{_START_ZSH_COMPLETION}\n")
    )
