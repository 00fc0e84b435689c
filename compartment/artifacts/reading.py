"""Putting a query to an artifact inside the vault, so that only its answer travels."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from compartment.arguments import require_between
from compartment.artifacts.bounding import Found, bound
from compartment.artifacts.matrix_queries import ask_vectors
from compartment.artifacts.queries import ask_graph, ask_json, ask_table, ask_text
from compartment.artifacts.records import Excerpt
from compartment.artifacts.table import content_of, to_artifact
from compartment.dependencies.inspecting import Inspector, find_artifact
from compartment.errors import InvalidInput
from compartment.session import Session

MAX_ITEMS = 10_000
MIN_CHARS, MAX_CHARS = 200, 1_000_000

#: Each takes the content and the room for its answer, and then the parts of a query that it knows.
_ANSWERERS: dict[str, Callable[..., Found]] = {
    "text": ask_text,
    "json": ask_json,
    "table": ask_table,
    "graph": ask_graph,
    "vectors": ask_vectors,
}


def read(
    session: Session, ref: str, query: Mapping[str, Any], offset: int, limit: int, max_chars: int
) -> Excerpt:
    require_between("offset", offset, 0, 10**9)
    require_between("limit", limit, 1, MAX_ITEMS)
    require_between("max_chars", max_chars, MIN_CHARS, MAX_CHARS)
    with session.read() as snapshot:
        row = find_artifact(snapshot, ref)
        content = content_of(snapshot, row)
    answer = _ANSWERERS[row["kind"]]
    known = list(inspect.signature(answer).parameters)[2:]
    given = {
        name: value for name, value in query.items() if value is not False and value not in (None, (), [])
    }
    if unfit := [name for name in given if name not in known]:
        raise InvalidInput(
            f"`{unfit[0]}` does not apply to an artifact of the kind {row['kind']!r}.",
            f"Use: {', '.join(known)}.",
        )
    found = answer(content, max_chars, **given)
    value, shown, cut, following = bound(found, offset, limit, max_chars)
    artifact = to_artifact(row, Inspector(session, quick=True))
    return Excerpt(artifact.ref, artifact.kind, value, shown, found.total, cut, following, artifact.stale)
