"""The hook as hosts run it: a process of its own, talking to a real keeper."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import compartment
from compartment.keeper.exchange import exchange
from compartment_integrations.hooks.call import last_runs

pytestmark = pytest.mark.slow

FACT = "The Đà Lạt office orders 茶 and чай 🙂 through OPS-417."


def context(reply):
    return reply["hookSpecificOutput"]["additionalContext"]


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_prompt_brings_its_memory_once_and_again_after_compaction(unlocked, hook, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    compartment.connect().store(FACT)
    assert hook("prompt", prompt="ok go on") == {}
    assert FACT in context(hook("prompt", prompt="What is OPS-417? \ud800"))
    assert hook("prompt", prompt="What is OPS-417?") == {}
    hook("session-start", source="compact")
    assert FACT in context(hook("prompt", "--vault", unlocked, prompt="What is OPS-417?"))
    assert last_runs(unlocked).keys() == {"prompt", "session-start"}


def test_the_prompt_hook_imports_nothing_heavy(unlocked, program):
    command = [sys.executable, "-X", "importtime", program, "prompt"]
    done = subprocess.run(command, input='{"prompt": "Which port?"}', capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "compartment.keeper.exchange" in loaded
    assert not loaded & {"click", "dataclasses", "typing", "pathlib", "numpy", "subprocess", "datetime"}


@pytest.mark.parametrize(
    ("arguments", "given"),
    [
        ([], b"{}"),
        (["--help"], b""),
        (["prompt", "--vault"], b"{}"),
        (["prompt"], b""),
        (["prompt"], b"\xff[1]"),
        (["prompt"], b'{"prompt": 5, "cwd": "\\u0000"}'),
        (["session-start", "--vault", "missing.vault"], b"{}"),
        (["post-tool"], b'{"tool_input": []}'),
        (["pre-tool"], b"{}"),
        (["capture"], b'{"session_id": "a", "transcript_path": "missing.jsonl"}'),
    ],
)
def test_bad_input_ends_with_0_and_tells_the_agent_nothing(path, program, arguments, given):
    done = subprocess.run([program, *arguments], input=given, capture_output=True, timeout=30)
    assert (done.returncode, done.stdout) == (0, b"")
    assert b"Traceback" not in done.stderr


def test_a_locked_vault_stays_locked_and_the_user_is_told_once(path, hook, monkeypatch, passphrase):
    monkeypatch.setenv("COMPARTMENT_PASSPHRASE", passphrase)
    assert "compartment unlock" in hook("session-start")["systemMessage"]
    assert hook("prompt", prompt="What is OPS-417?") == {}
    assert not compartment.is_unlocked()


@pytest.mark.skipif(sys.platform == "win32", reason="stops a process with a signal")
def test_a_hung_keeper_does_not_hang_the_hook(unlocked, program):
    keeper = exchange(str(unlocked), {"operation": "keeper.hello"})["result"]["pid"]
    os.kill(keeper, signal.SIGSTOP)
    try:
        done = subprocess.run([program, "prompt"], input=b"{}", capture_output=True, timeout=4)
    finally:
        os.kill(keeper, signal.SIGCONT)
    assert (done.returncode, done.stdout) == (0, b"")


def test_only_an_agents_memory_files_are_captured(unlocked, hook, home, folder):
    vault = compartment.connect()

    def write(file, text, *options):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
        hook("post-tool", *options, tool_input={"file_path": str(file)})

    write(folder / "projects" / "x" / "memory" / "a.md", "This is the repository's own file.")
    write(home / ".claude" / "projects" / "x" / "memory" / "a.md", "The port is 8443.")
    write(home / ".hermes" / "memories" / "USER.md", "Dana drinks tea.", "--host", "hermes")
    eventually(lambda: len(vault.list()) >= 2)
    vault.settings["capture_memory_files"] = False
    write(home / ".claude" / "projects" / "x" / "memory" / "b.md", "Logs go to Loki.")
    assert {memory.text for memory in vault.list()} == {"a: The port is 8443.", "User: Dana drinks tea."}


def test_a_conversation_is_captured_on_request_and_the_next_brief_picks_it_up(unlocked, hook, tmp_path):
    vault, transcript = compartment.connect(), tmp_path / "one.jsonl"
    vault.store(FACT)
    recalled = context(hook("prompt", prompt="What is OPS-417?"))
    said = ["Deploy with API_TOKEN=s3cr3t-4f9a8b7c now.", *["ok thanks", recalled] * 5, "Next is the index."]
    rows = ({"type": "user", "uuid": str(n), "message": {"content": text}} for n, text in enumerate(said))
    transcript.write_text("".join(json.dumps(row) + "\n" for row in rows))
    fields = json.dumps({"session_id": "unasked", "transcript_path": str(transcript)})
    background = [sys.executable, "-m", "compartment_integrations.hooks.capture", "conversation"]
    subprocess.run(background, input=fields.encode(), check=True)
    assert not vault.conversations.list()

    vault.settings["capture_conversations"] = True
    for _ in range(2):
        assert hook("capture", transcript_path=str(transcript)) == {}
    eventually(vault.conversations.list)
    turns = [turn.text for turn in vault.conversations.read("one")]
    assert turns == ["Deploy with API_TOKEN=[masked] now.", "Next is the index."]
    assert "Next is the index." in context(hook("session-start", session_id="two", source="startup"))
    assert hook("session-start", session_id="three", cwd=str(tmp_path)) == {}

    hook("capture", "--host", "hermes", session_id="h", turns=[{"id": "1", "speaker": "user", "text": FACT}])
    eventually(lambda: vault.conversations.list(agent="hermes"))


def test_a_remembered_vault_is_woken_unless_the_user_locked_it(path, hook, monkeypatch, passphrase):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1] / "keeper"))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "file_keyring.Keyring")
    remember = "import sys, compartment.keeper.remembered as r; r.remember(sys.argv[1], (sys.argv[2], None))"
    subprocess.run([sys.executable, "-c", remember, os.path.realpath(path), passphrase], check=True)
    assert "unlocking" in hook("session-start")["systemMessage"]
    eventually(compartment.is_unlocked)
    compartment.lock()
    assert "is locked" in hook("session-start")["systemMessage"]
