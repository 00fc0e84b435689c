"""Cursor cannot be run here, so its side is played from its documented protocol."""

import pytest

import compartment
from compartment_integrations import hosts

CURSOR = {"cursor_version": "3.1", "conversation_id": "c1", "generation_id": "g1"}
ASKED = "Which port does the staging API listen on?"


def test_cursor_running_claudes_hooks_is_known_as_itself_and_its_tools_meet_the_rules(unlocked, hook):
    vault = compartment.connect()
    vault.store("The staging API listens on port 8443.")
    vault.guard.add("Never force-push.", pattern="--force", tool="Bash", action="deny")
    vault.guard.add("Ask before dropping.", pattern="drop table", action="ask")
    assert "8443" in hook("prompt", prompt=ASKED, **CURSOR)["additional_context"]
    assert vault.briefing.told()[0].agent == "cursor"

    def decided(tool, text):
        return hook("pre-tool", tool_name=tool, tool_input={"command": text}, **CURSOR).get("permission")

    assert decided("Shell", "git push --force") == decided("Shell", "drop table users") == "deny"
    assert decided("MCP:drift_check", "drop table users") is None


def test_cursor_with_hooks_of_its_own_is_told_nothing_twice(unlocked, hook):
    compartment.connect().store("The staging API listens on port 8443.")
    assert hosts.connect("cursor", unlocked).ok
    assert hook("prompt", prompt=ASKED, **CURSOR) == {}
    assert "8443" in hook("prompt", "--host", "cursor", prompt=ASKED, **CURSOR)["additional_context"]


def test_what_is_learned_is_announced_with_its_undo_in_the_way_that_the_host_allows(unlocked, hook):
    notice = hook("prompt", prompt="Never use npm here.")["systemMessage"]
    assert f"compartment forget {compartment.connect().recent()[0].id[:8]}" in notice
    told = hook("prompt", "--host", "cursor", prompt="Always squash commits before merging.", **CURSOR)
    assert "Tell the user" in told["additional_context"]
    assert (
        hook("prompt", prompt="Always use tabs in this repo.", agent_id="a subagent").get("systemMessage")
        is None
    )


@pytest.mark.parametrize(
    ("host", "rule", "tool", "own_tool"),
    [
        ("cursor", "mcp__*", "MCP:run_query", "Delete"),
        ("cursor", "mcp__*__run_query", "MCP:run_query", "MCP:other"),
        ("copilot", "mcp__my-db__*", "my-db-run_query", "report_intent"),
        ("opencode", "mcp__my_db__run_query", "my_db_run_query", "todowrite"),
        ("opencode", "mcp__*", "db_query", "apply_patch"),
        ("openclaw", "mcp__db__*", "db__run_query", "sessions_send"),
    ],
)
def test_a_rule_for_an_mcp_tool_holds_under_each_hosts_name_for_it(
    unlocked, hook, host, rule, tool, own_tool
):
    compartment.connect().guard.add("Never drop a table.", pattern="drop table", tool=rule, action="deny")

    def reply(name):
        sent = {"sql": "drop table users"}
        return hook("pre-tool", "--host", host, tool_name=name, tool_input=sent, toolName=name, toolArgs=sent)

    assert "Never drop a table." in str(reply(tool))
    assert reply(own_tool) == {}
