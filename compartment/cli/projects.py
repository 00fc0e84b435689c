"""`compartment projects`."""

from __future__ import annotations

import click

from compartment.cli.context import Context, pass_context
from compartment.cli.options import project_meant
from compartment.cli.output import counted, dim, json_option, report
from compartment.scope.records import Project
from compartment.text.display import one_line

_NOUNS = {"memories": ("memory", "memories"), "anchors": ("rule", "rules")}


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
