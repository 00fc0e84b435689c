import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import compartment
from compartment_integrations.hermes.mcp_client import McpClient
from compartment_integrations.hosts import commands
from compartment_integrations.hosts.config_file import ConfigFile

pytestmark = pytest.mark.slow

FACT = "The staging API in Đà Lạt listens on port 8443."


def connected(cli):
    return [host["name"] for host in cli("integrate", "--list", "--json") if host["connected"]]


def test_all_connects_the_hosts_that_are_found_and_removes_them(cli, user):
    for folder in (".codex", ".cursor"):
        (user / folder).mkdir()
    assert "to write" in cli("integrate", "--all", "--dry-run")
    assert connected(cli) == []
    assert "compartment init" in cli("integrate", "--all")
    assert connected(cli) == ["codex", "cursor"]
    cli("integrate", "--all", "--remove")
    assert sorted(path.name for path in user.rglob("*")) == [".codex", ".cursor"]


def test_a_broken_file_fails_the_command_but_not_the_other_hosts(cli, put):
    put(".cursor/mcp.json", "{oops")
    output = cli("integrate", "cursor", "codex", status=1)
    assert "was left alone" in output
    assert '"mcpServers"' in output
    assert connected(cli) == ["codex"]


def test_a_mistyped_host_changes_nothing(cli, user):
    assert "Choose from claude" in cli("integrate", "codex", "cluade", status=2)
    assert list(user.iterdir()) == []


def test_another_programs_entry_needs_a_yes_or_the_flag(cli, put, monkeypatch):
    put(".cursor/mcp.json", '{"mcpServers": {"compartment": {"command": "npx"}}}')
    assert "--replace" in cli("integrate", "cursor", status=1)
    monkeypatch.setattr(commands, "has_terminal", lambda: True)
    assert "Replace it?" in cli("integrate", "cursor", input="n\nn\n", status=1)
    assert "Replace it?" not in cli("integrate", "cursor", "--replace", input="n\n")
    assert connected(cli) == ["cursor"]


def test_conversations_are_captured_only_after_a_yes(cli, vault, user, monkeypatch):
    def capturing():
        hooks = ConfigFile(user / ".claude/settings.json").get("hooks")
        return vault.settings["capture_conversations"], {"Stop", "PreCompact", "SessionEnd"} <= set(hooks)

    cli("integrate", "claude")
    assert capturing() == (False, False)
    cli("integrate", "claude", "--remove")

    monkeypatch.setattr(commands, "has_terminal", lambda: True)
    cli("integrate", "claude", input="y\n")
    assert capturing() == (True, True)
    cli("integrate", "claude")
    assert capturing() == (True, True)
    assert "conversations are kept" in cli("integrate", "hermes", input="n\n")
    cli("hook", "install", "--no-capture-conversations")
    assert capturing() == (False, False)


def test_memory_files_are_copied_once_and_left_as_they_are(cli, vault, put):
    files = {
        ".claude/projects/-a/memory/tabs.md": "The user indents with tabs.\n",
        ".hermes/memories/MEMORY.md": "The VPN is WireGuard.\n§\nBackups run at 02:00.",
        "elsewhere/MEMORY.md": "- The office is in Porto.\n",
    }
    paths = {put(name, text): text for name, text in files.items()}
    put(".openclaw/openclaw.json", "{agents: {defaults: {workspace: '~/elsewhere'}}}")

    cli("integrate", "--all", "--no-import")
    cli("integrate", "--all", "--dry-run")
    assert vault.status().memories == 0
    for _ in range(2):
        cli("integrate", "--all")
        assert sorted(memory.agent for memory in vault.list()) == [
            "claude-code",
            "hermes",
            "hermes",
            "openclaw",
        ]
    assert {path: path.read_text("utf-8") for path in paths} == paths


