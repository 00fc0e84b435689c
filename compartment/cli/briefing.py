"""Commands that show what agents are told."""

from __future__ import annotations

from typing import Any

import click

from compartment.cli.context import Context, pass_context, text_argument
from compartment.cli.options import namespace_option, paging_options, project_option, since_option
from compartment.cli.output import dim, json_option, memory_line, memory_lines, report, report_page, told_when
from compartment.text.display import one_line

_here = project_option("Default: this folder's.", default=".")


@click.command()
@_here
@namespace_option
@json_option
@pass_context
def profile(context: Context, project: str | None, namespace: str | None) -> None:
    """Show who agents take you to be, and your rules and decisions."""
    found = context.open().profile(project=project or ".", namespace=namespace)
    lines = [f"Project {one_line(str(found.project))}"]
    parts = [(title, memories) for _, title, memories in found.parts() if memories]
    for title, memories in parts:
        lines += ["", click.style(title, bold=True), *memory_lines(memories)]
    report(found, lines if parts else [*lines, "None yet."])


@click.command()
@_here
@namespace_option
@json_option
@pass_context
def brief(context: Context, project: str | None, namespace: str | None) -> None:
    """Preview what opens an agent's conversation."""
    text = context.open().briefing.brief(project=project or ".", namespace=namespace, preview=True)
    report({"text": text}, text or "An agent would be told nothing.")


@click.command()
@click.argument("prompt", nargs=-1, required=True)
@_here
@namespace_option
@json_option
@pass_context
def recall(context: Context, prompt: tuple[str, ...], project: str | None, namespace: str | None) -> None:
    """Preview what an agent is told with a prompt."""
    asked = text_argument(" ".join(prompt))
    text = context.open().briefing.recall(asked, project=project or ".", namespace=namespace, preview=True)
    report({"text": text}, text or "An agent would be told nothing.")


@click.command()
@click.argument("memory", metavar="[ID]", required=False)
@click.option("--agent", help="Only what this agent was told.")
@since_option
@paging_options
@json_option
@pass_context
def told(context: Context, /, **options: Any) -> None:
    """List which memories were told to which agent."""
    page = context.open().briefing.told(**options)
    lines = (f"{dim(told_when(it))}\n  {memory_line(it.memory, with_newer=False)}" for it in page)
    report_page("told", page, lines, "Nothing has been told.")
