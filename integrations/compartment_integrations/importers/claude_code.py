"""Claude Code's transcripts."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from compartment_integrations.importers.claude_export import block_text, unspoken_blocks
from compartment_integrations.importers.fields import Fields, clean, items
from compartment_integrations.importers.records import EditedAway, ImportedTurn, LeftOut, Said

AGENT = "claude-code"

_NOT_SAID = ("isMeta", "isCompactSummary", "isApiErrorMessage")
_BOOKKEEPING = ("summary", "file-history-snapshot", "queue-operation")
# The host writes these into the user's messages: its reminders, what hooks add, and commands' output.
_HOST_TEXT = re.compile(
    r"<(system-reminder|(?:user-prompt-submit|session-start)-hook|local-command-\w+|command-(?:name|message)|bash-std(?:out|err)"
    r"|task-notification|ide_\w+)>(?:(?!<\1>).)*?</\1>"
    r"|</?(?:command-args|pasted_content\b[^<>]*)>|\[Request interrupted by user[\w ]*\]",
    re.DOTALL,
)
# Both hold only at the start of a result, or a file that quotes them would speak for the user.
_REFUSAL = re.compile(
    r"(?:The user doesn['’]t want to|Permission for this tool use was denied)[^\n]*? the user said:\s(.*?)"
    r"(?:\n\nNote: The user's next message.*)?",
    re.DOTALL,
)
_ANSWERED = re.compile(
    r"(?:User has answered your questions|Your questions have been answered|The user answered): "
)
_ANSWER = re.compile(r'"([^"]+)"="(.*?)"(?=, "|\.\s|\.?\Z)', re.DOTALL)


def matches(fields: Fields) -> bool:
    kind = fields.label("type")
    return (
        fields.has("type", "sessionId")
        or (kind in ("user", "assistant") and fields.nested("message").has("content"))
        or (kind in _BOOKKEEPING and (fields.has("leafUuid") or fields.has("messageId")))
    )


class Reader:
    format = "Claude Code transcript"
    agent = AGENT

    def __init__(self) -> None:
        self.session: str | None = None
        self.folder: str | None = None
        self._children: defaultdict[str | None, list[str]] = defaultdict(list)
        self._turns_of: dict[str, list[str]] = {}
        self._prompt_after: dict[tuple[str | None, str | None], str] = {}

    def take(self, fields: Fields) -> Iterator[Said]:
        self.session = fields.label("sessionId") or self.session
        self.folder = fields.label("cwd") or self.folder
        said = list(_said(fields))
        # A resumed session repeats records.
        if (uuid := fields.label("uuid")) and uuid not in self._turns_of:
            self._turns_of[uuid] = [turn.id for turn in said if isinstance(turn, ImportedTurn) and turn.id]
            self._children[fields.label("parentUuid", "logicalParentUuid")].append(uuid)
            if self._turns_of[uuid] and _is_prompt(fields):
                yield from self._rewound(fields.label("parentUuid"), uuid)
        yield from said

    def _rewound(self, parent: str | None, prompt: str) -> Iterator[EditedAway]:
        """A second prompt in one place replaces the first. Other forks are only tools that ran at once."""
        earlier = self._prompt_after.get((self.session, parent))
        self._prompt_after[self.session, parent] = prompt
        if earlier and (parent or earlier in self._children):
            below = [earlier]
            for uuid in below:
                below += self._children.pop(uuid, [])
            yield EditedAway(frozenset(id for uuid in below for id in self._turns_of[uuid]))


def _is_prompt(fields: Fields) -> bool:
    blocks = map(Fields, items(fields.nested("message").raw("content")))
    return fields.label("type") == "user" and all(block.label("type") != "tool_result" for block in blocks)


def _said(fields: Fields) -> Iterator[ImportedTurn | LeftOut]:
    speaker, message, attachment = fields.label("type"), fields.nested("message"), fields.nested("attachment")
    content = message.raw("content")
    # What the user types while the agent works is recorded as an attachment.
    if attachment.label("type") == "queued_command" and attachment.label("commandMode") in ("prompt", None):
        speaker, content = "user", attachment.raw("prompt")
    if speaker not in ("user", "assistant"):
        return
    if fields.get("isSidechain"):
        yield LeftOut("subagents' messages")
        return
    if any(map(fields.get, _NOT_SAID)) or attachment.get("isMeta") or message.label("model") == "<synthetic>":
        yield LeftOut("the host's own messages")
        return
    yield from unspoken_blocks(content)
    uuid, at = fields.label("uuid"), fields.instant_if_readable("timestamp")
    text = block_text(content)
    if speaker == "user":
        for number, (who, words) in enumerate(_in_tool_results(content, fields), 1):
            if words:
                yield ImportedTurn(uuid and f"{uuid}-{number}", who, words, at)
        text, notices = _HOST_TEXT.subn("", text)
        yield LeftOut("the host's own messages", min(notices, 1))
    if text.strip():
        yield ImportedTurn(uuid, speaker, text.strip(), at)


def _in_tool_results(content: object, fields: Fields) -> Iterator[tuple[str, str]]:
    """Yield speaker and words: the user's reason for a refusal, or questions with the user's answers."""
    outcome = fields.nested("toolUseResult")
    for block in map(Fields, items(content)):
        if block.label("type") != "tool_result":
            continue
        text = _HOST_TEXT.sub("", block_text(block.raw("content"))).strip()
        if block.get("is_error") and (refusal := _REFUSAL.fullmatch(text)):
            yield "user", refusal[1].strip()
        elif outcome.has("questions", "answers"):
            yield from _answers(outcome)
        elif not fields.has("toolUseResult") and _ANSWERED.match(text):
            for question, answer in _ANSWER.findall(text):
                yield from (("assistant", question), ("user", answer))


def _answers(outcome: Fields) -> Iterator[tuple[str, str]]:
    answers = outcome.get("answers")
    for question, answer in answers.items() if isinstance(answers, dict) else ():
        notes = outcome.nested("annotations").nested(question).raw("notes")
        yield "assistant", clean(question)
        yield "user", "\n".join(filter(None, map(clean, [*items(answer), notes])))
    yield "user", clean(outcome.raw("response"))
