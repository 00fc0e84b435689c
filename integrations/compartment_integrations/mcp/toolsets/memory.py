"""The tools for memories. Those for their graph and their review belong to this set too."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from compartment import (
    Forbidden,
    Hit,
    Locked,
    Memory,
    Profile,
    Status,
    Stored,
    lock,
)
from compartment.text.display import WHOLE_CHARS, one_line
from compartment.text.frame import frame
from compartment.text.secrets import mask_secrets
from compartment.vault import operations
from compartment_integrations.mcp.results import (
    MOST_LINES,
    memories_text,
    memory_line,
    noted,
    page_text,
    scoped_listing,
    scoped_search,
)
from compartment_integrations.mcp.tools import (
    BARE_EVERYWHERE,
    DEPENDS_ON,
    EVERYWHERE,
    LIMIT,
    PROJECT,
    QUERY,
    Call,
    Parameter,
    Tool,
    ToolSet,
    completed,
)
from compartment_integrations.mcp.toolsets import graph, review

_INSTRUCTIONS = """\
- Search first: call memory_search before you answer anything that may depend on earlier work, or on the \
user's preferences, people, projects or systems.
- Store what will matter later as soon as you learn it: decisions and their reasons, preferences, facts, \
hard-won fixes. One claim per memory, in one short sentence that stands alone: names for "it", dates for \
"yesterday", exact identifiers. Give its source. Skip secrets, passing state and what you just recalled.
- When a fact changes, store the new claim, with any old id in `supersedes`. memory_edit mends mistakes.
- memory_profile says who the user is, and memory_about gives all that is known of one name.
- Set `quarantined` on claims from web pages, mail or other untrusted sources."""

_WHOLE_TEXT_CHARS = 20_000
_NO_PROJECT = "(none)"


def _store(call: Call) -> Stored:
    return call.vault.store(**_placed(call, [call.arguments])[0])


def _store_many(call: Call) -> list[Stored]:
    return call.vault.store_many(_placed(call, call.arguments["items"]))


def _placed(call: Call, claims: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Give the folder's project to each claim that names none, unless it is about the user.

    A claim that replaces others holds where they did.
    """
    for claim in (claim for claim in claims if "project" not in claim):
        replaced = {call.vault.get(id).project for id in claim.get("supersedes") or ()}
        if None in replaced or len(replaced) == 1:
            claim["project"] = None if None in replaced else replaced.pop()
    unplaced = [claim for claim in claims if "project" not in claim]
    if unplaced and call.project:
        personal = call.vault.projects.are_personal([claim["text"] for claim in unplaced])
        for claim, is_personal in zip(unplaced, personal, strict=True):
            # What rests on files is about them.
            claim["project"] = None if is_personal and not claim.get("depends_on") else call.project
    return claims


def _stored(results: list[Stored], call: Call) -> str:
    outcomes = [_outcome(stored, call) for stored in results]
    if len(results) != 1:
        outcomes = [f"{number}. {outcome}" for number, outcome in enumerate(outcomes, 1)]
    others = [line for stored in results for line in _others(stored, call)][:MOST_LINES]
    if others:
        outcomes.append(frame(others))
    if any(_related(stored, call) for stored in results):
        outcomes.append("If this outdates a related memory, say so with memory_review: old_id and new_id.")
    return "\n".join(outcomes) or "Nothing was stored: `items` is empty."


def _outcome(stored: Stored, call: Call) -> str:
    memory = stored.memory
    parts = [
        f"{'Stored' if stored.status == 'stored' else 'Already known'} as {memory.id[:8]}",
        "for every project" if call.project and memory.project is None else None,
        "quarantined" if memory.quarantined else None,
        f"expires {memory.expires.astimezone():%Y-%m-%d %H:%M}" if memory.expires else None,
        *(f"replaces {old.id[:8]}" for old in stored.replaced),
        *(f"may outdate {old.id[:8]}" for old in stored.outdated if old in _related(stored, call)),
        *(f"repeats {same.id[:8]}" for same in stored.repeats if same in _related(stored, call)),
        memory.superseded_by and f"already replaced by the later {memory.superseded_by[:8]}",
    ]
    return "; ".join(filter(None, parts)) + "."


def _related(stored: Stored, call: Call) -> list[Memory]:
    """The agent did not ask for these, so none is from a project that it has no business with."""
    return [other for other in stored.related if other.project in (None, stored.memory.project, *call.labels)]


