"""Sending memories and conversations to a vault in batches, each a short transaction of its own."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from compartment import Forbidden, ImportedMemory, ImportedRelation, InvalidInput, NotFound, Outcome, Skipped
from compartment.caller import DEFAULT_NAMESPACE
from compartment.conversations.api import MAX_TURN_CHARS, MAX_TURNS_A_CALL
from compartment.text.display import one_line
from compartment.text.secrets import without_private, without_secrets_or_recalls
from compartment_integrations.importers.claude_projects import EXCLUDED
from compartment_integrations.importers.records import (
    ExportedRow,
    ImportedConversation,
    ImportedTurn,
    Record,
    Tally,
)

if TYPE_CHECKING:
    from compartment import Vault

_BATCH_RECORDS = 200
_BATCH_CHARS = 50_000
# How many memories are compared with old fragments at once.
_COMPARED = 20_000

_Foreign = ImportedMemory | ImportedRelation

_BATCH_TURNS = 200
_TURN_BATCH_CHARS = 200_000
_TITLE_CHARS = 200
_EDITED_AWAY = " (edited away)"


def _public(record: _Foreign) -> _Foreign | None:
    """Return a record without its private text. What our own export holds was stored on purpose."""
    if isinstance(record, ImportedRelation):
        parts = (record.subject, record.predicate, record.object)
        return record if all(without_private(part) == part for part in parts) else None
    if record.exported:
        return record
    text, subject = without_private(record.text), record.subject and without_private(record.subject)
    return replace(record, text=text, subject=subject) if text.strip() or text == record.text else None


class MemoryLoader:
    def __init__(
        self,
        vault: Vault,
        tally: Tally,
        namespace: str | None,
        project: str | None,
        passphrase: str | Callable[[], str] | None,
    ) -> None:
        self._vault = vault
        self._tally = tally
        self._namespace = namespace
        self._project = project
        self._passphrase = passphrase
        self._foreign: list[tuple[_Foreign, str]] = []
        self._own: list[tuple[ExportedRow, str]] = []
        self._chars = 0
        self._linking: list[tuple[_Foreign, str]] = []
        self._known_as: dict[str, str] = {}
        self._joins_memories: bool | None = None
        self._sent: dict[str, list[ImportedMemory]] = {}
        self._uncompared = 0

    @property
    def waiting(self) -> int:
        """How many of the records taken are not in the vault yet."""
        return len(self._foreign) + len(self._own) + len(self._linking)

    def take(self, record: Record, file: str) -> None:
        if isinstance(record, ExportedRow):
            if self._joins_memories is None:
                self._joins_memories = bool(self._vault.status().revision)
            self._own.append((record, file))
            # Most of a row is not text to embed, but it may be a large artifact.
            self._grow(sum(len(str(value)) for value in record.fields.values()) // 4)
        elif isinstance(record, _Foreign):
            if (public := _public(record)) != record:
                self._tally.left_out["private text"] += 1
            if public is None:
                return
            record = public
            record = replace(record, namespace=self._namespace or record.namespace)
            if isinstance(record, ImportedMemory):
                record = replace(record, project=self._project or record.project)
            # What names another memory waits, since the vault may turn out to hold that one under another id.
            if record.superseded_by if isinstance(record, ImportedMemory) else record.memory:
                self._linking.append((record, file))
            else:
                self._queue(record, file)

    def finish(self) -> None:
        self._send()
        if self._joins_memories and not self._tally.dry_run:
            self._vault.transfer.settle()
        linking, self._linking = self._linking, []
        for record, file in linking:
            if isinstance(record, ImportedMemory):
                self._queue(replace(record, superseded_by=self._alias(record.superseded_by)), file)
            else:
                self._queue(replace(record, memory=self._alias(record.memory)), file)
        self._send()
        self._retire_fragments()

    def _retire_fragments(self) -> None:
        files, self._sent, self._uncompared = list(self._sent.values()), {}, 0
        if files:
            self._tally.retired += self._vault.transfer.retire_fragments(files, dry_run=self._tally.dry_run)

    def _alias(self, id: str | None) -> str | None:
        return self._known_as.get(id or "", id)

    def _queue(self, record: _Foreign, file: str) -> None:
        self._foreign.append((record, file))
        self._grow(len(record.text) if isinstance(record, ImportedMemory) else 0)

    def _grow(self, chars: int) -> None:
        self._chars += chars
        if len(self._foreign) + len(self._own) >= _BATCH_RECORDS or self._chars >= _BATCH_CHARS:
            self._send()

    def _send(self) -> None:
        foreign, own = self._foreign, self._own
        self._foreign, self._own, self._chars = [], [], 0
        if own:
            for (row, file), outcome in zip(own, self._restore([row for row, _ in own]), strict=True):
                self._tally.count(str(row.fields.get("table")), outcome, row.line, file)
        if foreign:
            outcomes = self._vault.transfer.add(
                [record for record, _ in foreign], dry_run=self._tally.dry_run
            )
            for (record, file), outcome in zip(foreign, outcomes, strict=True):
                kind = "memories" if isinstance(record, ImportedMemory) else "relations"
                self._tally.count(kind, outcome, record.line, file)
                if record.id and outcome.id not in (None, record.id):
                    self._known_as[record.id] = str(outcome.id)
                if isinstance(record, ImportedMemory):
                    self._sent.setdefault(file, []).append(record)
                    self._uncompared += 1
            if self._uncompared >= _COMPARED:
                self._retire_fragments()

    def _restore(self, rows: list[ExportedRow]) -> list[Outcome]:
        fields = [row.fields for row in rows]
        try:
            return self._vault.transfer.restore(fields, dry_run=self._tally.dry_run)
        except Forbidden:
            if self._passphrase is None:
                raise
        if not isinstance(self._passphrase, str):
            self._passphrase = self._passphrase()
        return self._vault.transfer.restore(fields, passphrase=self._passphrase)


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
        if len(batch) == _BATCH_TURNS or chars >= _TURN_BATCH_CHARS:
            yield batch
            batch, chars = [], 0
    if batch:
        yield batch
