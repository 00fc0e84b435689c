"""Each real host holds a conversation with a stand-in model, whose requests show what the agent was told."""

import json
import sys

import pytest

import compartment
from real_hosts import model, rig

pytestmark = pytest.mark.real_hosts

PREFERENCE = "Prefers answers without emoji."
FACT = "The staging API in Đà Lạt listens on port 8443."
RULE = "Never touch the forbidden file."
QUESTION = "Which port does the staging API listen on?"
FOLLOW_UP = "Remind me of the port of the staging API, for the runbook."


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text), encoding="utf-8")


def claude(user):
    put(user / ".claude.json", {"projects": {str(user / "work"): {"hasTrustDialogAccepted": True}}})
    env = {"ANTHROPIC_BASE_URL": model.URL, "ANTHROPIC_API_KEY": "none"}
    env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
    first = ["--allowedTools=Bash", "--permission-mode=default", "-p"]
    return env, first, ["--continue", *first]


def codex(user):
    put(
        user / ".codex/config.toml",
        'model = "stand-in"\nmodel_provider = "local"\nsandbox_mode = "danger-full-access"\n'
        "check_for_update_on_startup = false\n[analytics]\nenabled = false\n[features]\nplugins = false\n"
        f'[model_providers.local]\nname = "local"\nbase_url = "{model.URL}/v1"\n',
    )
    return {}, ["exec", "--skip-git-repo-check"], ["exec", "--skip-git-repo-check", "resume", "--last"]


def gemini(user):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
    }
    put(user / ".gemini/settings.json", settings)
    env = {
        "GOOGLE_GEMINI_BASE_URL": model.URL,
        "GEMINI_API_KEY": "none",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }
    first = ["--model=gemini-2.5-flash", "--yolo", "-p"]
    return env | {"GEMINI_CLI_NO_RELAUNCH": "true"}, first, ["--resume=latest", *first]


def opencode(user):
    local = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": model.URL},
        "models": {"stand-in": {}},
    }
    put(user / ".config/opencode/opencode.json", {"model": "local/stand-in", "provider": {"local": local}})
    env = {
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "npm_config_offline": "true",
    }
    return env, ["run"], ["run", "--continue"]


def copilot(_user):
    env = {"COPILOT_PROVIDER_BASE_URL": model.URL, "COPILOT_MODEL": "stand-in", "COPILOT_OFFLINE": "true"}
    return env, ["--allow-all-tools", "-p"], ["--allow-all-tools", "--continue", "-p"]


def openclaw(user):
    models = [{"id": "stand-in", "name": "Stand-in"}]
    local = {"baseUrl": model.URL, "apiKey": "none", "api": "openai-completions", "models": models}
    agent = {"model": "local/stand-in", "workspace": str(user / "work"), "skipBootstrap": True}
    settings = {
        "models": {"providers": {"local": local}},
        "agents": {"defaults": agent},
        "plugins": {"allow": ["memory-core"]},
    }
    put(user / ".openclaw/openclaw.json", settings)
    arguments = ["agent", "--local", "--session-id=one", "--message"]
    return {}, arguments, arguments


def hermes(user):
    settings = f"model:\n  provider: custom\n  default: stand-in\n  base_url: {model.URL}/v1\n"
    put(
        user / ".hermes/config.yaml",
        settings + "  context_length: 128000\nsecurity:\n  tirith_enabled: false\n",
    )
    return {"OPENAI_API_KEY": "none"}, ["chat", "-Q", "-q"], ["chat", "--continue", "-Q", "-q"]


def trust_codex_hooks(user):
    """Do what `/hooks` does in Codex: note the hash that it gives each hook."""
    hello = {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}}
    listing = {"id": 2, "method": "hooks/list", "params": {"cwds": [str(user / "work")]}}
    # The server ends with its input, so that stays open until the answer is there.
    script = '(echo "$1"; echo "$2"; until grep -qs currentHash out; do sleep 0.1; done) | "$3" "$4" >out'
    within = ["sh", "-c", script, "sh", json.dumps(hello), json.dumps(listing)]
    rig.run("codex", "app-server", home=user, within=within, timeout=60)
    replies = map(json.loads, (user / "out").read_text("utf-8").splitlines())
    (listed,) = next(reply for reply in replies if reply.get("id") == 2)["result"]["data"]
    assert {hook["trustStatus"] for hook in listed["hooks"]} == {"untrusted"}
    with (user / ".codex/config.toml").open("a", encoding="utf-8") as config:
        for hook in listed["hooks"]:
            config.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')


@pytest.mark.parametrize("set_up", [claude, codex, gemini, opencode, copilot, openclaw, hermes])
def test_the_agent_is_briefed_reminded_guarded_and_captured(set_up, cli, user, unlocked):
    name, work, vault = set_up.__name__, user / "work", compartment.connect(unlocked)
    work.mkdir()
    env, first, again = set_up(user)
    vault.store(PREFERENCE, kind="opinion")
    vault.store(FACT)
    vault.guard.add(RULE, pattern="touch forbidden", action="deny", tool="Bash")
    # With Claude's hooks beside its own, a host that ran both would say everything twice.
    cli("integrate", name, "claude", "--capture-conversations")
    if name == "codex":
        trust_codex_hooks(user)
        # On a busy machine Codex would end its few turns before an optional server is up.
        settings, entry = user / ".codex/config.toml", "[mcp_servers.compartment]\n"
        settings.write_text(settings.read_text("utf-8").replace(entry, f"{entry}required = true\n"), "utf-8")

    def talk(arguments, prompt, *commands):
        log = user / "requests.jsonl"
        within = [sys.executable, model.__file__, log, json.dumps(commands)]
        done = rig.run(name, *arguments, prompt, home=user, cwd=work, env=env, within=within)
        assert model.ANSWER in done.stdout, done.stdout + done.stderr
        return [json.dumps(json.loads(line), ensure_ascii=False) for line in log.read_text().splitlines()]

    requests = talk(first, QUESTION, "touch allowed", "touch forbidden")
    assert (requests[0].count(PREFERENCE), requests[0].count(FACT)) == (1, 1)
    assert any("memory_search" in request or "mcp__compartment" in request for request in requests)
    assert (work / "allowed").exists()
    if name != "hermes":
        assert not (work / "forbidden").exists()
        assert RULE in requests[-1]
        assert [alert.agent for alert in vault.guard.history(alerts_only=True)] == [name]

    # The next turn still holds both, and neither twice.
    later = talk(again, FOLLOW_UP)[-1]
    assert QUESTION in later
    assert (later.count(PREFERENCE), later.count(FACT)) == (1, 1)

    def captured():
        turns = [turn for each in vault.conversations.list() for turn in vault.conversations.read(each.id)]
        return len(turns) >= 4 and [turn.text.strip('"') for turn in turns]

    assert rig.eventually(captured) == [QUESTION, model.ANSWER, FOLLOW_UP, model.ANSWER]
    ran = {hook["action"] for hook in cli("hook", "status", name, "--json")["hooks"] if hook["last_run"]}
    assert {"session-start", "prompt", "capture"} <= ran
