import re

import pytest

import compartment
from compartment.repositories import project_of
from compartment_integrations.hooks.memory_files import import_host
from compartment_integrations.importers.imports import import_file

OLD, NEW, OTHER = "Staging listens on port 8443.", "Staging listens on port 8444.", "Dana approves releases."
HOME = "I live in Utrecht."


@pytest.fixture
def write(vault, home, folder):
    """Write one of Claude Code's memory files, and import them all."""
    memory = home / ".claude" / "projects" / re.sub("[^A-Za-z0-9]", "-", str(folder)) / "memory"
    memory.mkdir(parents=True)

    def run(*claims, name="notes", dry_run=False):
        matter = f"---\nname: {name}\nmetadata:\n  type: project\n---\n"
        (memory / f"{name}.md").write_text(matter + " ".join(claims), encoding="utf-8")
        return import_host(vault, "claude", home / ".claude", dry_run=dry_run)

    return run


def live(vault):
    return {memory.text: memory for memory in vault.list()}


def test_claims_land_with_their_file_and_project_and_only_once(vault, write, folder):
    assert write(f"- {OLD}\n- {OTHER}", dry_run=True).stored == 2
    assert not live(vault)
    assert write(f"- {OLD}\n- {OTHER}").stored == 2
    assert live(vault)[OLD].source.endswith("notes.md")
    assert live(vault)[OLD].project == project_of(folder)
    revision = vault.status().revision
    assert write(f"- {OTHER}\n- {OLD}").stored == 0
    assert vault.status().revision == revision


def test_a_memory_keeps_its_title_its_heading_and_the_sentences_that_lean_on_it(vault, write, folder):
    copying = "Copy the production database to a laptop."
    write(f"## Never\n- {copying}\n## Hosts\n{OLD}\n\nIt is slow.", name="Atlas")
    assert live(vault).keys() == {f"Atlas: Never: {copying}", f"Atlas: Hosts: {OLD} It is slow."}
    prompt = "May I copy the production database to my laptop?"
    assert f"Never: {copying}" in vault.briefing.recall(prompt, project=project_of(folder))


def test_a_claim_that_gains_its_context_replaces_the_bare_one(vault, write):
    write(f"- {OLD}\n- {OTHER}")
    assert write(f"## Until March\n- {OLD}\n## Always\n- {OTHER}").superseded == 2
    assert vault.history(live(vault)[f"Until March: {OLD}"].id)[0].text == OLD


def test_what_becomes_no_memory_is_named(vault, write):
    done = write(f"- {OLD}\n- [ ] Renew the certificate\n- runs_on [[Atlas]]\n\nok thanks")
    assert [row.reason.rpartition(": ")[2] for row in done.skipped] == ["runs_on Atlas", "ok thanks"]
    assert live(vault).keys() == {OLD, "To do: Renew the certificate"}


def test_an_edit_supersedes_what_changed_and_can_be_undone(vault, write):
    write(f"- {OLD}\n- {OTHER}")
    assert write(f"- Logs go to Loki.\n- {NEW}\n- {OTHER}").superseded == 1
    assert [memory.text for memory in vault.history(live(vault)[NEW].id)] == [OLD, NEW]
    write(f"- {OLD}\n- {OTHER}")
    assert live(vault).keys() == {OLD, OTHER}
    write()
    assert not live(vault)
    assert len(vault.list(state="superseded")) == 4


@pytest.mark.parametrize("shred", [False, True])
def test_what_the_user_forgot_is_not_revived(vault, write, shred):
    write(OLD)
    vault.forget(live(vault)[OLD].id, shred=shred)
    write(OTHER)
    write(f"- {OLD}\n- {OTHER}")
    assert live(vault).keys() == {OTHER}


def test_the_users_own_memories_and_corrections_outlast_the_file(vault, write):
    vault.store(OTHER)
    write(f"- {OLD}\n- {OTHER}")
    vault.edit(live(vault)[OLD].id, NEW)
    write("Logs go to Loki.")
    assert live(vault).keys() == {NEW, OTHER, "Logs go to Loki."}


def test_a_claim_stays_while_another_file_holds_it(vault, write):
    write(OLD)
    write(OLD, name="facts")
    write(OTHER)
    assert OLD in live(vault)


def test_secrets_small_talk_and_our_own_text_are_left_out(vault, write):
    vault.store(OLD)
    recalled = vault.briefing.recall("Which port does staging listen on?")
    assert OLD in recalled
    write(f"Deploys need API_TOKEN=s3cr3t-4f9a8b7c in the shell.\n\nok thanks\n\n{recalled}")
    assert live(vault).keys() == {OLD, "Deploys need API_TOKEN=[masked] in the shell."}


def test_an_excluded_project_is_not_copied(vault, write, folder):
    for entry in ("my_api", project_of(folder), str(folder.parent)):
        vault.settings["capture_excluded_projects"] = [entry]
        assert write(OLD).files == 0


def test_an_unreadable_file_is_named_and_the_rest_is_copied(vault, write):
    write("x" * 1_100_000, name="huge")
    done = write(OLD)
    assert done.stored == 1
    assert "huge.md" in done.problems[0]


@pytest.mark.parametrize(
    ("host", "file", "divider"),
    [("hermes", "memories/MEMORY.md", "\n§\n"), ("openclaw", "MEMORY.md", "\n\n")],
)
def test_other_hosts_files_are_copied_and_left_alone(vault, tmp_path, host, file, divider):
    (tmp_path / "memories").mkdir()
    (tmp_path / file).write_bytes(content := f"{OLD}{divider}{OTHER}".encode())
    import_host(vault, host, tmp_path)
    assert {(memory.text, memory.agent) for memory in vault.list()} == {(OLD, host), (OTHER, host)}
    assert (tmp_path / file).read_bytes() == content


@pytest.mark.parametrize("way", ["hook", "catching up", "import"])
@pytest.mark.parametrize(
    ("kind", "general"), [(None, {HOME}), ("feedback", {HOME}), ("user", {HOME, OLD}), ("project", set())]
)
def test_a_fact_about_the_user_gets_no_project_unless_the_files_type_says_so(
    unlocked, hook, home, folder, way, kind, general
):
    vault = compartment.connect()
    file = home / ".claude" / "projects" / re.sub("[^A-Za-z0-9]", "-", str(folder)) / "memory" / "notes.md"
    file.parent.mkdir(parents=True)
    matter = f"---\nname: notes\ntype: {kind}\n---\n" if kind else ""
    file.write_text(f"{matter}- {HOME}\n- {OLD}", encoding="utf-8")
    if way == "hook":
        hook("post-tool", tool_input={"file_path": str(file)})
    elif way == "import":
        import_file(vault, file)
    else:
        import_host(vault, "claude", home / ".claude")
    assert {text: memory.project for text, memory in live(vault).items()} == {
        text: None if text in general else project_of(folder) for text in (HOME, OLD)
    }
