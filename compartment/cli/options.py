"""Options that commands share, and completing or missing the namespaces, tags and projects in them."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import click

from compartment.errors import VaultError
from compartment.repositories import name_in, project_root
from compartment.text.display import one_line

if TYPE_CHECKING:
    from compartment.vault import Vault

Label = Literal["namespace", "tag", "project", "agent"]

_STATES: tuple[Literal["live", "superseded", "bin"], ...] = ("live", "superseded", "bin")

Command = TypeVar("Command", bound=Callable[..., Any])

KINDS = click.Choice(["fact", "opinion"])

_WHEN = "a date, a time, an age such as 7d, or words such as monday or 'last week'"


class LabelOption(click.Option):
    """An option whose value is one of the vault's labels, or several."""

    def __init__(self, *arguments: Any, label: Label, **settings: Any) -> None:
        super().__init__(*arguments, shell_complete=completer(label), **settings)
        self.label = label


def completer(label: Label) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(ctx: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
        from compartment.keeper.control import connect

        # The Tab key never asks for the passphrase, nor puts off the automatic lock.
        with suppress(VaultError), connect(ctx.find_root().params.get("vault"), background=True) as vault:
            return [name for name in _in_use(vault, label) if name.startswith(start) and name.isprintable()]
        return []

    return complete


@contextmanager
def noting_unknown(ctx: click.Context, vault: Vault) -> Iterator[None]:
    """After a command, name the labels that it was given and that nothing has, and a project that it made."""
    unknown = [(label, name) for label, name in _given(ctx) if not _exists(vault, label, name)]
    yield
    with suppress(VaultError):
        for label, name in unknown:
            if not _exists(vault, label, name) and name not in (known := _in_use(vault, label)):
                click.echo(one_line(_note(ctx, label, name, known)), err=True)
            elif label == "project":
                click.echo(one_line(_new_project(vault, name)), err=True)


def _new_project(vault: Vault, name: str) -> str:
    import difflib

    label = vault.projects.resolve(name, dry_run=True).label
    others = {name_in(it): it for it in _in_use(vault, "project") if it != label}
    said = f"The project {label[:80]!r} is new."
    if close := difflib.get_close_matches(label, others, n=1, cutoff=0.7):
        joining = shlex.join(["compartment", "projects", "relabel", label, others[close[0]]])
        return f"{said} If you meant {close[0]!r}, run `{joining}`."
    return said


def _given(ctx: click.Context) -> Iterator[tuple[Label, str]]:
    for option in ctx.command.params:
        typed = ctx.get_parameter_source(option.name or "") is click.core.ParameterSource.COMMANDLINE
        if isinstance(option, LabelOption) and typed:
            value = ctx.params[option.name or ""]
            yield from ((option.label, name) for name in (value if option.multiple else [value]) if name)


def _exists(vault: Vault, label: Label, name: str) -> bool:
    """Memories are asked first, since they are counted in RAM."""
    having: dict[str, Any] = {"tags": [name]} if label == "tag" else {label: name}
    try:
        if any(vault.list(state=state, limit=1, **having).total for state in _STATES):
            return True
        if label == "project":
            meant = vault.projects.resolve(name, dry_run=True)
            return bool(meant.folders) or meant.label in _in_use(vault, label)
        if label == "agent":
            return bool(vault.audit.log(agent=name, limit=1))
        return label == "namespace" and name in ("main", *_in_use(vault, label))
    except VaultError:
        # The command meets the same fault, and reports it.
        return True


def _in_use(vault: Vault, label: Label) -> Collection[str]:
    if label == "namespace":
        return [namespace.name for namespace in vault.namespaces()]
    if label == "project":
        return [project.label for project in vault.projects.list()]
    return vault.stats().tags if label == "tag" else vault.stats().agents


def _note(ctx: click.Context, label: Label, name: str, known: Collection[str]) -> str:
    import difflib

    if label == "namespace" and name.isdigit() and any("--limit" in it.opts for it in ctx.command.params):
        remedy = f"-n is the namespace; for that many results, use --limit {name}."
    elif close := difflib.get_close_matches(name, known, n=1, cutoff=0.5):
        remedy = f"Did you mean {close[0]!r}?"
    else:
        remedy = f"`compartment {'audit log' if label == 'agent' else label + 's'}` lists them."
    return f"There is no {label} {name[:80]!r}. {remedy}"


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
