"""No import keeps what is marked private."""

import pytest

from compartment_integrations.importers import import_conversations, import_file

OPEN = "The shop opens at nine."


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", f"{OPEN}\n\n<private>\n\n- Dana is ill.\n- She leaves.\n\n</private>\n"),
        ("a.txt", f"{OPEN} <private>Dana is ill.\nShe leaves.</private>\n"),
        ("a.csv", f"text,source\n{OPEN} <private>Dana is ill.</private>,x\n<private>She leaves.,x\n"),
        ("a.json", [{"text": f"<private>Dana is ill.</private> {OPEN}"}]),
    ],
)
def test_private_text_in_a_file_of_memories_is_left_out(vault, file, name, content):
    import_file(vault, file(name, content))
    (memory,) = vault.list()
    assert memory.text.endswith(OPEN)
    assert "Dana" not in memory.text


def test_private_text_in_a_conversation_and_its_title_is_left_out(vault, file):
    said = "Draft the letter. <private>I am leaving in June.</private>"
    turns = [{"uuid": "u1", "sender": "human", "text": said, "created_at": "2026-05-04T10:00:00Z"}]
    import_conversations(vault, file("c.json", [{"uuid": "c", "name": said[:40], "chat_messages": turns}]))
    (conversation,) = vault.conversations.list()
    assert conversation.title == conversation.last_turn.text == "Draft the letter."
