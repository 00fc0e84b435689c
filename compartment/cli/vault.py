"""Commands for the vault as a whole: making, unlocking and locking it, its status and its settings."""

from __future__ import annotations

import json
import os
import shlex
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.shell_completion import get_completion_class

from compartment.cli.commands import ALL_COMMANDS, load, registered
from compartment.cli.context import (
    Context,
    ask_new_passphrase,
    ask_passphrase,
    given_passphrase,
    pass_context,
    with_passphrase,
)
from compartment.cli.output import (
    counted,
    dim,
    json_option,
    machine_line,
    progress_line,
    report,
    table,
    wants_json,
)
from compartment.core.settings import DEFINITIONS, definition
from compartment.errors import FileUnusable, InvalidInput, Locked, VaultError, VaultExists, WrongPassphrase
from compartment.keeper import control, remembered
from compartment.keeper.control import connect
from compartment.keeper.exchange import no_keeper
from compartment.records import Status, plain
from compartment.text.display import one_line
from compartment.vault import Vault

_SHELLS = ("bash", "zsh", "fish")
# A plain zsh has not started its completion system.
_START_ZSH_COMPLETION = "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }"

_WIDEST_COLUMN = 24


@click.command()
@click.option("--model", default="english", show_default=True, help="The embedding model.")
@click.option("--keyfile", type=click.Path(), help="A file of yours that is needed beside the passphrase.")
@click.option("--from", "folder", type=click.Path(), help="Join the machines that sync through this folder.")
@click.option("--no-unlock", is_flag=True, help="Leave the new vault locked.")
@click.option("--no-integrate", is_flag=True, help="Do not offer to connect the agents on this machine.")
@json_option
@pass_context
def init(
    context: Context, model: str, keyfile: str | None, folder: str | None, no_unlock: bool, no_integrate: bool
) -> None:
    """Create a vault and unlock it."""
    from compartment.embedding.manifest import find_model, switching_hint
    from compartment.storage.database import refuse_existing
    from compartment.text.language import user_speaks_english

    if folder and model != "english":
        raise click.UsageError("--from takes the model of the other machines, so leave --model out.")
    if folder and os.path.exists(context.path):
        raise VaultExists(
            f"{context.path} already exists, and is left as it is.",
            f"To join with it, run `compartment sync {shlex.quote(folder)}`.",
        )
    if not os.path.exists(context.path):
        # The keeper of a deleted vault may not have noticed yet.
        control.lock(context.path)
    refuse_existing(Path(context.path))
    # A model or a keyfile that is not there is refused before the passphrase is asked for.
    find_model(model).identity()
    keyfile = keyfile or context.keyfile
    if keyfile and not os.path.exists(os.path.expanduser(keyfile)):
        raise FileUnusable(
            f"There is no keyfile at {keyfile}.",
            "Name a file that you have, or make one: openssl rand -out FILE 32",
        )
    if folder:
        passphrase = ask_passphrase("Passphrase of the other machines")
        with progress_line("Joining") as progress:
            vault = Vault.join(folder, context.path, passphrase, keyfile=keyfile, progress=progress)
    else:
        passphrase = given_passphrase() or ask_new_passphrase()
        vault = Vault.create(context.path, passphrase, model=model, keyfile=keyfile)
    with vault:
        made = vault.status()
    model = made.model
    if not no_unlock:
        control.unlock(passphrase, context.path, keyfile=keyfile)
    lines = [f"Created {context.path}" + ("." if no_unlock else ", and unlocked it.")]
    if keyfile:
        lines.append(f"Keep a copy of {keyfile}: without it, unchanged, the vault does not open.")
    if find_model(model).latin_only and not user_speaks_english():
        lines.append(f"The {model} model understands English only. {switching_hint()}")
    if made.sync:
        lines.append(
            f"It has {counted(made.memories, 'memory', 'memories')}, and syncs with {made.sync.folder}."
        )
        lines += map(one_line, made.sync.problems)
    else:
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


@click.command()
@click.option(
    "--remember", is_flag=True, help="Keep the passphrase in the system keyring, to open after a reboot."
)
@json_option
@pass_context
def unlock(context: Context, remember: bool) -> None:
    """Open the vault for every agent, until it is locked."""
    if not os.path.exists(context.path):
        raise no_keeper(context.path)
    given = given_passphrase()
    if not (given or remember) and control.is_unlocked(context.path):
        report({"locked": False}, "The vault is already unlocked.")
        return
    attempt = partial(_unlock, context, remember)
    if given:
        attempt(given)
    elif remember or not _unlock_from_keyring(context.path):
        with_passphrase(attempt)
    after = " After a reboot it opens by itself, unless it was locked." if remember else ""
    report({"locked": False}, f"Unlocked.{after}")


def _unlock(context: Context, remember: bool, passphrase: str) -> None:
    try:
        control.unlock(passphrase, context.path, keyfile=context.keyfile, remember=remember)
    except VaultError as error:
        if remember and not isinstance(error, WrongPassphrase) and control.is_unlocked(context.path):
            click.echo("The vault is unlocked, but this passphrase was not put in the keyring.", err=True)
        raise