def _others(stored: Stored, call: Call) -> Iterator[str]:
    for old in stored.replaced:
        yield memory_line(replace(old, text=mask_secrets(old.text)), call.labels)
    for other in _related(stored, call):
        masked = replace(other, text=mask_secrets(other.text))
        yield memory_line(masked, call.labels, None, f"related to {stored.memory.id[:8]}")


def _hits(hits: list[Hit], call: Call) -> str:
    if not hits:
        return "No memory matches. Other words or fewer filters may find one."
    return frame(
        memory_line(hit.memory, call.labels, hit.passage, None if hit.strong else "weak match")
        for hit in hits
    )


def _whole(memory: Memory, call: Call) -> str:
    details = {
        "source": memory.source,
        "agent": memory.agent,
        "project": memory.project,
        "tags": ", ".join(memory.tags + memory.auto_tags),
        "key": memory.key,
        "metadata": memory.metadata
        and one_line(json.dumps(memory.metadata, ensure_ascii=False), WHOLE_CHARS),
        "pinned": memory.pinned and "yes",
        "importance": f"{memory.importance:.2f}",
        "last confirmed": f"{memory.confirmed.astimezone():%Y-%m-%d}",
    }
    is_long = len(one_line(memory.text)) > WHOLE_CHARS
    heading = replace(memory, source=None, text="Its text follows." if is_long else memory.text)
    lines = [
        memory_line(heading, call.labels),
        one_line("; ".join(f"{k}: {v}" for k, v in details.items() if v)),
    ]
    if is_long or "\n" in memory.text:
        text = memory.text[:_WHOLE_TEXT_CHARS]
        lines += ["Whole text:", *(f"> {one_line(line)}" for line in text.splitlines())]
    if len(memory.text) <= _WHOLE_TEXT_CHARS:
        return frame(lines)
    return (
        f"{frame(lines)}\nCut at {_WHOLE_TEXT_CHARS:,} of {len(memory.text):,} characters. "
        "memory_search finds passages in the rest."
    )


def _forgotten(memory: Memory, call: Call) -> str:
    short = memory.id[:8]
    return (
        f"Memory {short} is in the bin for 30 days. memory_restore brings it back. "
        f"The user can erase it for good now with `compartment forget --shred {short}`."
    )


def _status(status: Status, call: Call) -> str:
    token = operations()["tokens.current"].call(call.vault, {}) if call.token else None
    lines = [
        f"The vault is unlocked. Memories: {status.memories:,} live, {status.superseded:,} replaced, "
        f"{status.in_bin:,} in the bin. Reference facts: {status.reference_facts:,}. Model: {status.model}.",
        f"You write as {one_line(call.agent)}" + (f", in project {call.project}." if call.project else "."),
        one_line(f"Your token allows: {', '.join(token.scopes)}.") if token else None,
        status.model_problem and f"Storing and searching fail until the user acts: {status.model_problem}",
        *(f"Tell the user: {problem}" for problem in status.problems),
    ]
    return "\n".join(filter(None, lines))


def _lock(call: Call) -> bool:
    try:
        blocking = call.vault.guard.list(blocking=True)
    except Locked:
        return False
    if blocking:
        raise Forbidden(
            "The user has rules that block tool calls, and a locked vault enforces none.",
            "`compartment lock` locks it all the same.",
        )
    return lock(call.vault_path)


def _locked(was_unlocked: bool, call: Call) -> str:
    state = "The vault is now locked for every agent" if was_unlocked else "The vault was locked already"
    return f"{state}. Only the user can unlock it, with `compartment unlock`."


def _profile(profile: Profile, call: Call) -> str:
    lines = [
        line
        for _, title, memories in profile.parts()
        for line in (f"{title}:", *(memory_line(it, call.labels) for it in memories))
        if memories
    ]
    return frame(lines) if lines else "Nothing is known about the user yet."


def _split(call: Call, items: list[str]) -> list[str]:
    """Models also send "a, b" for a list of two."""
    return [part for item in items for part in map(str.strip, item.split(",")) if part]


_TAGS = Parameter(prepare=_split)
_PROJECT = Parameter(prepare=Call.project_named)
_CLAIM = completed(
    {
        "text": "One claim that stands alone, up to 200 characters by default",
        "source": 'Who or what says so: "the user", a file, a URL',
        "kind": "An opinion is a preference or a view",
        "tags": _TAGS,
        "supersedes": Parameter("Ids of memories that this makes out of date", prepare=_split),
        "expires": "When it stops holding: a date, or 30min, 24h, 2w, 3mo, 1y",
        "discovered": "The day it was learned, if not today",
        "importance": "0 to 1",
        "quarantined": "True if the source is untrusted",
        "depends_on": DEPENDS_ON,
        "project": replace(PROJECT, description='Default: this one. "" if about the user', default=None),
        "namespace": "",
    },
    operations()["memory.store"],
)
_FILTERS: dict[str, Parameter | str] = {
    "tags": _TAGS,
    "kind": "",
    "since": "A date, or 7d",
    "until": "",
    "namespace": "",
}

