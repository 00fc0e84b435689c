"""Options that several commands share."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

from compartment.projects import project_root

Command = TypeVar("Command", bound=Callable[..., Any])

KINDS = click.Choice(["fact", "opinion"])

namespace_option = click.option("-n", "--namespace", help="The namespace.")


def project_meant(_ctx: click.Context, _parameter: click.Parameter, given: str | None) -> str | None:
    """Take the name of the current project, or the path of a project's folder, as that folder."""
    if not given or not os.path.isdir("."):
        return given
    if given.casefold() == os.path.basename(project_root(".")).casefold():
        return "."
    is_root = os.path.isdir(given) and (os.sep in given or project_root(given) == os.path.realpath(given))
    return os.path.abspath(given) if is_root else given


def project_option(help: str, default: str | None = None) -> Callable[[Command], Command]:
    help = f"{help} A label, a name or a folder."
    return click.option("--project", default=default, callback=project_meant, help=help)


def tags_option(help: str) -> Callable[[Command], Command]:
    return click.option(
        "-t",
        "--tag",
        "--tags",
        "tags",
        multiple=True,
        callback=lambda _ctx, _option, given: [tag for tags in given for tag in tags.split(",")],
        help=f"{help} Repeat it, or separate with commas.",
    )


def paging_options(command: Command) -> Command:
    cursor = click.option("--cursor", help="Go on after the page that gave this.")
    return click.option("--limit", default=50, show_default=True, help="How many to a page.")(cursor(command))


def origin_options(command: Command) -> Command:
    options = [
        click.option("-n", "--namespace", help="Only those in this namespace."),
        click.option("--agent", help="Only this agent's."),
        click.option("--since", metavar="DATE", help="Only those from this day or instant on."),
        click.option("--until", metavar="DATE", help="Only those up to this day or instant."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def filter_options(command: Command) -> Command:
    kind = click.option("--kind", type=KINDS, help="Only facts, or only opinions.")
    return tags_option("Only those with this tag.")(kind(origin_options(command)))