def test_the_workspaces_of_all_of_openclaws_agents_are_copied(cli, vault, put):
    places = ["base", "base/cook", "own", "older", ".openclaw/workspace-coder"]
    for number, place in enumerate(places):
        put(f"{place}/MEMORY.md", f"Kiln {number} is hot.\n")
    put(
        ".openclaw/openclaw.json",
        "{agents: {defaults: {workspace: '~/base'}, entries: {cook: {}, tutor: {workspace: '~/own'}, odd: 1},"
        " list: [{id: 'old', workspace: '~/older'}]}}",
    )
    cli("integrate", "openclaw")

    assert sorted(memory.text for memory in vault.list()) == [f"Kiln {number} is hot." for number in range(5)]


def test_openclaws_profile_is_followed_and_the_others_are_named(cli, vault, put, user, monkeypatch):
    put(".openclaw/workspace/MEMORY.md", "The cat is called Miso.\n")
    put(".openclaw-work/workspace/MEMORY.md", "The office is in Porto.\n")
    monkeypatch.setenv("OPENCLAW_PROFILE", "work")

    assert "OPENCLAW_PROFILE=default" in cli("integrate", "openclaw")
    assert [memory.text for memory in vault.list()] == ["The office is in Porto."]
    assert [file.parent.name for file in user.glob(".openclaw*/openclaw.json")] == [".openclaw-work"]


def test_a_locked_vault_puts_off_only_the_import(cli, path, put, monkeypatch):
    monkeypatch.delenv("COMPARTMENT_PASSPHRASE")
    put(".hermes/memories/USER.md", "The user lives in Porto.")
    (outcome,) = cli("integrate", "hermes", "--json")
    assert (outcome["steps"][-1]["status"], connected(cli)) == ("skipped", ["hermes"])
    assert "compartment unlock" in outcome["steps"][-1]["detail"]


@pytest.mark.skipif(os.name == "nt", reason="a program is stood in for by a link")
def test_what_one_host_stores_another_recalls_through_the_commands_written(
    unlocked, user, executable, monkeypatch
):
    # A second environment under the awkward name, which finds the packages of this one.
    environment = user / "my tools"
    environment.symlink_to(sys.prefix)
    python = environment / Path(sys.executable).relative_to(sys.prefix)
    subprocess.run([python, "-m", "compartment", "integrate", "codex", "cursor", "claude"], check=True)

    def server(file, key):
        entry = ConfigFile(user / file).get(key, "compartment")
        assert entry["command"].startswith(str(environment))
        return McpClient([entry["command"], *entry["args"]], entry["env"], "test")

    monkeypatch.delenv("COMPARTMENT_HOME")
    codex, cursor = server(".codex/config.toml", "mcp_servers"), server(".cursor/mcp.json", "mcpServers")
    try:
        assert codex.call("memory_store", {"text": FACT, "project": ""})[1] is False
        assert FACT in cursor.call("memory_search", {"query": "staging port"})[0]
    finally:
        codex.close()
        cursor.close()
    assert compartment.connect(unlocked).recent()[0].agent == "codex"

    hook = ConfigFile(user / ".claude/settings.json").get("hooks", "UserPromptSubmit", 0, "hooks", 0)
    event = {"session_id": "s", "cwd": str(user), "prompt": "Which port does the staging API listen on?"}
    reply = subprocess.run(
        [hook["command"], *hook["args"]], input=json.dumps(event).encode(), capture_output=True, env={}
    )
    assert FACT in json.loads(reply.stdout)["hookSpecificOutput"]["additionalContext"]

    status = subprocess.run(
        [executable, "hook", "status", "--json"],
        capture_output=True,
        env=os.environ | {"COMPARTMENT_HOME": str(unlocked.parent)},
    )
    assert [state["event"] for state in json.loads(status.stdout)["hooks"] if state["last_run"]] == [
        "UserPromptSubmit"
    ]


def test_init_offers_the_hosts_that_it_finds(cli, user, monkeypatch):
    for folder in (".codex", ".cursor"):
        (user / folder).mkdir()
    monkeypatch.setattr(commands, "has_terminal", lambda: True)
    assert "Codex" not in cli("--vault", user / "a.vault", "init", "--no-unlock", "--no-integrate")
    cli("init", "--no-unlock", input="y\nn\nn\n")
    assert connected(cli) == ["codex"]
