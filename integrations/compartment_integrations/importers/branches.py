"""A chat in which a message was edited, or answered anew, is a tree. Only one branch of it stands."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from compartment import InvalidInput
from compartment_integrations.importers.records import ImportedConversation, ImportedTurn, LeftOut, Record


@dataclass(frozen=True)
class Message:
    parent: str | None
    at: datetime | None
    parts: list[ImportedTurn | LeftOut]


def standing(
    chat: ImportedConversation, messages: Mapping[str, Message], current: str | None, begun: datetime | None
) -> Iterator[Record]:
    """Fill `chat` with the branch that ends at `current` or, without that, with the latest one."""
    branch = _branch(messages, current)
    parts = [part for key in reversed(branch) for part in messages[key].parts]
    turns: list[ImportedTurn] = []
    for part in parts:
        if isinstance(part, ImportedTurn):
            turns.append(replace(part, at=part.at or (turns[-1].at if turns else begun)))
    if not turns:
        raise InvalidInput("The conversation has no messages with text.", "")
    others = (part for key, message in messages.items() if key not in branch for part in message.parts)
    edited_away = frozenset(part.id for part in others if isinstance(part, ImportedTurn) and part.id)
    yield replace(
        chat, id=chat.id or turns[0].id or "", turns=tuple(turns), edited_away=edited_away, whole=True
    )
    yield LeftOut("turns that were edited away or answered anew", len(edited_away))
    yield from (part for part in parts if isinstance(part, LeftOut))


def _branch(messages: Mapping[str, Message], current: str | None) -> dict[str, None]:
    """Return the keys from the branch's end up to its root."""
    if current not in messages:
        parents = {message.parent for message in messages.values()}
        leaves = [key for key in reversed(list(messages)) if key not in parents]
        current = max(leaves, key=lambda key: at.timestamp() if (at := messages[key].at) else 0, default=None)
    walked: dict[str, None] = {}
    while current is not None and current in messages and current not in walked:
        walked[current] = None
        current = messages[current].parent
    return walked
