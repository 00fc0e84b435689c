"""Commands for namespaces, tags and projects."""

from __future__ import annotations

import sys

import click

from compartment.cli.context import Context, pass_context, passphrase_of
from compartment.cli.options import completer, namespace_with, project_meant
from compartment.cli.output import counted, dim, dry_run_option, json_option, report, table
from compartment.cli.safekeeping import counted_records
from compartment.errors import Forbidden, InvalidInput
from compartment.projects.records import Project
from compartment.text.display import one_line

_NOUNS = {"memories": ("memory", "memories"), "anchors": ("rule", "rules")}


@click.command()
@namespace_with("Only those in this namespace.")
@json_option
@pass_context
def tags(context: Context, namespace: str | None) -> None:
    """List the tags, the most used first."""
    found = context.open().stats(namespace=namespace).tags
    rows = [(one_line(tag), counted(count, "memory", "memories")) for tag, count in found.items()]
    report([{"name": tag, "memories": count} for tag, count in found.items()], table(rows) or "No tags.")


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def namespaces(ctx: click.Context) -> None:
    """List the namespaces, or erase one."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_namespaces)


@namespaces.command("list")
@json_option
@pass_context
def list_namespaces(context: Context) -> None:
    """List the namespaces, with what they hold."""
    found = context.open().namespaces()
    rows = [(one_line(namespace.name), counted_records(namespace.counts)) for namespace in found]
    report(found, table(rows) if rows else "The vault is empty.")


@namespaces.command()
@click.argument("name", shell_complete=completer("namespace"))
@click.option("-y", "--yes", is_flag=True, help="Do not ask. Required without a terminal.")
@dry_run_option
@json_option
@pass_context
def erase(context: Context, name: str, yes: bool, dry_run: bool) -> None:
    """Shred all that a namespace holds, for good.

    That is its memories, conversations, relations, artifacts, rules, verdicts and handoffs.
    """
    vault = context.open()
    held = vault.erase_namespace(name, dry_run=True)
    if not (dry_run or yes):
        question = f"Erase {counted_records(held.counts)} in {held.name!r} for good?"
        if not sys.stdin.isatty():
            raise InvalidInput(question, "Pass --yes to agree.")
        click.confirm(question, abort=True, err=True)
    if not dry_run:
        try:
            held = vault.erase_namespace(name)
        except Forbidden as refusal:
            click.echo(refusal.message, err=True)
            held = vault.erase_namespace(name, passphrase=passphrase_of(context.path))
    report(held, f"{'Would erase' if dry_run else 'Erased'} {counted_records(held.counts)} in {held.name!r}.")


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def projects(ctx: click.Context) -> None:
    """List, relabel and join projects."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_projects)


@projects.command("list")
@json_option
@pass_context
def list_projects(context: Context) -> None:
    """List the projects, with what they hold and where they were seen."""
    found = context.open().projects.list()
    report({"projects": found}, [line for project in found for line in _lines(project)] or "No projects.")


@projects.command()
@click.argument("old")
@click.argument("new")
@json_option
@pass_context
def relabel(context: Context, old: str, new: str) -> None:
    """Give a project another label, or join it to another project.

    Each is a label, a name or a folder. After a move, `relabel OLD .` brings its records to this folder.
    """
    project = context.open().projects.relabel(old, new)
    report(project, ["Relabelled.", *_lines(project)])


@projects.command()
@click.argument("project", callback=project_meant)
@json_option
@pass_context
def forget(context: Context, project: str) -> None:
    """Erase the labels and folders of a project that holds no records."""
    forgotten = context.open().projects.forget(project)
    report(forgotten, f"Forgot {one_line(forgotten.label)}.")


def _lines(project: Project) -> list[str]:
    held = [
        counted(count, *_NOUNS.get(table, (table.removesuffix("s"), table)))
        for table, count in project.counts.items()
    ]
    details = [*project.folders, *([f"also {', '.join(project.aliases)}"] if project.aliases else [])]
    heading = f"{one_line(project.label)}  {', '.join(held) or 'nothing yet'}"
    return [heading, *(dim(f"  {one_line(detail)}") for detail in details)]