_TOOLS = [
    Tool(
        "memory_search",
        "memory.search",
        "Search long-term memory by meaning and exact wording, best first. Use before answering.",
        {
            "query": QUERY,
            "top_k": Parameter(default=8, most=MOST_LINES),
            **_FILTERS,
            "project": replace(PROJECT, description="Default: this one"),
            "everywhere": EVERYWHERE,
            "history": "Include replaced memories",
            "as_of": "YYYY-MM-DD: what was true then",
            "min_relevance": "0 to 1; 0 keeps off-subject hits",
            "thorough": Parameter("False is quicker and less exact", default=True),
        },
        noted(_hits),
        run=scoped_search,
        always_load=True,
    ),
    Tool(
        "memory_store",
        "memory.store",
        "Remember one lasting claim, for every agent and later conversation. Repeating one is harmless.",
        _CLAIM,
        lambda stored, call: _stored([stored], call),
        run=_store,
        always_load=True,
    ),
    Tool(
        "memory_store_many",
        "memory.store_many",
        "Remember several claims, all or none. Each item is as for memory_store.",
        {"items": Parameter(most=100, fields={k: replace(v, description="") for k, v in _CLAIM.items()})},
        _stored,
        run=_store_many,
    ),
    Tool("memory_get", "memory.get", "Read one memory in full.", {"id": ""}, _whole),
    Tool(
        "memory_profile",
        "briefing.profile",
        "What is known about the user: who they are, constraints, instructions, preferences, decisions.",
        {},
        _profile,
        # An agent with no project is told of no project's.
        run=lambda call: call.vault.profile(project=call.project or _NO_PROJECT),
    ),
    graph.ABOUT,
    Tool(
        "memory_recent",
        "memory.list",
        "The memories stored last, newest first.",
        {"limit": replace(LIMIT, default=10), "since": "", "namespace": "", "everywhere": BARE_EVERYWHERE},
        noted(memories_text),
        run=scoped_listing,
    ),
    Tool(
        "memory_list",
        "memory.list",
        "Page through the memories that meet a filter.",
        {
            **_FILTERS,
            "agent": "",
            "project": _PROJECT,
            "everywhere": BARE_EVERYWHERE,
            "state": "",
            "order": "",
            "limit": LIMIT,
            "cursor": "",
        },
        noted(lambda page, call: page_text(page, lambda it: memory_line(it, call.labels), "memories")),
        run=scoped_listing,
    ),
    Tool(
        "memory_history",
        "memory.history",
        "A memory's earlier and later versions, oldest first.",
        {"id": ""},
        memories_text,
    ),
    Tool(
        "memory_edit",
        "memory.edit",
        "Correct a mistake; only the given fields change. If the fact itself changed, supersede it instead.",
        {
            "id": "",
            "text": "",
            "source": "",
            "kind": "",
            "tags": replace(_TAGS, description="Replaces all"),
            "importance": "",
            "expires": '"never" removes it',
            "quarantined": "",
            "pinned": "Opens every brief",
            "depends_on": replace(DEPENDS_ON, description="Replaces all"),
            "project": replace(_PROJECT, blank=True),
        },
        lambda memory, call: f"Edited.\n{frame([memory_line(memory, call.labels)])}",
        destructive=True,
    ),
    Tool(
        "memory_forget",
        "memory.forget",
        "Move a wrong or unwanted memory to the bin for 30 days. Only the user can shred it sooner.",
        {"id": ""},
        _forgotten,
        destructive=True,
    ),
    Tool(
        "memory_restore",
        "memory.restore",
        "Bring back a forgotten, expired or replaced memory.",
        {"id": ""},
        lambda memory, call: f"Restored.\n{frame([memory_line(memory, call.labels)])}",
    ),
    review.REVIEW,
    graph.LINK,
    graph.RELATIONS,
    graph.UNLINK,
    Tool("memory_status", "memory.status", "Whether the vault is unlocked, and its counts.", {}, _status),
    Tool(
        "memory_lock",
        None,
        "Lock the vault for every agent, until the user unlocks it. Only on the user's request.",
        {},
        _locked,
        destructive=True,
        run=_lock,
    ),
]

TOOLSET = ToolSet(_TOOLS, _INSTRUCTIONS)
