import json
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from types import SimpleNamespace

import pytest

import compartment
from compartment.repositories import checkout_of
from compartment_integrations import hosts
from compartment_integrations.hermes.provider import CompartmentProvider
from compartment_integrations.hooks.memory_files import import_host
from compartment_integrations.importers import import_conversations, import_file
from real_hosts.rig import eventually

pytestmark = pytest.mark.slow

FACT = "The merger closes in May."


@pytest.fixture
def claude(home):
    """A function that gives a folder a memory file and a transcript, as Claude Code does."""

    def write(folder, text):
        project = home / ".claude" / "projects" / re.sub("[^A-Za-z0-9]", "-", str(folder))
        (project / "memory").mkdir(parents=True)
        (project / "memory" / "MEMORY.md").write_text(f"- {text}\n", encoding="utf-8")
        turn = {"type": "user", "sessionId": folder.name, "uuid": "1", "message": {"content": text}}
        (project / "one.jsonl").write_text(
            json.dumps(turn | {"cwd": str(folder / "src")}) + "\n", encoding="utf-8"
        )

    return write


@pytest.mark.parametrize("gone", [False, True])
@pytest.mark.parametrize("entry", ["name", "label", "place", "folder", "parent", "relative"])
def test_no_import_takes_an_excluded_project(vault, home, claude, repository, entry, gone):
    secret, public = repository("clients/big_deal"), repository("blog")
    checkout = checkout_of(secret)
    entries = {"name": "Big_Deal", "label": checkout.label, "place": checkout.place, "folder": secret}
    entries |= {"parent": secret.parent, "relative": "clients/big_deal"}
    vault.settings["capture_excluded_projects"] = [str(entries[entry])]
    claude(secret, FACT)
    claude(public, "Posts are written in Markdown.")
    if gone:
        secret.rename(secret.parent.parent / "removed")
        assert vault.projects.is_excluded(secret / "src")
    import_file(vault, home / ".claude" / "projects")
    import_host(vault, "claude", home / ".claude")
    import_conversations(vault, home / ".claude" / "projects")
    label = vault.projects.resolve(public).label
    assert {(it.text, it.project) for it in vault.list()} == {("Posts are written in Markdown.", label)}
    assert [(it.id, it.project) for it in vault.conversations.list()] == [("blog", label)]


def test_the_memories_of_a_folder_that_is_gone_reach_no_other_project(vault, home, claude, tmp_path):
    claude(tmp_path / "deal", FACT)
    import_host(vault, "claude", home / ".claude")
    assert vault.list()[0].project.startswith("deal-")
    assert not vault.briefing.recall("When does the merger close?", project=tmp_path / "blog")


def test_an_excluded_folder_covers_its_clones_and_follows_a_move(vault, repository, git, tmp_path):
    vault.projects.resolve(secret := repository("clients/deal"))
    vault.settings["capture_excluded_projects"] = [str(secret)]
    git(tmp_path, "clone", secret, "copy")
    assert vault.projects.is_excluded(tmp_path / "copy")
    assert vault.projects.is_excluded(shutil.move(secret, tmp_path / "moved"))
    assert not vault.projects.is_excluded(repository("deal"))


@pytest.mark.parametrize("carrier", ["environment", "context"])
def test_hermes_goes_by_the_agent_s_folder_not_the_gateway_s(
    unlocked, home, repository, monkeypatch, carrier
):
    secret, public = repository("deal"), repository("blog")
    vault = compartment.connect(unlocked)
    vault.settings["capture_excluded_projects"] = ["deal"]
    vault.store("The deal's staging API listens on port 8443.", project=secret)
    monkeypatch.setenv("HERMES_HOME", str(hermes := home / "hermes"))
    hosts.connect("hermes", unlocked)
    provider = CompartmentProvider(hermes / "plugins" / "compartment" / "launch.json")
    (file := hermes / "memories" / "MEMORY.md").parent.mkdir()
    pinned = ContextVar("folder", default=home)
    if carrier == "context":
        monkeypatch.setitem(sys.modules, "agent.runtime_cwd", SimpleNamespace(resolve_agent_cwd=pinned.get))

    def turn(folder, *memories):
        pinned.set(folder) if carrier == "context" else monkeypatch.setenv("TERMINAL_CWD", str(folder))
        provider.on_turn_start(1, "")
        file.write_text("\n§\n".join(memories), encoding="utf-8")
        provider.on_memory_write("add", "memory", memories[-1])
        with ThreadPoolExecutor() as pool:
            return pool.submit(provider.prefetch, "Which port does the staging API listen on?").result()

    try:
        assert "8443" in turn(secret, FACT)
        assert "in project deal-" in provider.handle_tool_call("memory_status", {})
        provider.on_session_switch("another")
        assert "8443" not in turn(public, FACT, "Posts are written in Markdown.")
    finally:
        provider.shutdown()
    eventually(lambda: vault.list(agent="hermes"))
    assert [memory.text for memory in vault.list(agent="hermes")] == ["Posts are written in Markdown."]
