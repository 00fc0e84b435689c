import compartment
from compartment.repositories import project_of


def test_the_agent_is_reminded_of_a_rule_before_it_acts(unlocked, hook, folder):
    vault = compartment.connect(unlocked)
    vault.guard.add("Never force-push to main.", project=project_of(folder))
    assert not vault.guard.check("Add a tooltip.", project=project_of(folder)).alert
    assert hook("prompt", prompt="Add a tooltip to the save icon.") == {}
    told = hook("prompt", prompt="The logo is fine. Force push it over main.")["hookSpecificOutput"]
    (alert,) = vault.guard.history(alerts_only=True)
    assert "may break a rule" in told["additionalContext"]
    assert f"Never force-push to main. (alert {alert.id[:8]})" in told["additionalContext"]
    assert (alert.agent, alert.text) == ("claude", "Force push it over main.")

    vault.settings["capture_excluded_projects"] = [str(folder)]
    assert hook("prompt", prompt="Force push it over main.")
    assert vault.guard.history()[0].text == ""


def test_patterns_warn_ask_and_deny_until_the_vault_is_locked(unlocked, hook):
    def call(tool="Bash", **given):
        return hook("pre-tool", tool_name=tool, tool_input=given).get("hookSpecificOutput", {})

    guard = compartment.connect(unlocked).guard
    guard.add("Never force-push.", pattern=r"git push .*--force", action="deny")
    guard.add("Ask before editing secrets.", pattern=r"\.env$", action="ask", tool="edit")
    guard.add("We use pnpm.", pattern=r"^npm ")
    denied = call(command="cd app && git push origin --force")
    assert denied["permissionDecision"] == "deny"
    assert "Never force-push." in denied["permissionDecisionReason"]
    assert call("shell", command=["git", "push", "--force"])["permissionDecision"] == "deny"
    assert call("Edit", file_path="/app/.env")["permissionDecision"] == "ask"
    warned = call(command="npm install")
    assert "We use pnpm." in warned["additionalContext"]
    assert "permissionDecision" not in warned
    assert call(command="git push", description="not git push --force") == {}
    assert call("mcp__compartment__drift_check", text="git push --force") == {}
    assert [alert.action for alert in guard.history()] == ["warn", "ask", "deny", "deny"]
    compartment.lock(unlocked)
    assert call(command="git push --force") == {}


def test_the_brief_has_the_agent_s_unfinished_handoffs(unlocked, hook, folder):
    handoffs = compartment.connect(unlocked, agent="dana").handoffs
    handoffs.open("Tidy the docs")
    handoffs.open("Write the parser", to="Claude", due="2020-01-01", project=folder)
    handoffs.open("Mend the roof", to="Claude", project="elsewhere")
    handoffs.open("Review the lexer", to="codex")
    handoffs.open("Paint the shed", project="elsewhere")
    handoffs.cancel(handoffs.open("Count the beans", to="claude").id)
    brief = hook("session-start", source="startup")["hookSpecificOutput"]["additionalContext"]
    own, anyone = (line for line in brief.splitlines() if line.startswith("["))
    assert "Write the parser (open; from dana; for Claude; OVERDUE" in own
    assert "Tidy the docs" in anyone
    assert "For this agent in other projects: 1." in brief


def test_a_call_that_is_too_large_to_check_is_left_to_the_user(path, hook):
    reply = hook("pre-tool", tool_name="Bash", tool_input={"command": "git push --force #" + "x" * 2**25})
    assert reply["hookSpecificOutput"]["permissionDecision"] == "ask"


def test_hooks_tell_an_agent_with_a_token_nothing_and_still_guard_it(unlocked, hook, monkeypatch):
    vault = compartment.connect(unlocked)
    vault.store("Prefers short answers.", kind="opinion")
    vault.guard.add("Never force-push.", pattern="--force", action="deny")
    assert "short answers" in str(hook("session-start"))
    monkeypatch.setenv("COMPARTMENT_TOKEN", "cmpt_any")
    assert hook("session-start").keys() == {"systemMessage"}
    assert hook("prompt", prompt="Do I prefer short answers?") == {}
    assert "deny" in str(hook("pre-tool", tool_name="Bash", tool_input={"command": "git push --force"}))
