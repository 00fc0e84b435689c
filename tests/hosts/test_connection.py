import json
import os
import tomllib

import pytest

from compartment.errors import InvalidInput
from compartment_integrations import hosts
from compartment_integrations.hosts.commands import offer_to_connect
from compartment_integrations.hosts.config_file import ConfigFile
from compartment_integrations.hosts.launch import program
from compartment_integrations.hosts.table import all_hosts, host_named

NAMES = [
    "claude",
    "hermes",
    "openclaw",
    "codex",
    "cursor",
    "gemini",
    "opencode",
    "copilot",
    "cline",
    "continue",
    "zed",
    "vscode",
]
OTHER_HOOKS = """{
  // mine
  "hooks": {
    "PostToolUse": [{"matcher": "Write", "hooks": [{"type": "command", "command": "fmt.sh"}]}],
    "Stop": []
  }
}
"""


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def state(name):
    return next(host for host in hosts.list_hosts() if host.name == name)


def connect(name, vault="a.vault", **options):
    return hosts.connect(name, vault, import_memories=False, **options)


@pytest.mark.parametrize("name", NAMES)
def test_connecting_is_repeatable_and_disconnecting_leaves_no_trace(user, name):
    assert (state(name).found, state(name).connected) == (False, False)
    assert connect(name, dry_run=True).changed
    assert tree(user) == {}

    assert connect(name, user / "a.vault").ok
    assert (state(name).found, state(name).connected, state(name).vault) == (True, True, user / "a.vault")
    connected = tree(user)
    assert not connect(name, user / "a.vault").changed
    assert hosts.disconnect(name, dry_run=True).changed
    assert tree(user) == connected

    assert connect(name, user / "b.vault").changed
    assert state(name).vault == user / "b.vault"
    assert hosts.disconnect(name).ok
    assert tree(user) == {}
    assert hosts.disconnect(name).steps == ()


def test_each_host_gets_the_entry_that_it_expects(user):
    for name in ("openclaw", "codex", "vscode"):
        connect(name, user / "a.vault")

    def entry(caller):
        args = ["--vault", str(user / "a.vault"), "serve", "--caller", caller]
        return {
            "command": program("compartment"),
            "args": args,
            "env": {"COMPARTMENT_HOME": os.environ["COMPARTMENT_HOME"]},
        }

    assert json.loads((user / ".openclaw/openclaw.json").read_bytes()) == {
        "mcp": {"servers": {"compartment": entry("openclaw") | {"requestTimeoutMs": 60000}}},
        "plugins": {
            "entries": {"compartment": {"enabled": True, "hooks": {"allowConversationAccess": True}}}
        },
    }
    assert tomllib.loads((user / ".codex/config.toml").read_text("utf-8")) == {
        "mcp_servers": {"compartment": entry("codex") | {"startup_timeout_sec": 30}}
    }
    assert json.loads((host_named("vscode").folder / "mcp.json").read_bytes()) == {
        "servers": {"compartment": entry("vscode") | {"type": "stdio"}}
    }


def test_the_variables_that_move_a_host_are_followed(user, tmp_path, monkeypatch):
    for variable in (
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "HERMES_HOME",
        "OPENCLAW_STATE_DIR",
        "GEMINI_CLI_HOME",
    ):
        monkeypatch.setenv(variable, str(tmp_path / variable))
    for name in ("claude", "codex", "hermes", "openclaw", "gemini"):
        assert connect(name).ok
    assert tree(user) == {}
    assert (tmp_path / "CLAUDE_CONFIG_DIR" / ".claude.json").exists()


def test_claude_desktop_is_connected_only_where_present(user):
    desktop = host_named("claude").servers[1].path
    connect("claude")
    assert not desktop.parent.exists()
    desktop.parent.mkdir(parents=True)
    connect("claude")
    assert "compartment" in json.loads(desktop.read_bytes())["mcpServers"]


@pytest.mark.parametrize(
    "servers", ["", "mcpServers: []\n", "mcpServers:\n- name: other  # mine\n  command: x\n"]
)
def test_continue_gets_an_item_in_its_list(user, servers):
    text = f"name: Mine\n{servers}models: []\n"
    config = put(user / ".continue/config.yaml", text)
    connect("continue")
    assert ConfigFile(config).get("mcpServers")[-1]["name"] == "compartment"
    config.write_text(config.read_text("utf-8") + "rules: [x]\n", "utf-8")
    hosts.disconnect("continue")
    assert config.read_text("utf-8") == text + "rules: [x]\n"


def test_another_programs_entry_is_replaced_only_by_consent_and_comes_back(user):
    theirs = {"command": str(put(user / "opt/compartment", "")), "args": ["serve"]}
    config = put(user / ".cursor/mcp.json", {"mcpServers": {"compartment": theirs}})
    before = tree(user)

    assert not state("cursor").connected
    assert "--replace" in connect("cursor").steps[0].detail
    assert hosts.disconnect("cursor").steps == ()
    assert tree(user) == before

    questions = []
    assert connect("cursor", ask=lambda question: not questions.append(question)).ok
    assert len(questions) == 1
    assert state("cursor").connected
    put(config, json.loads(config.read_bytes()) | {"later": True})
    hosts.disconnect("cursor")
    assert json.loads(config.read_bytes()) == {"mcpServers": {"compartment": theirs}, "later": True}