def _unlock_from_keyring(path: str) -> bool:
    if credential := remembered.recall(path):
        try:
            control.unlock(credential.passphrase, path, keyfile=credential.keyfile)
        except WrongPassphrase:
            click.echo("The remembered passphrase no longer opens the vault.", err=True)
        else:
            return True
    return False


@click.command()
@click.option("--forget", is_flag=True, help="Also take a remembered passphrase out of the system keyring.")
@json_option
@pass_context
def lock(context: Context, forget: bool) -> None:
    """Close the vault to every agent, at once."""
    was_unlocked = control.lock(context.path)
    lines = ["Locked." if was_unlocked else "The vault is already locked."]
    if forget and remembered.forget(context.path):
        lines.append("The passphrase is no longer in the system keyring.")
    elif not (was_unlocked or os.path.exists(context.path)):
        # After a slip in the path, the vault that was meant is still open.
        raise no_keeper(context.path)
    report({"locked": True}, lines)


@click.command()
@json_option
@pass_context
def status(context: Context) -> None:
    """Show the vault's path, lock and contents."""
    try:
        vault, locked = connect(context.path), False
    except Locked:
        if not (passphrase := given_passphrase()):
            rows = [("vault", context.path), ("state", "locked: run `compartment unlock`")]
            report({"path": context.path, "locked": True}, table(rows))
            return
        vault, locked = Vault.open(context.path, passphrase, keyfile=context.keyfile), True
    with vault:
        found, advice = vault.status(), vault._model_advice()
    report({**plain(found), "locked": locked, "advice": advice}, _lines(found, locked, advice))


def _index(found: Status) -> str:
    building = "" if found.index_progress is None else f", until hnsw is built ({found.index_progress:.0%})"
    return found.index + building


def _unjudged(found: Status) -> str | None:
    waiting = counted(count := max(found.unjudged, found.unread), "memory", "memories")
    return (
        f"{waiting}: in the keeper's idle time, or by `compartment review --scan`"
        if found.unjudged or count > 20
        else None
    )


def _lines(found: Status, locked: bool, advice: str | None) -> list[str]:
    return table(
        [
            ("vault", f"{found.path} ({found.size / 1e6:,.1f} MB)"),
            ("state", "locked; opened for this command alone" if locked else "unlocked"),
            (
                "memories",
                f"{found.memories:,} live, {found.superseded:,} replaced, {found.in_bin:,} in the bin",
            ),
            (
                "to review",
                f"{counted(found.to_review, 'question')}: run `compartment review`"
                if found.to_review
                else None,
            ),
            ("to judge", _unjudged(found)),
            ("reference", counted(found.reference_facts, "fact") if found.reference_facts else None),
            ("model", f"{found.model} ({found.model_sha256[:12]})"),
            ("index", _index(found)),
            ("sync", found.sync and found.sync.folder),
            *(("machine", machine_line(machine)) for machine in (found.sync.machines if found.sync else ())),
            ("problem", found.model_problem),
            *(("problem", problem) for problem in found.problems),
            *(("problem", one_line(problem)) for problem in (found.sync.problems if found.sync else ())),
            ("advice", advice),
        ]
    )


# Unknown options pass, so that a negative value is refused for what it is.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument(
    "name",
    required=False,
    shell_complete=lambda _c, _p, start: [n for n in DEFINITIONS if n.startswith(start)],
)
@click.argument("value", required=False)
@click.option("--reset", is_flag=True, help="Return the setting to its default.")
@json_option
@pass_context
def config(context: Context, name: str | None, value: str | None, reset: bool) -> None:
    """Show the settings, show one, or change one."""
    if reset and (name is None or value is not None):
        raise click.UsageError("--reset takes the name of a setting and no value.")
    if name is None:
        current = dict(context.open().settings)
        width = min(_WIDEST_COLUMN, max(len(_shown(item)) for item in current.values()))
        rows = [
            (key, f"{_shown(item):{width}}  {dim(DEFINITIONS[key].meaning)}") for key, item in current.items()
        ]
        report(current, table(rows))
        return
    default = definition(name).default
    settings = context.open().settings
    if reset:
        del settings[name]
    elif value is not None:
        settings[name] = _parsed(name, value, default)
    shown = _shown(settings[name])
    report({name: settings[name]}, shown if value is None and not reset else f"{name} is now {shown}.")


def _parsed(name: str, text: str, default: object) -> Any:
    if isinstance(default, list):
        return [item.strip() for item in text.split(",") if item.strip()]
    kind = {bool: click.BOOL, int: click.INT, float: click.FLOAT}[type(default)]
    try:
        return kind.convert(text, None, None)
    except click.BadParameter:
        wanted = {bool: "on or off", int: "a whole number", float: "a number"}[type(default)]
        raise InvalidInput(f"`{name}` must be {wanted}, not {text!r}.") from None


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list):
        return one_line(",".join(value)) or "none"
    return json.dumps(value).removesuffix(".0")
