import json

import pytest

import compartment
from compartment import Forbidden, Vault, WrongPassphrase

RULE = "Never force-push to main."
COMMAND = "git push --force origin main"


@pytest.fixture
def rule(vault):
    return vault.guard.add(RULE, pattern=r"git push .*--force", action="deny", tool="Bash")


def action(vault, command=COMMAND, tool="Bash"):
    return (vault.guard._screen(tool, [command]) or {}).get("action")


def test_the_strictest_matching_pattern_decides(vault, rule):
    vault.guard.add("Mind what you push.", pattern="git push")
    assert [action(vault), action(vault, tool="Write"), action(vault, "git pull")] == ["deny", "warn", None]


def test_weakening_takes_the_passphrase_and_tightening_does_not(vault, rule, passphrase):
    for weaken in (vault.guard.remove, lambda id, **given: vault.guard.set_action(id, "ask", **given)):
        with pytest.raises(Forbidden):
            weaken(rule.id)
        with pytest.raises(WrongPassphrase):
            weaken(rule.id, passphrase="a guess")
    assert vault.guard.add(RULE, pattern=rule.pattern, tool="Bash") == rule
    vault.guard.set_action(rule.id, "ask", passphrase=passphrase)
    assert action(vault) == "ask"
    assert vault.guard.set_action(rule.id, "deny") == rule
    vault.guard.remove(rule.id, passphrase=passphrase)
    assert action(vault) is None


def test_feedback_and_examples_quieten_a_warning_but_no_rule_that_blocks(vault, rule):
    vault.guard.add("Mind what you delete.", pattern=r"\brm ")
    for text in (COMMAND, "rm old.log", "Force push over main."):
        vault.guard.feedback(vault.guard.check(text).id, "dismissed")
        vault.guard.add(text, kind="follow")
    assert [action(vault, it) for it in (COMMAND, "rm old.log", "rm new.log")] == ["deny", None, "warn"]
    assert vault.guard.check("Force push over main.").alert


def test_an_import_or_a_merge_weakens_nothing_without_the_passphrase(vault, rule, passphrase, tmp_path):
    copy = vault.backup(tmp_path / "copy.vault").path
    with Vault.open(copy, passphrase) as other:
        other.guard.set_action(rule.id, "warn", passphrase=passphrase)
        other.transfer.export(tmp_path / "copy.jsonl", passphrase)
    rows = [*map(json.loads, (tmp_path / "copy.jsonl").read_text().splitlines()[1:])]
    with pytest.raises(Forbidden):
        vault.transfer.restore(rows)
    with pytest.raises(WrongPassphrase):
        vault.merge(copy, "a guess")
    assert action(vault) == "deny"
    vault.merge(copy, passphrase)
    assert action(vault) == "warn"


def test_a_token_makes_no_pattern_and_removes_no_rule_that_blocks(vault, rule, unlocked, passphrase):
    secret = vault.tokens.grant("helper", passphrase=passphrase, scopes=["write:main"]).secret
    guard = compartment.connect(unlocked, token=secret).guard
    with pytest.raises(Forbidden):
        guard.add(RULE, pattern=".")
    with pytest.raises(Forbidden):
        guard.remove(rule.id, passphrase=passphrase)
    assert guard.check(COMMAND).action == "deny"


def test_patterns_that_never_finish_hold_nothing_up_and_hide_no_other(vault, rule):
    endless, text = r"(a|aa)+$", "a" * 200 + "!"
    for number in range(20):
        vault.guard.add(f"Warning {number}.", pattern=endless)
    assert action(vault, f"{COMMAND} {text}") == "deny"
    vault.guard.add("No runs of a.", pattern=endless, action="deny")
    found = vault.guard._screen("Bash", [text])
    assert (found["action"], "in time" in found["reason"]) == ("ask", True)


def test_a_call_is_denied_while_another_writer_holds_the_vault(vault, rule):
    with vault._session.write():
        assert action(vault) == "deny"


def test_the_command_line_manages_rules(path, cli, passphrase, monkeypatch):
    id = cli("guard", "add", RULE, "--pattern", "--force", "--action", "deny", "--json")["id"]
    assert "60 anchors" in cli("guard", "starter")
    verdict = cli("guard", "check", COMMAND, "--json")
    assert "holds as before" in cli("guard", "feedback", verdict["id"], "dismissed")
    assert "dismissed by cli" in cli("guard", "history", "--alerts")
    assert "ask on /--force/" in cli("guard", "set-action", id, "ask")
    cli("guard", "starter", "--remove")
    compartment.unlock(passphrase, path)
    with monkeypatch.context() as patch:
        patch.delenv("COMPARTMENT_PASSPHRASE")
        assert "needs the passphrase" in cli("guard", "remove", id, status=8)
    cli("guard", "remove", id)
    assert cli("guard", "list") == "No anchors.\n"
