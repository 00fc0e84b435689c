"""Codex's transcripts, which it calls rollouts."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from compartment_integrations.importers.fields import Fields, clean, items
from compartment_integrations.importers.records import EditedAway, ImportedTurn, LeftOut, Said

_RECORDS = ("session_meta", "response_item", "event_msg", "turn_context")
# The host sends these in the user's name, each as a block of its own.
_HOST_BLOCK = re.compile(
    r"# AGENTS\.md instructions\b.*</INSTRUCTIONS>|</?(?:image|audio)\b[^<>]*>"
    r"|<(\w+_(?:context|instructions|notification|guidance)|turn_aborted|skill|user_shell_command"
    r"|hook_prompt|recommended_plugins)\b.*</\1>",
    re.DOTALL,
)
_AROUND_THE_REQUEST = re.compile(
    r"\A# (?:Context from my IDE|Files mentioned).*?## My request for Codex:"
    r"|</?send_user_message_question_reply>",
    re.DOTALL,
)


def matches(fields: Fields) -> bool:
    return fields.has("payload") and fields.label("type") in _RECORDS


class Reader:
    format = "Codex transcript"
    agent = "codex"

    def __init__(self) -> None:
        self.session: str | None = None
        self.folder: str | None = None
        self._is_subagents = False
        self._at: datetime | None = None
        self._turns_at: Counter[datetime | None] = Counter()
        #: The ids of each prompt and of what followed it. Codex rolls back by whole exchanges.
        self._exchanges: list[list[str]] = [[]]
        self._questions: dict[str | None, str] = {}

    def take(self, fields: Fields) -> Iterator[Said]:
        record, payload = fields.label("type"), fields.nested("payload")
        self._at = fields.instant_if_readable("timestamp") or self._at
        # A fork repeats the record of the session that it came from, after its own.
        if record == "session_meta" and self.session is None:
            self.session, self.folder = payload.label("id"), payload.label("cwd")
            self._is_subagents = payload.nested("source").has("subagent")
        elif record == "response_item" and self._is_subagents:
            yield LeftOut("subagents' messages")
        elif record == "response_item":
            yield from self._item(payload)
        elif payload.label("type") == "thread_rolled_back" and isinstance(
            count := payload.get("num_turns"), int
        ):
            kept = max(1, len(self._exchanges) - count)
            yield EditedAway(frozenset(id for exchange in self._exchanges[kept:] for id in exchange))
            del self._exchanges[kept:]

    def _item(self, item: Fields) -> Iterator[Said]:
        kind = item.label("type") or ""
        if kind == "message":
            yield from self._message(item)
        elif kind == "reasoning":
            yield LeftOut("thinking")
        elif item.label("name") == "request_user_input":
            self._questions[item.label("call_id")] = clean(item.raw("arguments"))
        elif asked := self._questions.pop(item.label("call_id"), None):
            yield from self._answers(_parsed(asked), _parsed(clean(item.raw("output"))))
        else:
            yield LeftOut("tool calls and their results")

    def _message(self, message: Fields) -> Iterator[Said]:
        role, texts = message.label("role"), []
        for block in items(message.raw("content")):
            text = clean(block.get("text") if isinstance(block, dict) else block)
            if isinstance(block, dict) and "text" not in block:
                yield LeftOut("images and other media")
            elif role == "assistant":
                texts.append(text)
            elif role != "user" or _HOST_BLOCK.fullmatch(text):
                yield LeftOut("the host's own messages")
            else:
                texts.append(_AROUND_THE_REQUEST.sub("", text).strip())
        if role and (text := "\n\n".join(filter(None, texts))):
            if role == "user":
                self._exchanges.append([])
            yield self._turn(role, text)

    def _answers(self, asked: Fields, reply: Fields) -> Iterator[Said]:
        for question in map(Fields, items(asked.get("questions"))):
            chosen = items(reply.nested("answers").nested(question.label("id") or "").raw("answers"))
            if answer := "\n".join(filter(None, map(clean, chosen))):
                yield self._turn("assistant", clean(question.raw("question")))
                yield self._turn("user", answer)

    def _turn(self, speaker: str, text: str) -> ImportedTurn:
        """Its records have no ids, so a turn is named by its time."""
        self._turns_at[self._at] += 1
        id = f"{round(self._at.timestamp() * 1000) if self._at else 0}-{self._turns_at[self._at]}"
        self._exchanges[-1].append(id)
        return ImportedTurn(id, speaker, text, self._at)


def _parsed(text: str) -> Fields:
    try:
        return Fields(json.loads(text))
    except (ValueError, RecursionError):
        return Fields({})
