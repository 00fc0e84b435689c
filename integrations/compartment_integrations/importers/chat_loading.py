"""Sending conversations to a vault, a few turns at a time."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from compartment.briefing.exclusions import is_excluded
from compartment.conversations.api import MAX_TURN_CHARS
from compartment.errors import InvalidInput
from compartment.projects import project_of
from compartment.text.display import one_line
from compartment.text.secrets import mask_secrets, without_secrets_or_recalls
from compartment.transfer.records import Skipped

from .records import ImportedConversation, Record
from .report import Tally

if TYPE_CHECKING:
    from compartment import Vault

_BATCH_TURNS = 200
_BATCH_CHARS = 200_000
_TITLE_CHARS = 200


class ChatLoader:
    waiting = 0

    def __init__(self, vault: Vault, tally: Tally, namespace: str | None, project: str | None) -> None:
        self._vault = vault
        self._tally = tally
        self._namespace = namespace
        self._project = project
        self._project_of = cache(project_of)
        self._excluded = vault.settings["capture_excluded_projects"]
        self._grown: set[str] = set()

    def take(self, record: Record, file: str) -> None:
        if not isinstance(record, ImportedConversation):
            return
        if self._excluded and record.folder and is_excluded(record.folder, self._excluded):
            self._tally.skipped.append(Skipped(record.line, "Its project is excluded from capture.", file))
            return
        try:
            for batch in _batches(_turns(record)):
                self._add(record, batch)
        except InvalidInput as refusal:
            self._tally.skipped.append(Skipped(record.line, str(refusal), file))

    def finish(self) -> None:
        self._tally.added["conversations"] = len(self._grown)

    def _add(self, conversation: ImportedConversation, turns: list[dict[str, Any]]) -> None:
        outcome = self._vault.conversations.add(
            conversation.id,
            turns,
            title=conversation.title and one_line(mask_secrets(conversation.title), _TITLE_CHARS),
            project=self._project or (conversation.folder and self._project_of(conversation.folder)),
            agent=conversation.agent,
            namespace=self._namespace,
            overwrite=False,
            dry_run=self._tally.dry_run,
        )
        self._tally.added["turns"] += outcome.added
        self._tally.known += outcome.skipped
        if outcome.added:
            self._grown.add(conversation.id)


def _turns(conversation: ImportedConversation) -> Iterator[dict[str, Any]]:
    for turn in conversation.turns:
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


def _batches(turns: Iterator[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    batch, chars = [], 0
    for turn in turns:
        batch.append(turn)
        chars += len(turn["text"])
        if len(batch) == _BATCH_TURNS or chars >= _BATCH_CHARS:
            yield batch
            batch, chars = [], 0
    if batch:
        yield batch
