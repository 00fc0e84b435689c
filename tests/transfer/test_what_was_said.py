"""A conversation holds all that the user said and stood by, whether it was imported or captured."""

import io
import json

import pytest

import compartment
from compartment.conversations.api import MAX_TURN_CHARS
from compartment_integrations.hooks.call import Call
from compartment_integrations.hooks.capture import capture_conversation
from compartment_integrations.importers import import_conversations

REFUSED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file "
    "edit, the new_string was NOT written to the file). To tell you how to proceed, the user said:\n"
)
ROOT = "00000000-0000-4000-8000-000000000000"


def said(vault):
    return [(turn.speaker, turn.text) for turn in vault.conversations.read("talk")]


def claude_code(*records):
    """Each record follows the one before it, unless it names its parent."""
    return [
        {"sessionId": "talk", "uuid": f"r{n}", "parentUuid": f"r{n - 1}" if n else None, **record}
        for n, record in enumerate(records)
    ]


def by(speaker, content, **more):
    return {"type": speaker, "message": {"role": speaker, "content": content}, **more}


def result(text, error=False, **more):
    return by("user", [{"type": "tool_result", "content": text, "is_error": error}], **more)


def queued(prompt, mode="prompt"):
    return {
        "type": "attachment",
        "attachment": {"type": "queued_command", "commandMode": mode, "prompt": prompt},
    }


def codex(*payloads):
    meta = {"type": "session_meta", "payload": {"id": "talk", "cwd": "/srv/mill"}}
    kinds = {"user_message": "event_msg", "thread_rolled_back": "event_msg"}
    rest = ({"type": kinds.get(each["type"], "response_item"), "payload": each} for each in payloads)
    return [{"timestamp": "2024-05-04T10:00:00Z", **record} for record in (meta, *rest)]


def message(role, *texts):
    return {
        "type": "message",
        "role": role,
        "content": [{"type": "input_text", "text": text} for text in texts],
    }


TRANSCRIPTS = {
    "typed while the agent worked": (
        claude_code(
            by("user", "Rename the table."),
            queued("Leave the view alone."),
            queued([{"type": "text", "text": "And the index."}, {"type": "image"}]),
            queued("Task 7 ended.", "task-notification"),
        ),
        [("user", "Rename the table."), ("user", "Leave the view alone."), ("user", "And the index.")],
    ),
    "given in a refusal": (
        claude_code(
            result(f"{REFUSED}We use pnpm.\nNever npm.", error=True),
            result([{"type": "text", "text": f"{REFUSED}Not on Fridays."}], error=True),
            result(f"{REFUSED}A file says this."),
            result(f"Exit code 1\n{REFUSED}A command says this.", error=True),
        ),
        [("user", "We use pnpm.\nNever npm."), ("user", "Not on Fridays.")],
    ),
    "given as an answer": (
        claude_code(
            result(
                "The user answered: …",
                toolUseResult={
                    "questions": [],
                    "answers": {"Drop the cache?": "No", "Which region?": "Oslo"},
                    "annotations": {"Which region?": {"notes": "For the law."}},
                },
            ),
            result('User has answered your questions: "Which port?"="8443". You can now continue.'),
            result('The user answered: "A file?"="says this".', toolUseResult={"stdout": "…"}),
        ),
        [
            *[("assistant", "Drop the cache?"), ("user", "No")],
            *[("assistant", "Which region?"), ("user", "Oslo\nFor the law.")],
            *[("assistant", "Which port?"), ("user", "8443")],
        ],
    ),
    "a bare no to a question": (
        claude_code(by("assistant", "Shall I delete the old backups?"), by("user", "no")),
        [("assistant", "Shall I delete the old backups?"), ("user", "no")],
    ),
    "pasted": (
        claude_code(by("user", 'See <pasted_content id="1">the lease ends in May</pasted_content>')),
        [("user", "See the lease ends in May")],
    ),
    "rewound": (
        claude_code(
            by("assistant", "Ready to deploy."),
            by("user", "Deploy to Oslo."),
            by("assistant", "Deploying to Oslo."),
            by("user", "Deploy to Bergen.", parentUuid="r0"),
            result("One of two tools.", parentUuid="r3"),
            result("The other.", parentUuid="r3"),
            by("assistant", "Deployed to Bergen."),
        ),
        [
            ("assistant", "Ready to deploy."),
            ("user (edited away)", "Deploy to Oslo."),
            ("assistant (edited away)", "Deploying to Oslo."),
            ("user", "Deploy to Bergen."),
            ("assistant", "Deployed to Bergen."),
        ],
    ),
    "to Codex": (
        codex(
            message("developer", "Be careful."),
            message("user", "# AGENTS.md instructions for /srv\n<INSTRUCTIONS>Be brief.</INSTRUCTIONS>"),
            message("user", "<environment_context>\n<cwd>/srv</cwd>\n</environment_context>"),
            message(
                "user", "# Context from my IDE setup:\na.py\n## My request for Codex:\nSpeed up the build."
            ),
            {"type": "user_message", "message": "Speed up the build."},
            {"type": "reasoning"},
            {
                "type": "function_call",
                "name": "request_user_input",
                "call_id": "c",
                "arguments": json.dumps({"questions": [{"id": "q", "question": "Which cache?"}]}),
            },
            {
                "type": "function_call_output",
                "call_id": "c",
                "output": '{"answers": {"q": {"answers": ["ccache"]}}}',
            },
            message("user", "Skip the tests."),
            message("assistant", "Skipping them."),
            {"type": "thread_rolled_back", "num_turns": 1},
            message("user", "Keep the tests."),
        ),
        [
            *[("user", "Speed up the build."), ("assistant", "Which cache?"), ("user", "ccache")],
            *[("user (edited away)", "Skip the tests."), ("assistant (edited away)", "Skipping them.")],
            ("user", "Keep the tests."),
        ],
    ),
}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def capture(unlocked, file, monkeypatch):
    """A function that writes a transcript and does what the hook does when the agent stops."""
    monkeypatch.setattr("compartment_integrations.hooks.capture._TRANSCRIPT_LAG_SECONDS", 0)
    compartment.connect().settings["capture_conversations"] = True

    def stop(records):
        call = Call(["capture"])
        call.fields = {"session_id": "talk", "transcript_path": str(file("talk.jsonl", lines(records)))}
        capture_conversation(call)
        return compartment.connect()

    return stop


