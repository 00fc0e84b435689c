import json
import sys

import pytest

from compartment_integrations.hermes.mcp_client import McpClient, ServerFailed

pytestmark = pytest.mark.slow


def checks(cli, status):
    return {
        (check["subject"], check["status"]): check
        for check in cli("doctor", "--json", status=status)["checks"]
    }


def test_a_working_set_up_has_no_faults(cli, unlocked, user):
    cli("integrate", "claude")
    (user / ".codex").mkdir()
    found = checks(cli, 0)
    assert {
        (subject, "ok") for subject in ("file", "keeper", "contents", "model", "claude", "SessionStart")
    } <= set(found)
    assert "tools" in found["claude", "ok"]["detail"]
    assert found["codex", "note"]["fix"] == "Run `compartment integrate codex`."


def test_a_missing_foreign_or_locked_vault_each_gets_its_own_fix(cli, path):
    assert "compartment unlock" in checks(cli, 0)["keeper", "note"]["fix"]
    path.write_text("not a vault")
    assert "restore a backup" in checks(cli, 1)["file", "fault"]["fix"]
    path.unlink()
    assert "compartment init" in checks(cli, 1)["file", "fault"]["fix"]


def test_a_damaged_page_is_found(cli, unlocked):
    with unlocked.open("r+b") as file:
        file.seek(-2000, 2)
        file.write(b"damage")
    assert "salvage" in checks(cli, 1)["contents", "fault"]["fix"]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX modes")
def test_a_vault_open_to_others_is_a_fault(cli, path):
    path.chmod(0o644)
    assert "chmod 600" in checks(cli, 1)["file", "fault"]["fix"]


def test_the_fixes_that_it_names_for_a_moved_installation_work(cli, path, user, executable):
    cli("integrate", "claude")
    for file in (user / ".claude.json", user / ".claude/settings.json"):
        file.write_text(
            file.read_text("utf-8").replace(json.dumps(executable)[1:-1], "/gone/compartment"), "utf-8"
        )
    faults = [check for (_, status), check in checks(cli, 1).items() if status == "fault"]
    assert {fault["subject"] for fault in faults} >= {"claude", "SessionStart", "UserPromptSubmit"}
    for command in {fault["fix"].split("`")[1] for fault in faults}:
        cli(*command.split()[1:])
    assert "No faults" in cli("doctor")


def test_unreadable_settings_and_hooks_switched_off_are_faults(cli, path, put):
    put(".cursor/mcp.json", "{oops")
    put(".claude/settings.json", '{"disableAllHooks": true}')
    cli("hook", "install")
    found = checks(cli, 1)
    assert "mcp.json" in found["cursor", "fault"]["detail"]
    assert "switched off" in found["hooks", "fault"]["detail"]


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("input()", "ended without an answer"),
        ("print('hi'); input()", "not MCP"),
        ("input(); input()", "no answer"),
    ],
)
def test_a_server_that_does_not_shake_hands_is_described(script, reason):
    client = McpClient(
        [sys.executable, "-c", script], {}, "test", timeout=0.2 if reason == "no answer" else 30
    )
    with pytest.raises(ServerFailed, match=reason):
        client.tools()
