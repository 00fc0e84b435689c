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
        "init": "compartment.cli.vault:init",
        "unlock": "compartment.cli.vault:unlock",
        "lock": "compartment.cli.vault:lock",
        "status": "compartment.cli.vault:status",
        "store": "compartment.cli.memories:store",
        "search": "compartment.cli.memories:search",
        "list": "compartment.cli.memories:list_memories",
        "edit": "compartment.cli.memories:edit",
        "forget": "compartment.cli.memories:forget",
        "review": "compartment.cli.review:review",
    },
    "Vault": {
        "config": "compartment.cli.vault:config",
        "completion": "compartment.cli.vault:completion",
        "help": "compartment.cli.vault:help_command",
    },
    "Memories": {
        "get": "compartment.cli.memories:get",
        "recent": "compartment.cli.memories:recent",
        "history": "compartment.cli.memories:history",
        "replace": "compartment.cli.review:replace",
        "pin": "compartment.cli.memories:pin",
        "unpin": "compartment.cli.memories:unpin",
        "projects": "compartment.cli.labels:projects",
        "restore": "compartment.cli.memories:restore",
        "expire": "compartment.cli.memories:expire",
        "namespaces": "compartment.cli.labels:namespaces",
        "conversations": "compartment.cli.conversations:conversations",
        "tags": "compartment.cli.labels:tags",
    },
    "Graph": {
        "about": "compartment.cli.graph:about",
        "entity": "compartment.cli.graph:entity",
        "link": "compartment.cli.graph:link",
        "relations": "compartment.cli.graph:relations",
        "unlink": "compartment.cli.graph:unlink",
    },
    "Agents": {
        "brief": "compartment.cli.briefing:brief",
        "recall": "compartment.cli.briefing:recall",
        "told": "compartment.cli.briefing:told",
        "profile": "compartment.cli.briefing:profile",
        "guard": "compartment.cli.guard:guard",
        "handoff": "compartment.cli.handoffs:handoff",
        "token": "compartment.cli.tokens:token",
    },
    "In and out": {
        "export": "compartment.cli.safekeeping:export",
    },
    "Safekeeping": {
        "backup": "compartment.cli.safekeeping:backup",
        "restore-backup": "compartment.cli.safekeeping:restore_backup",
        "verify": "compartment.cli.safekeeping:verify",
        "salvage": "compartment.cli.safekeeping:salvage",
        "merge": "compartment.cli.sync:merge",
        "sync": "compartment.cli.sync:sync",
        "audit": "compartment.cli.safekeeping:audit",
        "passphrase": "compartment.cli.safekeeping:passphrase",
    },
    "Artifacts": {
        "artifact": "compartment.cli.artifacts:artifact",
        "usage": "compartment.cli.artifacts:usage",
    },
    "Upkeep": {
        "models": "compartment.cli.maintenance:models",
        "reindex": "compartment.cli.maintenance:reindex",
        "retag": "compartment.cli.maintenance:retag",
        "atomize": "compartment.cli.maintenance:atomize",
        "opinions": "compartment.cli.maintenance:opinions",
        "pack": "compartment.cli.maintenance:pack",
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
