"""What a user probably meant by a command line that does not parse."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import click

# Other tools' words. The nearest spelling is no guide to them: that of `remove` is `restore`.
_SYNONYMS = {
    "store": ("add", "remember", "save"),
    "search": ("find", "query", "recall"),
    "forget": ("delete", "remove", "rm"),
    "get": ("show",),
    "list": ("ls",),
    "edit": ("update",),
    "init": ("create", "setup"),
    "unlock": ("open", "start"),
    "lock": ("close", "stop"),
    "integrate": ("connect", "install"),
    "tags": ("tag", "labels"),
    "restore": ("undo", "undelete"),
    "config": ("set", "settings"),
    "serve": ("mcp",),
    "--version": ("version",),
}
_ROOT_OPTIONS = ("--vault", "--keyfile")


def unknown_command(word: str, commands: Collection[str]) -> str:
    import difflib

    meant = [name for name, others in _SYNONYMS.items() if word.lower() in others]
    meant += difflib.get_close_matches(word.lower(), commands, n=1)
    return f"There is no command {word!r}." + (f" Did you mean {meant[0]!r}?" if meant else "")


@contextmanager
def explained() -> Iterator[None]:
    """Add the remedy to the two usage errors whose cause Click does not name."""
    try:
        yield
    except click.UsageError as error:
        if isinstance(error, click.NoSuchOption) and error.option_name in _ROOT_OPTIONS and error.ctx:
            program, _, command = error.ctx.command_path.partition(" ")
            message = (
                f"{error.option_name} goes before the command: {program} {error.option_name} PATH {command}"
            )
        elif error.message.startswith("Got unexpected extra argument"):
            remedy = "Put quotes around a text of several words."
            if error.ctx and error.ctx.info_name == "config" and error.ctx.params["name"] == "set":
                remedy = f"Leave out `set`: {error.ctx.command_path} NAME VALUE"
            message = f"{error.message}. {remedy}"
        else:
            raise
        raise click.UsageError(message, error.ctx) from None
