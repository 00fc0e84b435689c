"""The operations on conversations."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from compartment.conversations.records import AddedTurns, Conversation, Turn, TurnHit
from compartment.core.operations import Capability, operation
from compartment.records import DateLike, Page
from compartment.repositories import Side

MAX_TURN_CHARS = 500_000
MAX_TURNS_A_CALL = 100_000
MAX_CHARS_A_CALL = 20_000_000


class Conversations(Capability, name="conversations"):
    @operation("write", bulk="turns")
    def add(
        self,
        conversation_id: str,
        turns: Iterable[Mapping[str, Any]],
        *,
        title: str | None = None,
        project: str | None = None,
        agent: str | None = None,
        namespace: str | None = None,
        overwrite: bool = True,
        dry_run: bool = False,
    ) -> AddedTurns:
        """Append turns, all or none. Each has `speaker` and `text`, and may have `at` and `id`.

        Adding the same turns again adds nothing. A known id with another text replaces that turn, and a
        forgotten turn is stored anew, unless `overwrite` is false, as it should be for imports and capture.
        """
        from compartment.conversations.turns import Addition, add

        request = Addition(conversation_id, list(turns), title, project, agent, namespace, overwrite)
        return add(self._session, request, dry_run)

    @operation("read")
    def search(
        self,
        query: str,
        *,
        top_k: int = 8,
        min_relevance: float | None = None,
        thorough: bool = False,
        conversation: str | None = None,
        speaker: str | None = None,
        agent: str | None = None,
        project: str | None = None,
        namespace: str | None = None,
        since: DateLike | None = None,
        until: DateLike | None = None,
        scope: Side = "all",
    ) -> list[TurnHit]:
        """Return at most `top_k` turns, best first. `project` favours a project and hides nothing.

        `scope="here"` keeps to what an agent in `project` sees by default, and "elsewhere" to the rest.
        """
        from compartment.conversations import search, table
        from compartment.core.scope import side_of_scope

        side = side_of_scope(self._session, scope, project, namespace)
        chosen = table.Filter(conversation, speaker, agent, None, namespace, since, until, side)
        return search.search(
            self._session, search.Search(query, chosen, top_k, min_relevance, project, thorough)
        )

    @operation("read")
    def read(
        self,
        conversation_id: str,
        *,
        around: str | None = None,
        limit: int = 100,
        cursor: str | None = None,
        namespace: str | None = None,
    ) -> Page[Turn]:
        """Return a page of turns in order: the first, the one after `cursor`, or one `around` a turn's id."""
        from compartment.conversations import transcripts

        return transcripts.read(self._session, conversation_id, namespace, around, limit, cursor)

    @operation("write")
    def forget(self, conversation_id: str, *, namespace: str | None = None) -> int:
        """Erase a conversation now and for good, and return how many turns it had."""
        from compartment.conversations import turns

        return turns.forget(self._session, conversation_id, namespace)

    @operation("owner")
    def expire(self) -> int:
        """Erase and count the turns past the retention period. `add` and the keeper do so a day later."""
        from compartment.conversations import turns

        return turns.sweep(self._session, asked=True)

    # Last, because from here on `list` in this class's annotations would mean the method.
    @operation("read")
    def list(
        self,
        *,
        agent: str | None = None,
        project: str | None = None,
        namespace: str | None = None,
        since: DateLike | None = None,
        until: DateLike | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[Conversation]:
        """Return the conversations that have a turn that meets the filter, the one that ended last first."""
        from compartment.conversations import table, transcripts

        chosen = table.Filter(None, None, agent, project, namespace, since, until)
        return transcripts.list_conversations(self._session, chosen, limit, cursor)
