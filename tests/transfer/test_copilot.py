"""GitHub Copilot CLI's transcripts are conversations."""

import json

import pytest

from compartment import InvalidInput
from compartment_integrations.importers import import_conversations, import_file

EVENTS = [
    {"type": "session.start", "id": "e0", "data": {"sessionId": "c-1"}},
    {"type": "user.message", "id": "e1", "data": {"content": "Why is Łukasz's build slow?"}},
    {"type": "tool.execution_start", "id": "e2", "data": {"toolName": "bash"}},
    {"type": "assistant.message", "id": "e3", "data": {"content": "The cache key changes."}},
]


@pytest.fixture
def transcript(file):
    return file("session-state/c-1/events.jsonl", "\r\n".join(map(json.dumps, EVENTS)))


def test_a_folder_of_sessions_is_imported(vault, transcript):
    report = import_conversations(vault, transcript.parents[1])

    assert report.left_out == {"tool calls and their results": 1}
    assert [(turn.speaker, turn.text) for turn in vault.conversations.read("c-1")] == [
        ("user", "Why is Łukasz's build slow?"),
        ("assistant", "The cache key changes."),
    ]


def test_the_import_of_memories_says_that_it_holds_conversations(vault, transcript):
    with pytest.raises(InvalidInput, match=r"holds conversations \(Copilot CLI transcript\)"):
        import_file(vault, transcript)
