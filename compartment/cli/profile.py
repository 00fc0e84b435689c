"""The `profile` command."""

from __future__ import annotations

import click

from compartment.cli.context import Context, pass_context
from compartment.cli.options import namespace_option, project_option
from compartment.cli.output import json_option, report
from compartment.cli.showing import memory_lines
from compartment.text.display import one_line


@click.command()
@project_option("Default: this folder's.", default=".")
@namespace_option
@json_option
@pass_context
def profile(context: Context, project: str | None, namespace: str | None) -> None:
    """Show the preferences and decisions an agent starts with."""
    found = context.open().profile(project=project or ".", namespace=namespace)
    lines = [f"Project {one_line(str(found.project))}"]
    for title, memories in (
        ("Standing preferences", found.preferences),
        ("Recent decisions", found.decisions),
    ):
        lines += ["", click.style(title, bold=True), *(memory_lines(memories) or ["None yet."])]
    report(found, lines)
