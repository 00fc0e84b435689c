"""Every command, under the heading that `--help` gives it, and where to load it from.

A front end adds its own by entry points:

- `compartment.commands.HEADING`, such as `compartment.commands.in_and_out`: a command under that heading
- `compartment.subcommands.GROUP`: a command inside an `OpenGroup`
- `compartment.after_init`: a function of the new vault's path, which may ask the user questions
"""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

#: The key in `Context.meta` that has the help describe every command.
ALL_COMMANDS = "compartment.all_commands"

SECTIONS = {
    "Everyday": {
        "init": "compartment.cli.setup:init",
        "unlock": "compartment.cli.locking:unlock",
        "lock": "compartment.cli.locking:lock",
        "status": "compartment.cli.overview:status",
        "store": "compartment.cli.writing:store",
        "search": "compartment.cli.reading:search",
        "list": "compartment.cli.reading:list_memories",
        "edit": "compartment.cli.writing:edit",
        "forget": "compartment.cli.forgetting:forget",
        "review": "compartment.cli.review:review",
    },
    "Vault": {
        "config": "compartment.cli.config:config",
        "completion": "compartment.cli.setup:completion",
        "help": "compartment.cli.setup:help_command",
    },
    "Memories": {
        "get": "compartment.cli.reading:get",
        "recent": "compartment.cli.reading:recent",
        "history": "compartment.cli.reading:history",
        "replace": "compartment.cli.review:replace",
        "profile": "compartment.cli.profile:profile",
        "projects": "compartment.cli.projects:projects",
        "restore": "compartment.cli.forgetting:restore",
        "expire": "compartment.cli.forgetting:expire",
        "namespaces": "compartment.cli.namespaces:namespaces",
        "conversations": "compartment.cli.conversations:conversations",
        "tags": "compartment.cli.namespaces:tags",
    },
    "Graph": {
        "link": "compartment.cli.graph:link",
        "relations": "compartment.cli.graph:relations",
        "unlink": "compartment.cli.graph:unlink",
    },
    "Agents": {
        "guard": "compartment.cli.guard:guard",
        "handoff": "compartment.cli.handoffs:handoff",
        "token": "compartment.cli.tokens:token",
    },
    "In and out": {
        "export": "compartment.cli.exporting:export",
    },
    "Safekeeping": {
        "backup": "compartment.cli.trust:backup",
        "restore-backup": "compartment.cli.trust:restore_backup",
        "verify": "compartment.cli.trust:verify",
        "salvage": "compartment.cli.trust:salvage",
        "merge": "compartment.cli.trust:merge",
        "audit": "compartment.cli.trust:audit",
        "passphrase": "compartment.cli.trust:passphrase",
    },
    "Artifacts": {
        "artifact": "compartment.cli.artifacts:artifact",
        "usage": "compartment.cli.usage:usage",
    },
    "Upkeep": {
        "models": "compartment.cli.models:models",
        "reindex": "compartment.cli.models:reindex",
        "retag": "compartment.cli.upkeep:retag",
        "atomize": "compartment.cli.upkeep:atomize",
        "opinions": "compartment.cli.upkeep:opinions",
        "pack": "compartment.cli.upkeep:pack",
    },
}


class OpenGroup(click.Group):
    """A group to which front ends can add commands."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*self.commands, *registered(f"subcommands.{self.name}")])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands:
            return self.commands[cmd_name]
        source = registered(f"subcommands.{self.name}").get(cmd_name)
        return load(source) if source else None


def sections() -> dict[str, dict[str, str]]:
    """Return `SECTIONS` with the front ends' commands added."""
    return {
        title: own | registered(f"commands.{title.lower().replace(' ', '_')}")
        for title, own in SECTIONS.items()
    }


def find_command(name: str) -> click.Command | None:
    # Reading the entry points is slow, so the core's own commands do without.
    source = _source_of(name, SECTIONS) or _source_of(name, sections())
    return load(source) if source else None


def _source_of(name: str, headings: dict[str, dict[str, str]]) -> str | None:
    return next((sources[name] for sources in headings.values() if name in sources), None)


def registered(group: str) -> dict[str, str]:
    return {point.name: point.value for point in _entry_points().select(group=f"compartment.{group}")}


def load(source: str) -> Any:
    module, attribute = source.split(":")
    return getattr(import_module(module), attribute)


@cache
def _entry_points() -> EntryPoints:
    from importlib.metadata import EntryPoints, distributions

    return EntryPoints(point for found in distributions() for point in found.entry_points)
