"""The memory set's tools for names and their relations."""

from __future__ import annotations

from contextlib import suppress

from compartment import (
    About,
    NotFound,
    Relation,
)
from compartment.repositories import Side
from compartment.text.display import one_line, origin_notes
from compartment.text.frame import frame
from compartment_integrations.mcp.results import (
    Scoped,
    memories_text,
    noted,
    outside_note,
    page_text,
    record_line,
    scoped_listing,
)
from compartment_integrations.mcp.tools import (
    BARE_EVERYWHERE,
    LIMIT,
    Call,
    Tool,
)

_MOST_RELATIONS = 20


def _relation_line(relation: Relation, call: Call) -> str:
    return record_line(
        relation.id,
        f"{relation.subject} → {relation.predicate} → {relation.object}",
        relation.valid_from and f"from {relation.valid_from}",
        relation.valid_to and f"to {relation.valid_to}",
        relation.memory and f"memory {relation.memory[:8]}",
        *origin_notes(relation.project, relation.namespace, call.labels),
        quarantined=relation.quarantined,
    )


def _look_up(call: Call) -> Scoped[About | None]:
    def about(scope: Side) -> About | None:
        with suppress(NotFound):
            return call.vault.graph.about(call.arguments["name"], project=call.project, scope=scope)
        return None

    if call.arguments.get("everywhere"):
        return Scoped(about("all"))
    rest = about("elsewhere")
    return Scoped(about("here"), outside_note(max(rest.entity.memories, len(rest.relations)) if rest else 0))


def _about(known: About | None, call: Call) -> str:
    if known is None:
        return "Nothing is known by that name. memory_search may find more."
    heading = one_line(" = ".join(dict.fromkeys([known.entity.name, *known.spellings])))
    relations = [_relation_line(it, call) for it in known.relations[:_MOST_RELATIONS]]
    return f"{frame([heading, *relations])}\nIts timeline:\n{memories_text(known.timeline, call)}"


def _linked(relation: Relation, call: Call) -> str:
    ended = f", ending {relation.valid_to}" if relation.valid_to else ""
    return f"Linked as {relation.id[:8]}{ended}."


ABOUT = Tool(
    "memory_about",
    "graph.about",
    "All that is known of one person, project, service or tool.",
    {"name": "", "everywhere": BARE_EVERYWHERE},
    noted(_about),
    run=_look_up,
)
LINK = Tool(
    "memory_link",
    "graph.link",
    'Relate two names: "Dana", "works on", "billing". When that ends, link it again with valid_to.',
    {
        "subject": "",
        "predicate": "",
        "object": "",
        "valid_from": "YYYY-MM-DD",
        "valid_to": "",
        "memory": "Id of the memory it comes from",
        "namespace": "",
    },
    _linked,
)
RELATIONS = Tool(
    "memory_relations",
    "graph.relations",
    "List relations.",
    {
        "entity": "A name at either end",
        "predicate": "",
        "as_of": "Only what held on this date",
        "namespace": "",
        "everywhere": BARE_EVERYWHERE,
        "limit": LIMIT,
        "cursor": "",
    },
    noted(lambda page, call: page_text(page, lambda it: _relation_line(it, call), "relations")),
    run=scoped_listing,
)
UNLINK = Tool(
    "memory_unlink",
    "graph.unlink",
    "Take back a relation that was never true.",
    {"id": ""},
    lambda relation, call: f"Unlinked {relation.id[:8]}. For 30 days, linking it again restores it.",
    destructive=True,
)
