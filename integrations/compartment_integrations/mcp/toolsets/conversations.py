"""The tools for past conversations."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from compartment import Page, Turn, TurnHit
from compartment.cli.output import local_time
from compartment.conversations.records import printable_lines
from compartment.text.display import one_line, origin_notes
from compartment.text.frame import frame
from compartment_integrations.mcp.results import noted, scoped_search
from compartment_integrations.mcp.tools import (
    EVERYWHERE,
    LIMIT,
    PROJECT,
    QUERY,
    Call,
    Parameter,
    Tool,
    ToolSet,
)

_INSTRUCTIONS = (
    '- For "how did we do it last time?", or when memory_search finds nothing, call conversation_search; '
    "conversation_read shows more around a hit."
)

_GLIMPSE_CHARS = 200
_PAGE_CHARS = 24_000
_LONG_TURN_CHARS = 500


def _hits(hits: list[TurnHit], call: Call) -> str:
    if not hits:
        return "No past conversation matches. Other words or fewer filters may find one."
    return frame(line for hit in hits for line in _hit_lines(hit, call))


def _hit_lines(hit: TurnHit, call: Call) -> Iterator[str]:
    turn = hit.turn
    notes = [
        local_time(turn.at),
        *origin_notes(turn.project, turn.namespace, call.labels),
        not hit.strong and "weak match",
    ]
    details = "; ".join(note for note in notes if note)
    yield one_line(f"[conversation {turn.conversation}, turn {turn.id}] ({details})")
    for said in hit.context:
        if said == turn:
            yield f"> {one_line(f'{turn.speaker}: {hit.passage}')}"
        else:
            yield f"  {one_line(f'{said.speaker}: {said.text}', _GLIMPSE_CHARS)}"


def _read(call: Call) -> Page[Turn]:
    arguments = {name: value for name, value in call.arguments.items() if name != "offset"}
    return call.vault.conversations.read(**arguments)


def _page(page: Page[Turn], call: Call) -> str:
    offset = max(call.arguments.get("offset") or 0, 0) if len(page) == 1 else 0
    room = _room([len(turn.text) for turn in page])
    notes = [f"Shown: {len(page):,} of {page.total:,} turns."]
    if page.cursor:
        notes.append(f'For more, call again with cursor "{page.cursor}".')
    if any(len(turn.text) > offset + room for turn in page):
        notes.append("To read on in a cut turn, give its id as `around`, `limit` 1 and the `offset`.")
    origins = {note for turn in page for note in origin_notes(turn.project, turn.namespace, call.labels)}
    lines = [one_line(f"({'; '.join(sorted(origins))})")] if origins else []
    lines += (line for turn in page for line in _turn_lines(turn, offset, room))
    return f"{frame(lines)}\n{' '.join(notes)}"


def _room(lengths: list[int]) -> int:
    """Return how much of each turn fits on a page, if the long ones share what the short ones leave."""
    long = sum(length > _LONG_TURN_CHARS for length in lengths)
    left = _PAGE_CHARS - sum(length for length in lengths if length <= _LONG_TURN_CHARS)
    return max(left // max(long, 1), _LONG_TURN_CHARS)


def _turn_lines(turn: Turn, offset: int, room: int) -> Iterator[str]:
    yield one_line(f"[turn {turn.id}] {turn.speaker} ({local_time(turn.at)})")
    yield from (f"> {line}" for line in printable_lines(turn.text[offset : offset + room]))
    if len(turn.text) > offset + room:
        yield f"(cut at offset {offset + room} of {len(turn.text)})"


_TOOLS = [
    Tool(
        "conversation_search",
        "conversations.search",
        "Search what was said in past conversations. Each hit comes with the turns around it.",
        {
            "query": QUERY,
            "top_k": Parameter(default=5, most=20),
            "conversation": "Only within this conversation",
            "speaker": "",
            "since": "A date, or 7d",
            "until": "",
            "project": replace(PROJECT, description="Default: this one"),
            "everywhere": EVERYWHERE,
            "namespace": "",
            "min_relevance": "0 to 1; 0 keeps off-subject hits",
            "thorough": Parameter("False is quicker and less exact", default=True),
        },
        noted(_hits),
        run=scoped_search,
    ),
    Tool(
        "conversation_read",
        "conversations.read",
        "Read a past conversation word for word, a page at a time.",
        {
            "conversation_id": "",
            "around": "A turn's id, to read before and after it",
            "limit": LIMIT,
            "cursor": "",
            "offset": Parameter("With limit 1: the character to start at", type=int),
            "namespace": "",
        },
        _page,
        run=_read,
    ),
]

TOOLSET = ToolSet(_TOOLS, _INSTRUCTIONS)
