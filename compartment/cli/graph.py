"""Commands for the graph."""

from __future__ import annotations

from typing import Any

import click

from compartment.cli.context import Context, pass_context
from compartment.cli.options import namespace_option, paging_options
from compartment.cli.output import dim, json_option, report, report_page
from compartment.graph.records import Relation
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
