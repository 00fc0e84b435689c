import ast
import json
import sys

import pytest

import compartment
from compartment_integrations import hosts
from compartment_integrations.hermes.provider import CompartmentProvider
from real_hosts.rig import eventually

pytestmark = pytest.mark.slow

FACT = "The staging API in Đà Lạt listens on port 8443."


@pytest.fixture
def plugin(path, user):
    hosts.connect("hermes", path)
    return user / ".hermes" / "plugins" / "compartment"


@pytest.fixture
def provider(plugin):
    provider = CompartmentProvider(plugin / "launch.json")
    provider.initialize("first", hermes_home=str(plugin.parents[1]), platform="cli")
    yield provider
    provider.shutdown()


def test_the_plugin_imports_only_the_standard_library(plugin):
    nodes = [node for file in plugin.glob("*.py") for node in ast.walk(ast.parse(file.read_bytes()))]
    imported = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    imported |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
    assert "subprocess" in imported
    assert {name.split(".")[0] for name in imported} <= sys.stdlib_module_names


def test_it_outlasts_a_locked_vault_and_only_the_primary_agent_writes(provider, path, passphrase):
    def call(tool, **arguments):
        return json.loads(provider.handle_tool_call(tool, arguments))

    assert "memory_search" in [tool["name"] for tool in provider.get_tool_schemas()]
    assert "compartment unlock" in call("memory_store", text=FACT, source="the user")["error"]
    assert provider.prefetch("Which port does the staging API listen on?") == ""

    compartment.unlock(passphrase, path)
    assert "result" in call("memory_store", text=FACT, source="the user")
    assert FACT in provider.prefetch("Which port does the staging API listen on?")

    provider.initialize("nightly", agent_context="cron")
    assert "primary" in call("memory_store", text="The job ran.", source="cron")["error"]
    assert FACT in call("memory_search", query="staging port")["result"]


def test_its_own_memory_is_mirrored_and_its_turns_are_kept(provider, unlocked, put):
    vault = compartment.connect(unlocked)
    for action, entry in (("add", "The user lives in Porto."), ("replace", "The user lives in Lisbon.")):
        put(".hermes/memories/USER.md", entry)
        provider.on_memory_write(action, "user", entry)
        assert [(memory.text, memory.agent) for memory in vault.list()] == [(entry, "hermes")]

    vault.settings["capture_conversations"] = True
    provider.sync_turn("Where should the offsite be?", "Braga has the best venue.")
    eventually(vault.conversations.list)
    assert [turn.speaker for turn in vault.conversations.read("first")] == ["user", "assistant"]


def test_a_turn_goes_on_when_compartment_is_uninstalled(plugin):
    gone = {"command": str(plugin / "gone"), "args": []}
    (plugin / "launch.json").write_text(json.dumps({"server": gone, "hook": gone}))
    provider = CompartmentProvider(plugin / "launch.json")
    assert (provider.is_available(), provider.get_tool_schemas(), provider.prefetch("anything")) == (
        False,
        [],
        "",
    )
    assert "compartment doctor" in json.loads(provider.handle_tool_call("memory_search", {}))["error"]
