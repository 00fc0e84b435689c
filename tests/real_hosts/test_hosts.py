"""The real hosts read what `compartment integrate` writes. None has a network, a login or a model."""

import json

import pytest

import compartment
from real_hosts import rig

pytestmark = pytest.mark.real_hosts

FACT = "The staging API in Đà Lạt listens on port 8443."

# Runs in Hermes's own Python, and does what its agent loop does.
HERMES_TURN = """
import json, sys
from agent.memory_manager import MemoryManager
from plugins.memory import load_memory_provider
from tools.memory_tool import MemoryStore, memory_tool

manager = MemoryManager()
manager.add_provider(load_memory_provider("compartment"))
manager.initialize_all("s", platform="cli")
stored = manager.handle_tool_call("memory_store", {"text": sys.argv[1], "source": "the user"})
recalled = manager.prefetch_all("Which port does the staging API listen on?")
builtin = MemoryStore()
builtin.load_from_disk()
write = {"action": "add", "target": "user", "content": "The user lives in Porto."}
manager.notify_memory_tool_write(memory_tool(**write, store=builtin), write)
manager.sync_all("Where should the offsite be?", "Braga has the best venue.", session_id="s")
prompt, tools = manager.build_system_prompt(), sorted(manager.get_all_tool_names())
manager.shutdown_all()
print(json.dumps({"stored": json.loads(stored), "recalled": recalled, "prompt": prompt, "tools": tools}))
"""


@pytest.fixture
def host(user):
    def run(*command, **options):
        done = rig.run(*command, home=user, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    return run


def test_claude_code_connects_and_fires_the_hooks(cli, host, user, unlocked):
    trusted = {"projects": {str(user): {"hasTrustDialogAccepted": True}}}
    (user / ".claude.json").write_text(json.dumps(trusted))
    cli("integrate", "claude", "--capture-conversations")

    def ran():
        return {hook["event"] for hook in cli("hook", "status", "--json")["hooks"] if hook["last_run"]}

    assert ran() == set()
    host("claude", "--init-only")
    assert {"SessionStart", "SessionEnd"} <= ran()
    assert "✔ Connected" in host("claude", "mcp", "list").stdout

    cli("integrate", "claude", "--remove")
    assert "No MCP servers" in host("claude", "mcp", "list").stdout


def test_hermes_stores_prefetches_and_mirrors_and_claude_recalls_it(cli, host, user, unlocked):
    cli("integrate", "hermes", "claude", "--capture-conversations")
    assert "available ✓" in host("hermes", "memory", "status").stdout
    assert "remember" in host("hermes", "skills", "list").stdout

    turn = json.loads(host("hermes-python", "-c", HERMES_TURN, FACT).stdout)

    assert "result" in turn["stored"]
    assert FACT in turn["recalled"]
    assert "memory_search" in turn["tools"]
    assert "memory_search" in turn["prompt"]
    vault = compartment.connect(unlocked)
    assert {(memory.text, memory.agent) for memory in vault.list()} == {
        (FACT, "hermes"),
        ("The user lives in Porto.", "hermes"),
    }
    rig.eventually(vault.conversations.list)
    assert "Braga" in vault.conversations.read("s")[1].text

    search = ["--method", "tools/call", "--tool-name", "memory_search", "--tool-arg", "query=staging port"]
    found = host(
        "mcp-inspector", "--cli", "--config", user / ".claude.json", "--server", "compartment", *search
    )
    assert FACT in json.loads(found.stdout)["content"][0]["text"]

    cli("integrate", "hermes", "--remove")
    assert "compartment" not in host("hermes", "memory", "status").stdout
    assert not (user / ".hermes/plugins/compartment").exists()


def test_openclaw_validates_its_settings_and_probes_the_server(cli, host, user, path):
    (user / ".openclaw").mkdir()
    (user / ".openclaw/openclaw.json").write_text("{\n  // mine\n  gateway: {port: 18789},\n}\n")
    cli("integrate", "openclaw")
    assert "Config valid" in host("openclaw", "config", "validate").stdout
    assert "compartment__memory_search" in host("openclaw", "mcp", "probe", "compartment", "--json").stdout
    assert "Available as command: yes" in host("openclaw", "skills", "info", "remember").stdout


def test_codex_parses_the_entry_and_keeps_its_own_after_removal(cli, host):
    def servers():
        return {
            server["name"]: server for server in json.loads(host("codex", "mcp", "list", "--json").stdout)
        }

    cli("integrate", "codex")
    host("codex", "mcp", "add", "other", "--", "true")
    assert servers()["compartment"]["transport"]["command"] == rig.COMPARTMENT
    cli("integrate", "codex", "--remove")
    assert list(servers()) == ["other"]


def test_gemini_connects(cli, host, path):
    cli("integrate", "gemini")
    trusted = {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
    # This command allows a server 5 s, which a busy machine without compiled modules can miss.
    assert rig.eventually(lambda: "Connected" in host("gemini", "mcp", "list", env=trusted).stderr)
    assert "remember [Enabled]" in host("gemini", "skills", "list").stdout
