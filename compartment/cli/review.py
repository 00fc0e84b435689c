"""Commands that settle which memory outdates which."""

from __future__ import annotations

import sys
from collections.abc import Iterator

import click

from compartment.cli.context import Context, pass_context
from compartment.cli.options import namespace_option, paging_options
from compartment.cli.output import (
    counted,
    dim,
    json_option,
    memory_line,
    progress_line,
    report,
    report_page,
    wants_json,
)
from compartment.errors import Conflict, NotFound
from compartment.records import Judged, Memory, Question
from compartment.vault import Vault

_NOTHING = "Nothing to review."


@click.command()
@click.argument("id", required=False)
@click.argument("answer", type=click.Choice(["yes", "no"]), required=False)
@click.option("--scan", is_flag=True, help="Judge and read what came by upgrade, import or merge.")
@click.option("--list", "listing", is_flag=True, help="List the questions, and ask none.")
@namespace_option
@paging_options
@json_option
@pass_context
def review(
    context: Context,
    id: str | None,
    answer: str | None,
    scan: bool,
    listing: bool,
    namespace: str | None,
    limit: int,
    cursor: str | None,
) -> None:
    """Settle the changes that were noticed, and suggestions.

    At a terminal it asks about each. `review ID yes` or `review ID no` answers one question. ID is the
    question's, or that of a memory which is in no other.
    """
    if bool(id) != bool(answer) or (id and scan):
        raise click.UsageError("Give a question's id with yes or no, or --scan, or neither.")
    vault = context.open()
    if id:
        report(*_answer(vault, id, answer == "yes"))
    elif scan:
        with progress_line("Judging") as progress:
            found = vault.review.scan(progress=progress)
        report(found, _scan_lines(found))
    elif listing or wants_json() or not sys.stdin.isatty():
        page = vault.review.list(namespace=namespace, limit=limit, cursor=cursor)
        lines = [line for question in page for line in (*question_lines(question), "")]
        hint = [dim("To answer one: compartment review ID yes (or no)")] if page else []
        report_page("questions", page, [*lines, *hint], _NOTHING)
    else:
        _walk(vault, vault.review.list(namespace=namespace))


def _walk(vault: Vault, questions: list[Question]) -> None:
    if not questions:
        click.echo(_NOTHING)
    for number, question in enumerate(questions, 1):
        click.echo("\n".join([dim(f"{number} of {len(questions)}"), *question_lines(question)]))
        choices = click.Choice(["y", "n", "s", "q"], case_sensitive=False)
        answers = "y: newer, n: older" if question.rival and question.sure else "y: replace, n: keep both"
        answers = answers if question.older else "y: remember, n: decline"
        choice = click.prompt(f"{answers}, s: skip, q: quit", "s", type=choices, show_choices=False)
        if choice == "q":
            return
        if choice != "s":
            try:
                click.echo(_answer(vault, question.id, choice == "y")[1])
            except (Conflict, NotFound) as error:
                # An earlier answer, or an agent, has settled it meanwhile.
                click.echo(error.message)
        click.echo()


def question_lines(question: Question) -> Iterator[str]:
    yield f"{click.style(question.id[:8], fg='magenta')}  {question.wording}"
    if question.older is None:
        yield f"  {memory_line(question.newer)}"
        return
    yield f"  older  {memory_line(question.older, with_newer=False)}"
    yield f"  newer  {memory_line(question.newer, with_newer=False)}"


def _answer(vault: Vault, id: str, yes: bool) -> tuple[Memory, str]:
    is_suggestion = any(it.older is None and it.id.startswith(id) for it in vault.review.list())
    memory = vault.review.answer(id, yes)
    if is_suggestion:
        return (
            memory,
            f"Stored: {memory_line(memory)}" if yes else "Declined. It will not be suggested again.",
        )
    return memory, _outcome(memory)


def _outcome(older: Memory) -> str:
    return f"{'Replaced' if older.superseded_by else 'Kept'}: {memory_line(older)}"


def _scan_lines(found: Judged) -> Iterator[str]:
    judged = counted(found.judged, "memory", "memories")
    yield f"Judged {judged}: {found.replaced:,} replaced, {found.outdated:,} may be outdated."
    if found.not_english:
        yield f"{found.not_english:,} are not in English, which is all that the judge reads."
    if found.replaced or found.outdated:
        yield dim("`compartment review` goes through them.")


@click.command()
@click.argument("old_id")
@click.argument("new_id")
@json_option
@pass_context
def replace(context: Context, old_id: str, new_id: str) -> None:
    """Let one memory replace another, which stays in history."""
    older = context.open().replace(old_id, new_id)
    report(older, _outcome(older))
