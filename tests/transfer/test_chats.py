import json
import zipfile
from datetime import UTC, datetime

import pytest

from compartment import InvalidInput
from compartment.repositories import project_of
from compartment_integrations.importers import import_conversations


def said(vault, conversation):
    return [(turn.speaker, turn.text) for turn in vault.conversations.read(conversation)]


def chat(mapping, current):
    return [{"id": "chat", "title": None, "current_node": current, "mapping": mapping}]


def node(parent, text, at=None):
    return {
        "parent": parent,
        "message": {"author": {"role": "user"}, "content": {"parts": [text]}, "create_time": at},
    }


def test_a_chatgpt_export_gives_the_branch_that_was_last_seen(vault, samples, tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.write(samples / "chatgpt.json", "conversations-000.json")
        archive.writestr("conversations-001.json", json.dumps(chat({"a": node(None, "Hello.")}, "a")))
        archive.writestr("user.json", '{"email": "ines@example.com"}')
    report = import_conversations(vault, tmp_path / "export.zip")

    assert report.added == {"turns": 3, "conversations": 2}
    assert [(row.file, row.line) for row in report.skipped] == [("export.zip/conversations-000.json", 3)]
    assert said(vault, "chat-1") == [
        ("user", "Why does my glaze crack?"),
        ("assistant", "It shrinks more than the clay; add silica."),
    ]
    found = vault.conversations.list(until="2025-01-01")[0]
    assert (found.title, found.agent, found.started) == (
        "Cracked glaze",
        "chatgpt",
        datetime(2024, 5, 20, 12, 1, tzinfo=UTC),
    )
    assert vault.conversations.search("silica")[0].turn.id == "a2"


def test_a_very_long_or_circular_branch_is_walked_to_its_end(vault, file):
    mapping = {str(number): node(str((number - 1) % 3000), "Go on.") for number in range(3000)}

    assert (
        import_conversations(vault, file("c.json", chat(mapping, "2999")), dry_run=True).added["turns"]
        == 3000
    )


def test_without_a_current_node_the_latest_branch_is_taken(vault, file):
    mapping = {"a": node(None, "Hi."), "c": node("a", "New.", 1716206500), "b": node("a", "Old.", 1716206400)}
    import_conversations(vault, file("c.json", chat(mapping, None)))

    assert [text for _, text in said(vault, "chat")] == ["Hi.", "New."]


def test_a_claude_export_gives_what_was_said_without_the_thinking(vault, samples):
    import_conversations(vault, samples / "claude.json")

    assert said(vault, "talk-1") == [
        ("user", "Which fuse does the kiln need?"),
        ("assistant", "A 32 amp fuse."),
    ]


def test_transcripts_get_their_project_and_the_files_beside_them_are_left_alone(vault, samples, file):
    file("projects/-srv-shop/session-1/tool-results/output.txt", "A tool's output.")
    transcript = file("projects/-srv-shop/session-1.jsonl", (samples / "transcript.jsonl").read_bytes())
    import_conversations(vault, transcript.parent.parent)

    (found,) = vault.conversations.list()
    assert (found.id, found.turns, found.agent, found.project) == (
        "session-1",
        2,
        "claude-code",
        project_of("/srv/shop"),
    )


def test_a_project_that_is_excluded_from_capture_is_not_imported_either(vault, samples):
    vault.settings["capture_excluded_projects"] = ["shop"]
    report = import_conversations(vault, samples / "transcript.jsonl")

    assert (report.added, len(report.skipped)) == ({}, 1)


def test_secrets_are_masked(vault, file):
    import_conversations(
        vault, file("c.json", chat({"a": node(None, "Set API_TOKEN=k3j4h5g6f7d8s9a0 first.")}, "a"))
    )

    assert said(vault, "chat") == [("user", "Set API_TOKEN=[masked] first.")]


@pytest.mark.parametrize("name", ["chatgpt.json", "claude.json", "transcript.jsonl"])
def test_a_second_import_adds_nothing_even_after_forgetting(vault, samples, name):
    foretold = import_conversations(vault, samples / name, dry_run=True)
    assert (
        foretold.added
        == import_conversations(vault, samples / name).added
        == {"turns": 2, "conversations": 1}
    )
    assert import_conversations(vault, samples / name).added == {}
    vault.conversations.forget(vault.conversations.list()[0].id)

    assert import_conversations(vault, samples / name).added == {}


def test_a_file_of_memories_is_pointed_to_its_own_command(vault, samples):
    with pytest.raises(InvalidInput, match="`compartment import`"):
        import_conversations(vault, samples / "mem0.json")


def test_the_command_reports_what_it_added(cli, path, samples):
    assert (
        cli("conversations", "import", samples / "claude.json")
        == "Left out: thinking (1).\nAdded 2 turns, 1 conversation (Claude export).\n"
    )


def test_a_file_of_another_kind_is_refused_with_advice_on_conversations(vault, file):
    with pytest.raises(InvalidInput, match=r"holds no conversations.*ChatGPT"):
        import_conversations(vault, file("times.csv", "service,ms\napi,90\n"))