@pytest.mark.parametrize("folder", ["gone", "clone"])
def test_an_entry_of_another_installation_is_mended_and_keeps_the_users_options(user, folder):
    put(user / "clone/compartment", "")
    args = ["--vault", "old", "serve", "--caller", "me", "--tools", "memory"]
    entry = {"command": str(user / folder / "compartment"), "args": args, "disabled": True, "env": {"A": "b"}}
    config = put(user / ".cursor/mcp.json", {"mcpServers": {"compartment": entry}})

    assert connect("cursor", user / "new").ok

    mended = json.loads(config.read_bytes())["mcpServers"]["compartment"]
    assert mended["command"] == program("compartment")
    assert mended["args"] == ["--vault", str(user / "new"), *args[2:]]
    assert (mended["disabled"], mended["env"]["A"]) == (True, "b")
    hosts.disconnect("cursor")
    assert json.loads(config.read_bytes()) == {"mcpServers": {}}


def test_unparseable_settings_yield_a_snippet_that_works_when_pasted(user):
    config = put(user / ".codex/config.toml", "[broken")
    (step,) = connect("codex").steps
    assert (step.status, config.read_text("utf-8")) == ("failed", "[broken")
    assert "left alone" in state("codex").problem
    put(config, step.snippet)
    assert state("codex").connected


def test_hooks_join_the_users_own_and_leave_them_as_they_were(user):
    settings = put(user / ".claude/settings.json", OTHER_HOOKS)
    hosts.install_hooks(user / "a.vault")
    hosts.install_hooks(user / "a.vault")

    theirs, ours = ConfigFile(settings).get("hooks", "PostToolUse")
    assert theirs["hooks"] == [{"type": "command", "command": "fmt.sh"}]
    assert ours["matcher"] == "Write|Edit|MultiEdit"
    assert ours["hooks"][0]["command"] == program("compartment-hook")
    assert ours["hooks"][0]["args"][:3] == ["post-tool", "--vault", str(user / "a.vault")]
    assert ConfigFile(settings).get("hooks", "Stop") == []
    assert hosts.hooks_installed()

    put(settings, settings.read_text("utf-8") + "// later\n")
    hosts.uninstall_hooks()
    assert settings.read_text("utf-8") == OTHER_HOOKS + "// later\n"
    assert not hosts.hooks_installed()


def test_a_hook_that_the_user_put_into_our_group_stays(user):
    hosts.install_hooks("a.vault")
    settings = user / ".claude/settings.json"
    data, mine = json.loads(settings.read_bytes()), {"type": "command", "command": "mine.sh"}
    data["hooks"]["SessionStart"][0]["hooks"].append(mine)
    put(settings, data)
    hosts.uninstall_hooks()
    assert json.loads(settings.read_bytes()) == {"hooks": {"SessionStart": [{"hooks": [mine]}]}}


def test_connecting_without_hooks_leaves_the_settings_alone(user):
    connect("claude", hooks=False)
    assert state("claude").connected
    assert not (user / ".claude/settings.json").exists()


@pytest.mark.parametrize("own", ["skills/remember/SKILL.md", "commands/remember.md"])
def test_the_users_own_remember_is_kept(user, own):
    path = put(user / ".claude" / own, "mine")
    assert connect("claude").steps[-1].status == "skipped"
    hosts.disconnect("claude")
    assert list(user.rglob("*.md")) == [path]
    assert path.read_text("utf-8") == "mine"


def test_another_hermes_provider_is_replaced_only_by_consent_and_comes_back(user):
    text = "memory:\n  provider: honcho  # paid\n  memory_enabled: true\n"
    config = put(user / ".hermes/config.yaml", text)
    assert "honcho" in connect("hermes").steps[0].detail
    assert list(tree(user)) == [config.parent, config]

    assert connect("hermes", ask=lambda _: True).ok
    assert config.read_text("utf-8") == text.replace("honcho", "compartment")
    put(config, config.read_text("utf-8") + "model: x\n")
    hosts.disconnect("hermes")
    assert config.read_text("utf-8") == text + "model: x\n"


def test_another_programs_plugins_is_replaced_only_by_consent_and_comes_back(user):
    put(user / ".hermes/plugins/compartment/__init__.py", "# theirs")
    put(user / ".hermes/config.yaml", "memory:\n  provider: compartment\n")
    before = tree(user)
    assert not connect("hermes").ok
    hosts.disconnect("hermes")
    assert tree(user) == before
    assert connect("hermes", ask=lambda _: True).ok
    hosts.disconnect("hermes")
    assert tree(user) == before


def test_an_unknown_host_is_refused_with_the_known_ones():
    assert [host.name for host in all_hosts()] == NAMES
    with pytest.raises(InvalidInput, match="claude, hermes"):
        connect("emacs")


def test_without_a_terminal_the_offer_lists_hosts_and_changes_nothing(user, capsys):
    (user / ".codex").mkdir()
    assert offer_to_connect("a.vault") == []
    assert "Found Codex." in capsys.readouterr().err
    assert list(tree(user)) == [user / ".codex"]
