"""The `compartment` command itself, and what a user probably meant by a line that does not parse."""

from __future__ import annotations

import io
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import click

from compartment import __version__
from compartment.cli.commands import ALL_COMMANDS, find_command, sections
from compartment.cli.context import Context
from compartment.cli.output import expect_json, report_error, usage_errors_as_json
from compartment.errors import VaultError
from compartment.paths import withhold_secrets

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


class _Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in sections().values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return find_command(cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        command = find_command(args[0])
        if command is None and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(unknown_command(args[0], self.list_commands(ctx)))
        if isinstance(command, click.Group) and args[1:2] == ["help"]:
            args = [args[0], *args[2:], "--help"]
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Describe the first section's commands and only name the rest, so that it fits a screen."""
        headings = sections()
        described = list(headings) if ctx.meta.get(ALL_COMMANDS) else list(headings)[:1]
        width = max(map(len, self.list_commands(ctx)))
        for title in described:
            commands = {name: command for name in headings.pop(title) if (command := find_command(name))}
            limit = formatter.width - width - 6
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), c.get_short_help_str(limit)) for name, c in commands.items()]
                )
        if headings:
            with formatter.section("More commands"):
                formatter.write_dl(
                    [(title.ljust(width), ", ".join(names)) for title, names in headings.items()]
                )
            formatter.write_paragraph()
            formatter.write_text("`compartment help COMMAND` explains one, and `help --all` describes each.")

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        expect_json(ctx, args)
        with usage_errors_as_json():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with usage_errors_as_json(), explained():
                return super().invoke(ctx)
        except VaultError as error:
            report_error(error)
            ctx.exit(error.exit_status)


@click.group(cls=_Root, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option("--vault", type=click.Path(), help="The vault file. [env: COMPARTMENT_VAULT]")
@click.option(
    "--keyfile",
    type=click.Path(),
    envvar="COMPARTMENT_KEYFILE",
    help="The second factor. [env: COMPARTMENT_KEYFILE]",
)
@click.version_option(__version__, message="compartment %(version)s")
@click.pass_context
def root(ctx: click.Context, vault: str | None, keyfile: str | None) -> None:
    """An encrypted, offline, single-file memory for AI agents.

    Start with `compartment demo`, or `compartment init`.
    """
    ctx.obj = Context(vault, keyfile)


def run() -> None:
    # Memories are in any language, whatever the console's code page is.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    withhold_secrets()
    # On Windows, click would expand `$NAME`, `%NAME%` and wildcards, in a memory's text as in a path.
    root(prog_name="compartment", windows_expand_args=False)
