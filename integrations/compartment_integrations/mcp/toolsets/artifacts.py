"""The tools for artifacts, and the counting of every tool's bytes."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from compartment import Artifact, Excerpt, File, Lookup
from compartment.artifacts.queries import compact
from compartment.cli.artifacts import artifact_text, excerpt_lines, excerpt_note, vector_or_row
from compartment.cli.output import local_time
from compartment.dependencies.names import dependency_of, identity
from compartment.dependencies.records import Fingerprint
from compartment.text.display import one_line
from compartment.text.frame import frame
from compartment_integrations.mcp.results import LINE_CHARS
from compartment_integrations.mcp.tools import DEPENDS_ON, Call, Parameter, Tool, ToolSet

_INSTRUCTIONS = """\
- Share large results by artifact reference, not by pasting. Before costly work call artifact_lookup; \
after it, artifact_put with a path."""

_MOST_UNDER_WAY = 200
_REASONS_SHOWN = 5
# These must not count as use of the vault, which would put off its automatic lock.
_UNCOUNTED = (None, "memory.status")

#: For each result that an agent looked up in vain and has not put yet, its inputs as they were then.
_under_way: dict[str, tuple[Fingerprint, ...]] = {}


def _task(call: Call) -> str:
    given = call.arguments
    parts = [call.agent, given.get("namespace"), given.get("name", "").strip(), given.get("params") or {}]
    return json.dumps(parts, sort_keys=True)


def _file(call: Call, given: str) -> File:
    return File(call.path(given), within=call.folders)


def _is_of_another_project(call: Call, ref: str) -> bool:
    """Projects share a namespace, and their agents choose the same names for their results."""
    paths = [path for path in map(Path, call.vault.artifacts.get(ref).depends_on) if path.is_absolute()]
    return any(not any(map(path.is_relative_to, call.folders)) for path in paths)


def _lookup(call: Call) -> Lookup:
    found = call.vault.artifacts.lookup(**call.arguments)
    if found.ref and "depends_on" not in call.arguments and _is_of_another_project(call, found.ref):
        found = Lookup("stale", found.ref, ["it was made from files outside this project"])
    # The work may have begun at an earlier lookup, so the oldest view of each input is the one that counts.
    earlier = {identity(seen): seen for seen in _under_way.pop(_task(call), ())}
    if found.state != "fresh":
        _under_way[_task(call)] = tuple(earlier.get(identity(seen), seen) for seen in found.inputs)
        for oldest in list(_under_way)[:-_MOST_UNDER_WAY]:
            _under_way.pop(oldest, None)
    return found


def _put(call: Call) -> Artifact:
    before = _under_way.get(_task(call), ())
    arguments = dict(call.arguments)
    if not arguments.get("depends_on"):
        arguments["depends_on"] = [dependency_of(seen) for seen in before if seen.kind != "value"]
    artifact = call.vault.artifacts.put(**arguments, before=before)
    _under_way.pop(_task(call), None)
    return artifact


def _stored(artifact: Artifact, call: Call) -> str:
    ending = f"; expires {local_time(artifact.expires)}" if artifact.expires else ""
    extent = artifact.shape.partition(":")[0]
    text = f"Stored as {artifact.ref}: {artifact.kind}, {extent}, {artifact.size:,} bytes{ending}."
    if artifact.stale:
        text += f" It is already stale: look it up and compute it again.\n{frame([one_line(artifact.stale)])}"
    return text


def _looked_up(found: Lookup, call: Call) -> str:
    if found.state == "fresh":
        return f"fresh: {found.ref}"
    if found.state == "missing":
        return "missing: compute it, then artifact_put."
    reasons = [one_line(reason, LINE_CHARS) for reason in found.reasons[:_REASONS_SHOWN]]
    more = ["and more"] if len(found.reasons) > _REASONS_SHOWN else []
    return f"stale: {found.ref}. Compute it again, then artifact_put.\n{frame(reasons + more)}"


def _excerpt(excerpt: Excerpt, call: Call) -> str:
    stale = [f"STALE: {one_line(excerpt.stale, LINE_CHARS)}"] if excerpt.stale else []
    return "\n".join(
        filter(None, [frame([*stale, *excerpt_lines(excerpt)]), excerpt_note(excerpt, "offset")])
    )


def _found(artifacts: list[Artifact], call: Call) -> str:
    if not artifacts:
        return "No artifact matches."
    return frame(f"{artifact.ref} {artifact_text(artifact)}" for artifact in artifacts)


def _count(call: Call, text: str) -> None:
    if call.tool.operation in _UNCOUNTED:
        return
    content = call.given.get("content") or ""
    arguments = {name: value for name, value in call.given.items() if name != "content"}
    call.vault.add_usage(
        call.tool.name,
        control_bytes=_size(call.tool.name + compact(arguments)),
        transport_bytes=_size(text) + _size(content if isinstance(content, str) else compact(content)),
    )


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


_TOOLS = [
    Tool(
        "artifact_put",
        "artifacts.put",
        "Keep a result of up to 32 MB and get a short reference that other agents can query.",
        {
            "path": Parameter("A file in the project. Cheaper than content", type=str, prepare=_file),
            "content": Parameter(type=Any),
            "kind": "Default: by suffix. table: CSV, JSON rows; graph: {node:[nodes]}; vectors: .npy, CSV",
            "name": "For artifact_lookup",
            "params": "",
            "depends_on": replace(DEPENDS_ON, description="Default: as in your artifact_lookup"),
            "summary": "",
            "expires": "A date, or 24h, 2w",
            "namespace": "",
        },
        _stored,
        run=_put,
    ),
    Tool(
        "artifact_read",
        "artifacts.read",
        "Query an artifact in place. Only a bounded answer comes back.",
        {
            "ref": "",
            "lines": "text: 10-40",
            "find": "text: literal",
            "pointer": "json: /a/0",
            "where": Parameter('table: ["ms > 5"]; = != < <= > >= ~ (contains)', type=list[str]),
            "sort": "table: -column descends",
            "columns": "",
            "count_by": "table: column",
            "node": "graph: list their neighbours",
            "direction": "",
            "reachable": "graph: at any distance",
            "above": "vectors: threshold",
            "below": "",
            "near": Parameter(
                "vectors: a row or a vector", type=Any, prepare=lambda _, given: vector_or_row(given)
            ),
            "metric": "",
            "count": "Only count",
            "offset": "",
            "limit": Parameter(default=100, most=1000),
            "max_chars": Parameter(default=4000, most=20_000),
        },
        _excerpt,
    ),
    Tool(
        "artifact_lookup",
        "artifacts.lookup",
        "Ask before computing: fresh (with the reference), stale (with what changed) or missing.",
        {"name": "", "params": "", "depends_on": DEPENDS_ON, "namespace": ""},
        _looked_up,
        run=_lookup,
    ),
    Tool(
        "artifact_search",
        "artifacts.search",
        "Find artifacts by name and summary.",
        {"query": "", "top_k": Parameter(default=8, most=50), "namespace": ""},
        _found,
    ),
]

TOOLSET = ToolSet(_TOOLS, _INSTRUCTIONS, _count)
