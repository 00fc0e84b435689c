"""GitHub Copilot CLI's transcripts, which it calls session events."""

from __future__ import annotations

from collections.abc import Iterator

from compartment_integrations.importers.fields import Fields, clean
from compartment_integrations.importers.records import ImportedTurn, LeftOut, Said

_SPEAKERS = {"user.message": "user", "assistant.message": "assistant"}


def matches(fields: Fields) -> bool:
    return fields.has("data") and fields.label("type") in ("session.start", *_SPEAKERS)


class Reader:
    format = "Copilot CLI transcript"
    agent = "copilot"

    def __init__(self) -> None:
        self.session: str | None = None
        self.folder: str | None = None

    def take(self, fields: Fields) -> Iterator[Said]:
        event, data = fields.label("type") or "", fields.nested("data")
        if event == "session.start":
            self.session, self.folder = data.label("sessionId"), data.nested("context").label("cwd")
        elif event == "tool.execution_start":
            yield LeftOut("tool calls and their results")
        elif event in _SPEAKERS and (text := clean(data.raw("content"))):
            if data.has("parentToolCallId") or fields.has("agentId"):
                yield LeftOut("subagents' messages")
            elif data.label("source") not in (None, "user"):
                yield LeftOut("the host's own messages")
            else:
                yield ImportedTurn(
                    fields.label("id"), _SPEAKERS[event], text, fields.instant_if_readable("timestamp")
                )
