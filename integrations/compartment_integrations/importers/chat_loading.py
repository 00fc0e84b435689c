"""Sending conversations to a vault, a few turns at a time."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from compartment.caller import DEFAULT_NAMESPACE
from compartment.conversations.api import MAX_TURN_CHARS, MAX_TURNS_A_CALL
from compartment.errors import InvalidInput, NotFound
from compartment.text.display import one_line
from compartment.text.secrets import without_secrets_or_recalls
from compartment.transfer.records import Skipped

from .claude_projects import EXCLUDED
from .records import ImportedConversation, ImportedTurn, Record
from .report import Tally

if TYPE_CHECKING:
    from compartment import Vault

_BATCH_TURNS = 200
_BATCH_CHARS = 200_000
_TITLE_CHARS = 200
_EDITED_AWAY = " (edited away)"


class ChatLoader:
    waiting = 0

    def __init__(self, vault: Vault, tally: Tally, namespace: str | None, project: str | None) -> None:
        self._vault = vault
        self._tally = tally
        self._namespace = namespace
        self._project = project
        self._is_excluded = cache(vault.projects.is_excluded)
        self._grown: set[str] = set()

    def take(self, record: Record, file: str) -> None:
        if not isinstance(record, ImportedConversation):
            return
        if record.folder and self._is_excluded(_absolute(record.folder)):
            self._tally.skipped.append(Skipped(record.line, EXCLUDED, file))
            return
        try:
            for batch in batches(record.turns):
                self._add(record, batch)
            self._tally.updated += mark_edited_away(
                self._vault, record, self._namespace, dry_run=self._tally.dry_run
            )
        except InvalidInput as refusal:
            self._tally.skipped.append(Skipped(record.line, str(refusal), file))

    def finish(self) -> None:
        self._tally.added["conversations"] = len(self._grown)

    def _add(self, conversation: ImportedConversation, turns: list[dict[str, Any]]) -> None:
        outcome = self._vault.conversations.add(
            conversation.id,
            turns,
            title=one_line(without_secrets_or_recalls(conversation.title or ""), _TITLE_CHARS) or None,
            project=self._project or (conversation.folder and _absolute(conversation.folder)),
            agent=conversation.agent,
            namespace=self._namespace,
            overwrite=False,
            dry_run=self._tally.dry_run,
        )
        self._tally.added["turns"] += outcome.added
        self._tally.known += outcome.skipped
        if outcome.added:
            self._grown.add(conversation.id)


def _absolute(folder: str) -> str:
    """A folder of another system must not be taken to lie in the current one."""
    return folder if os.path.isabs(folder) else os.sep + folder.replace("\\", os.sep)


def mark_edited_away(
    vault: Vault, conversation: ImportedConversation, namespace: str | None = None, *, dry_run: bool = False
) -> int:
    """Say in its speaker that a stored turn was taken back, and return how many turns changed.

    It is not erased, since the user can go back to that branch, and what an agent did on it stays done.
    """
    if not conversation.edited_away:
        return 0
    namespace = namespace or DEFAULT_NAMESPACE
    try:
        held = vault.conversations.read(conversation.id, namespace=namespace, limit=MAX_TURNS_A_CALL)
    except NotFound:
        return 0
    standing = {turn.id for turn in conversation.turns if conversation.whole}
    changed = 0
    for turn in held:
        ids, speaker = {turn.id, turn.id.rpartition(".")[0]}, turn.speaker.removesuffix(_EDITED_AWAY)
        if ids & conversation.edited_away:
            speaker += _EDITED_AWAY
        elif not ids & standing:
            continue
        if speaker != turn.speaker:
            changed += vault.conversations.add(
                conversation.id,
                [{"id": turn.id, "speaker": speaker, "text": turn.text, "at": turn.at}],
                project=turn.project,
                agent=turn.agent,
                namespace=namespace,
                dry_run=dry_run,
            ).replaced
    return changed


def _rows(turns: Iterable[ImportedTurn]) -> Iterator[dict[str, Any]]:
    for turn in turns:
        text = without_secrets_or_recalls(turn.text).strip()
        # What is longer than the vault takes goes on in a turn of its own.
        for part, start in enumerate(range(0, len(text), MAX_TURN_CHARS), 1):
            id = f"{turn.id}.{part}" if turn.id and start else turn.id
            yield {
                "id": id,
                "speaker": turn.speaker,
                "text": text[start : start + MAX_TURN_CHARS],
                "at": turn.at,
            }


def batches(turns: Iterable[ImportedTurn]) -> Iterator[list[dict[str, Any]]]:
    """Yield the turns, masked, as `conversations.add` takes them."""
    batch, chars = [], 0
    for turn in _rows(turns):
        batch.append(turn)
        chars += len(turn["text"])
        if len(batch) == _BATCH_TURNS or chars >= _BATCH_CHARS:
            yield batch
            batch, chars = [], 0
    if batch:
        yield batch