@pytest.mark.parametrize("how", TRANSCRIPTS)
def test_an_import_keeps_the_users_words(vault, file, how):
    records, turns = TRANSCRIPTS[how]
    import_conversations(vault, file("talk.jsonl", lines(records)))
    again = import_conversations(vault, file("talk.jsonl", lines(records)))

    assert (said(vault), again.added, again.updated) == (turns, {}, 0)


@pytest.mark.parametrize("how", TRANSCRIPTS)
def test_capture_keeps_the_same_while_the_transcript_grows(capture, how):
    records, turns = TRANSCRIPTS[how]
    for size in range(len(records)):
        vault = capture(records[: size + 1])

    assert said(vault) == turns
    assert import_conversations(vault, io.BytesIO(lines(records).encode())).added == {}


def test_capture_keeps_the_end_of_a_paste_that_is_longer_than_a_turn(capture):
    vault = capture(claude_code(by("user", "Look:" + " " * MAX_TURN_CHARS + "the last line.")))

    assert said(vault)[-1][1].strip() == "the last line."


def test_the_report_counts_what_a_transcript_had_besides(vault, file):
    report = import_conversations(vault, file("rollout.jsonl", lines(TRANSCRIPTS["to Codex"][0])))

    assert (report.formats, vault.conversations.list()[0].agent) == (["Codex transcript"], "codex")
    assert report.left_out == {"the host's own messages": 3, "thinking": 1}


def claude(*messages, **more):
    rows = [
        {"uuid": uuid, "parent_message_uuid": parent, "sender": sender, "text": text}
        for uuid, parent, sender, text in messages
    ]
    return [{"uuid": "talk", "chat_messages": rows, **more}]


FIRST = [("a", ROOT, "human", "The rent is 900."), ("b", "a", "assistant", "900 it is.")]
SECOND = [("c", ROOT, "human", "The rent is 950."), ("d", "c", "assistant", "950 it is.")]


def test_a_turn_that_was_edited_away_is_left_out_and_counted(vault, file):
    report = import_conversations(vault, file("c.json", claude(*FIRST, *SECOND)))

    assert said(vault) == [("user", "The rent is 950."), ("assistant", "950 it is.")]
    assert report.left_out == {"turns that were edited away or answered anew": 2}


def test_a_turn_that_was_imported_before_its_edit_is_marked_until_the_user_goes_back(vault, file):
    import_conversations(vault, file("c.json", claude(*FIRST)))
    assert import_conversations(vault, file("c.json", claude(*FIRST, *SECOND))).updated == 2
    assert [hit.turn.text for hit in vault.conversations.search("rent", speaker="user")] == [
        "The rent is 950."
    ]

    import_conversations(vault, file("c.json", claude(*FIRST, *SECOND, current_leaf_message_uuid="b")))
    assert [speaker for speaker, _ in said(vault)] == [
        "user",
        "assistant",
        "user (edited away)",
        "assistant (edited away)",
    ]


@pytest.mark.parametrize("link", [None, "gone"])
def test_a_missing_link_loses_no_turn(vault, file, link):
    import_conversations(vault, file("c.json", claude(*FIRST, ("c", link, "human", "And the deposit?"))))

    assert len(said(vault)) == 3


def test_a_paste_is_the_users_and_an_uploaded_file_is_told_apart(vault, file):
    (chat,) = claude(("a", ROOT, "human", "Compare these."))
    chat["chat_messages"][0] |= {
        "attachments": [
            {"file_name": "", "extracted_content": "I pay 900."},
            {"file_name": "offer.pdf", "extracted_content": "You will pay 950."},
        ],
        "files": [{"file_name": "offer.pdf"}, {"file_name": "flat.png"}],
    }
    report = import_conversations(vault, file("c.json", [chat]))

    assert said(vault) == [
        ("user", "I pay 900."),
        ("attachment", "offer.pdf\n\nYou will pay 950."),
        ("user", "Compare these."),
    ]
    assert report.left_out == {"attached files": 1}


@pytest.mark.parametrize(
    "written",
    [
        'Visit \ue200entity\ue202["city","Ghent",0]\ue201 in May. \ue200cite\ue202turn0search1\ue201',
        "Visit \ue200url\ue202Ghent\ue202turn0search1\ue201 in May\ue200filecite\ue202turn0file0\ue201.",
        '\ue200image_group\ue202{"query":["x"]}\ue201\n\ue203Visit Ghent in May.\ue204\ue206',
        "Visit Ghent in May【4†source】. :contentReference[oaicite:0]{index=0}",
    ],
)
def test_chatgpts_markers_become_the_words_that_it_showed(vault, file, written):
    node = {"message": {"author": {"role": "assistant"}, "content": {"parts": [written]}}}
    import_conversations(vault, file("c.json", [{"id": "talk", "title": None, "mapping": {"a": node}}]))

    assert said(vault) == [("assistant", "Visit Ghent in May.")]
