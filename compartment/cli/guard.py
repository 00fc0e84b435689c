"""`compartment guard`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from compartment.cli.context import Context, pass_context
from compartment.cli.options import namespace_option, paging_options, project_option
from compartment.cli.output import counted, dim, json_option, report, report_page
from compartment.errors import Forbidden
from compartment.guard.records import (
    Anchor,
    Verdict,
    anchor_notes,
    effect_of_feedback,
    headline,
    verdict_notes,
)
from compartment.text.display import one_line

if TYPE_CHECKING:
    from compartment.guard.api import Guard

_KINDS = click.Choice(["avoid", "follow"])
_ACTIONS = click.Choice(["warn", "ask", "deny"])


@click.group()
def guard() -> None:
    """Remind agents of your rules, and stop forbidden calls."""


@guard.command()
@click.argument("text")
@click.option("--kind", type=_KINDS, default="avoid", show_default=True, help="A rule, or good conduct.")
@click.option("--pattern", metavar="REGEX", help="What to look for in tool calls.")
@click.option("--action", type=_ACTIONS, default="warn", show_default=True, help="What a match does.")
@click.option("--tool", metavar="NAME", help="Look only in this tool's calls, such as Bash or mcp__*.")
@project_option("Hold only in this project.")
@namespace_option
@json_option
@pass_context
def add(context: Context, /, **given: Any) -> None:
    """Add a rule, a past mistake, or an example of good conduct."""
    anchor = context.open().guard.add(**given)
    report(anchor, _anchor_line(anchor))


@guard.command()
@click.option("--remove", is_flag=True, help="Take the set out again, in every project.")
@project_option("Hold only in this project.")
@namespace_option
@json_option
@pass_context
def starter(context: Context, remove: bool, project: str | None, namespace: str | None) -> None:
    """Add a set of common mistakes and good habits."""
    if remove and project:
        raise click.UsageError("--remove takes no --project.")
    if remove:
        count = context.open().guard.remove_starter(namespace=namespace)
        report({"removed": count}, f"Removed {counted(count, 'anchor')}.")
    else:
        added = context.open().guard.add_starter(project=project, namespace=namespace)
        report(added, f"The starter set's {len(added)} anchors are in. `compartment guard list` shows them.")


@guard.command("list")
@click.option("--kind", type=_KINDS, help="Only this kind.")
@click.option("--blocking", is_flag=True, help="Only rules that ask or deny.")
@project_option("Only those that hold in this project.")
@namespace_option
@json_option
@pass_context
def list_anchors(context: Context, /, **given: Any) -> None:
    """List the anchors, the strictest first."""
    anchors = context.open().guard.list(**given)
    report(anchors, [*map(_anchor_line, anchors)] or "No anchors.")


@guard.command()
@click.argument("id")
@json_option
@pass_context
def remove(context: Context, id: str) -> None:
    """Erase an anchor. One that blocks takes the passphrase."""
    anchor = _weakening(context, lambda guard, passphrase: guard.remove(id, passphrase=passphrase))
    report(anchor, f"Removed {_anchor_line(anchor)}")


@guard.command("set-action")
@click.argument("id")
@click.argument("action", type=_ACTIONS)
@json_option
@pass_context
def set_action(context: Context, id: str, action: Any) -> None:
    """Change what a pattern does. A milder action takes the passphrase."""
    anchor = _weakening(
        context, lambda guard, passphrase: guard.set_action(id, action, passphrase=passphrase)
    )
    report(anchor, _anchor_line(anchor))


@guard.command()
@click.argument("text")
@click.option("--tool", metavar="NAME", help="Leave out the patterns that are for other tools.")
@project_option("Whose rules to add to the global ones. Default: this folder's.", default=".")
@namespace_option
@json_option
@pass_context
def check(context: Context, /, **given: Any) -> None:
    """Hold a prompt or a planned action against the anchors."""
    verdict = context.open().guard.check(**given)
    lines = [click.style(headline(verdict), fg="yellow") if verdict.alert else headline(verdict)]
    lines += [f"  {_anchor_line(match.anchor)}" for match in (*verdict.matches, *verdict.reminders)]
    if verdict.id:
        lines.append(dim(f"Verdict {verdict.id[:8]}, score {verdict.score:.2f}"))
    report(verdict, lines)


@guard.command()
@click.argument("id")
@click.argument("feedback", type=click.Choice(["confirmed", "dismissed", "resolved", "undo"]))
@json_option
@pass_context
def feedback(context: Context, id: str, feedback: Any) -> None:
    """Say whether a verdict's text was drift."""
    verdict = context.open().guard.feedback(id, feedback)
    report(verdict, effect_of_feedback(verdict))


@guard.command()
@click.option("--alerts", "alerts_only", is_flag=True, help="Leave out the checks that raised none.")
@project_option("Only this project's.")
@namespace_option
@paging_options
@json_option
@pass_context
def history(context: Context, /, **given: Any) -> None:
    """Show verdicts and their feedback, the newest first."""
    page = context.open().guard.history(**given)
    report_page("verdicts", page, map(_verdict_lines, page))


def _weakening(context: Context, change: Callable[[Guard, str | None], Anchor]) -> Anchor:
    """Ask for the passphrase only if the change turns out to need it, and only once."""
    from compartment.keeper.control import is_unlocked

    if is_unlocked(context.path):
        try:
            return change(context.open().guard, None)
        except Forbidden:
            pass
    vault, passphrase = context.open_with_passphrase()
    return change(vault.guard, passphrase)


def _line(id: str | None, text: str, notes: list[str]) -> str:
    details = dim(f"({one_line(', '.join(notes))})")
    return f"{click.style(f'{id!s:.8}', fg='cyan')}  {one_line(text)}  {details}"


def _anchor_line(anchor: Anchor) -> str:
    return _line(anchor.id, anchor.text, anchor_notes(anchor))


def _verdict_lines(verdict: Verdict) -> str:
    rules = (f"          {dim('rule:')} {one_line(match.anchor.text)}" for match in verdict.rules)
    return "\n".join([_line(verdict.id, verdict.text or "(text not kept)", verdict_notes(verdict)), *rules])
