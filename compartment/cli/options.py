"""Options that several commands share."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

from compartment.cli.labels import LabelOption
from compartment.projects import project_root

Command = TypeVar("Command", bound=Callable[..., Any])

KINDS = click.Choice(["fact", "opinion"])

_WHEN = "a date, a time, an age such as 7d, or words such as monday or 'last week'"


def namespace_with(help: str) -> Callable[[Command], Command]:
    return click.option("-n", "--namespace", cls=LabelOption, label="namespace", help=help)


def namespace_option(command: Command) -> Command:
    return namespace_with("The namespace.")(command)


def limit_option(
    default: int, help: str = "The most to show.", name: str = "limit"
) -> Callable[[Command], Command]:
    """Every command that shows several things takes the same flags. `name` is the library's argument."""
    return click.option("-k", "--limit", "--top-k", name, default=default, show_default=True, help=help)


def since_option(command: Command) -> Command:
    return click.option("--since", metavar="WHEN", help=f"Only from then on: {_WHEN}.")(command)


def until_option(command: Command) -> Command:
    return click.option("--until", metavar="WHEN", help="Only up to then.")(command)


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
    return click.option(
        "--project", cls=LabelOption, label="project", default=default, callback=project_meant, help=help
    )


def tags_option(help: str) -> Callable[[Command], Command]:
    return click.option(
        "-t",
        "--tag",
        "--tags",
        "tags",
        cls=LabelOption,
        label="tag",
        multiple=True,
        callback=lambda _ctx, _option, given: [tag for tags in given for tag in tags.split(",")],
        help=f"{help} Repeat it, or separate with commas.",
    )


def paging_options(command: Command) -> Command:
    cursor = click.option("--cursor", help="Go on after the page that gave this.")
    return limit_option(50, "How many to a page.")(cursor(command))


def origin_options(command: Command) -> Command:
    options: list[Callable[[Command], Command]] = [
        namespace_with("Only those in this namespace."),
        click.option("--agent", cls=LabelOption, label="agent", help="Only this agent's."),
        since_option,
        until_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def filter_options(command: Command) -> Command:
    kind = click.option("--kind", type=KINDS, help="Only facts, or only opinions.")
    return tags_option("Only those with this tag.")(kind(origin_options(command)))
