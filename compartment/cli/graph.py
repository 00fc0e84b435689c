"""Commands for the graph."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import click

from compartment.cli.context import Context, pass_context
from compartment.cli.options import limit_option, namespace_option, paging_options
from compartment.cli.output import counted, dim, json_option, memory_lines, report, report_page
from compartment.graph.records import About, Entity, Relation
from compartment.text.display import one_line


@click.command()
@click.argument("subject")
@click.argument("predicate")
@click.argument("object")
@click.option("--valid-from", "--from", metavar="DATE", help="The first day on which it held.")
@click.option("--valid-to", "--to", metavar="DATE", help="The last day. This closes an open relation.")
@click.option("--memory", metavar="ID", help="The memory that it comes from.")
@namespace_option
@json_option
@pass_context
def link(context: Context, /, **fields: Any) -> None:
    """Relate two names, as in: link Dana "works on" billing."""
    relation = context.open().graph.link(**fields)
    report(relation, f"Linked: {_line(relation)}")


@click.command()
@click.argument("entity", required=False)
@click.option("--predicate", help="Only relations of this kind.")
@click.option("--as-of", metavar="DATE", help="Only those that held on this day.")
@click.option("--memory", metavar="ID", help="Only those that come from this memory.")
@namespace_option
@paging_options
@json_option
@pass_context
def relations(context: Context, /, **options: Any) -> None:
    """List relations, or those of one name."""
    page = context.open().graph.relations(**options)
    report_page("relations", page, map(_line, page))


@click.command()
@click.argument("id")
@click.option("--shred", is_flag=True, help="Erase now and for good, not after 30 days.")
@json_option
@pass_context
def unlink(context: Context, id: str, shred: bool) -> None:
    """Take back a relation. For one that has ended, use `link --valid-to`."""
    relation = context.open().graph.unlink(id, shred=shred)
    report(relation, f"Unlinked: {_line(relation)}")


@click.command()
@click.argument("name", nargs=-1)
@namespace_option
@limit_option(30)
@json_option
@pass_context
def about(context: Context, name: tuple[str, ...], namespace: str | None, limit: int) -> None:
    """Show all that is known of one thing. Without NAME, list the names."""
    graph = context.open().graph
    if name:
        known = graph.about(" ".join(name), namespace=namespace)
        report(known, _about_lines(known))
    else:
        entities = graph.entities(namespace=namespace, limit=limit)
        report(entities, [*map(_entity_line, entities)] or "No memory names anything yet.")


def _entity_line(it: Entity) -> str:
    notes = [it.kind, counted(it.memories, "memory", "memories") if it.memories else None]
    return click.style(one_line(it.name), bold=True) + dim(f"  {', '.join(filter(None, notes))}")


def _about_lines(known: About) -> Iterator[str]:
    yield _entity_line(known.entity)
    if others := [name for name in known.spellings if name != known.entity.name]:
        yield dim(one_line(f"Also written: {', '.join(others)}"))
    if known.beside:
        yield dim(one_line(f"Mentioned with: {', '.join(it.name for it in known.beside[:12])}"))
    for title, lines in (
        ("Relations", [*map(_line, known.relations)]),
        ("Timeline", memory_lines(known.timeline)),
    ):
        yield from ("", click.style(title, bold=True), *lines) if lines else ()


@click.group()
def entity() -> None:
    """Correct the names that were found in memories."""


@entity.command()
@click.argument("name")
@click.argument("into")
@namespace_option
@json_option
@pass_context
def merge(context: Context, name: str, into: str, namespace: str | None) -> None:
    """Say that NAME means the same as INTO."""
    context.open().graph.merge(name, into, namespace=namespace)
    report({"name": into}, one_line(f"{name} now means {into}."))


@entity.command()
@click.argument("name")
@click.argument("new")
@namespace_option
@json_option
@pass_context
def rename(context: Context, name: str, new: str, namespace: str | None) -> None:
    """Show a thing under another name."""
    context.open().graph.rename(name, new, namespace=namespace)
    report({"name": new}, one_line(f"{name} is now shown as {new}."))


@entity.command()
@click.argument("name")
@namespace_option
@json_option
@pass_context
def split(context: Context, name: str, namespace: str | None) -> None:
    """Make a spelling a thing of its own. This also undoes the other three."""
    context.open().graph.split(name, namespace=namespace)
    report({"name": name}, one_line(f"{name} now stands alone."))


@entity.command()
@click.argument("name")
@namespace_option
@json_option
@pass_context
def dismiss(context: Context, name: str, namespace: str | None) -> None:
    """Say that this is no name. Its memories stay."""
    context.open().graph.dismiss(name, namespace=namespace)
    report(
        {"name": name}, one_line(f"{name} is out of the graph. `compartment entity split` brings it back.")
    )


def _line(relation: Relation) -> str:
    details = [
        relation.valid_from and f"from {relation.valid_from}",
        relation.valid_to and f"to {relation.valid_to}",
        relation.memory and f"memory {relation.memory[:8]}",
        relation.project,
        relation.namespace != "main" and relation.namespace,
    ]
    notes = ", ".join(detail for detail in details if detail)
    return (
        f"{click.style(relation.id[:8], fg='cyan')}  "
        + (click.style("[quarantined] ", fg="yellow") if relation.quarantined else "")
        + one_line(f"{relation.subject} → {relation.predicate} → {relation.object}")
        + (dim(f"  ({one_line(notes)})") if notes else "")
    )
