import os
from pathlib import Path

import pytest

import compartment
from compartment import FileUnusable, InvalidInput, NotFound, TooLarge
from compartment.dependencies import fingerprints
from compartment.dependencies.records import Glob

CLAIM = "The project needs Python 3.11."


def test_a_memory_names_its_changed_source_wherever_it_is_read(vault, project):
    id = vault.store(CLAIM, depends_on=["pyproject.toml"]).memory.id
    vault.store("The project is called Lark.", depends_on=Path("src/a.py"))
    assert vault.get(id).depends_on == (str(project / "pyproject.toml"),)
    assert vault.list(stale=True) == []
    (project / "pyproject.toml").write_text("python = 3.13\n")
    (listed,) = vault.list(stale=True)
    for memory in (listed, vault.get(id), vault.search("which Python")[0].memory, vault.history(id)[0]):
        assert memory.stale.endswith("pyproject.toml changed")
    assert vault.list(stale=True, tags=["other"]) == []


def test_storing_again_or_rewording_confirms_and_keeps_the_sources(vault, project):
    id = vault.store(CLAIM, depends_on="pyproject.toml").memory.id
    (project / "pyproject.toml").write_text("2")
    assert vault.store(CLAIM, quarantined=True).memory.stale
    assert vault.store(CLAIM).memory.stale is None
    (project / "pyproject.toml").write_text("3")
    assert vault.edit(id, tags=["build"]).stale
    assert vault.edit(id, "The project needs Python 3.13.").stale is None
    (project / "pyproject.toml").unlink()
    assert vault.get(id).stale.endswith("pyproject.toml is gone")
    assert vault.edit(id, depends_on=[]).stale is None


def test_a_remembered_hash_hides_no_edit_whose_size_and_time_are_the_same(
    vault, project, edit_unseen, monkeypatch
):
    monkeypatch.setattr(fingerprints, "_SETTLED_NANOSECONDS", 0)
    id = vault.store(CLAIM, depends_on=["pyproject.toml"]).memory.id
    assert vault.get(id).stale is None
    edit_unseen(project / "pyproject.toml")
    assert vault.get(id).stale
    edit_unseen(project / "pyproject.toml")
    os.utime(project / "pyproject.toml")
    assert vault.get(id).stale is None


def test_a_pattern_follows_membership_and_survives_a_loop_of_links(vault, project):
    (project / "src" / "loop").symlink_to(project / "src")
    id = vault.store(CLAIM, depends_on=["src/**/*.py"]).memory.id
    (project / "src" / "notes.txt").write_text("not matched")
    (project / "src" / ".hidden.py").write_text("not matched")
    assert vault.get(id).stale is None
    (project / "src" / "deep" / "b.py").rename(project / "src" / "c.py")
    assert vault.get(id).stale == "src/c.py was added, and 1 more"


def test_pointing_a_link_elsewhere_is_a_change(vault, project):
    link = project / "current"
    link.symlink_to("src/a.py")
    id = vault.store(CLAIM, depends_on=[link]).memory.id
    link.unlink()
    link.symlink_to("src/deep/b.py")
    assert vault.get(id).stale.endswith("current changed")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe in a folder")
def test_what_cannot_be_fingerprinted_is_refused(vault, project, path):
    os.mkfifo("pipe")
    with open("huge", "wb") as file:
        file.truncate(fingerprints.MAX_HASHED_BYTES + 1)
    refusals = [
        ("typo.toml", FileUnusable),
        ("src", FileUnusable),
        ("pipe", FileUnusable),
        (path, FileUnusable),
        ("huge", TooLarge),
        ("art_0123456789ab", NotFound),
        ("a\0b", InvalidInput),
        (Glob(None), InvalidInput),
        (7, InvalidInput),
    ]
    for dependency, error in refusals:
        with pytest.raises(error):
            vault.store(CLAIM, depends_on=[dependency])
    assert vault.list() == []


def test_the_keeper_takes_relative_paths_from_the_client(unlocked, project, cli):
    compartment.connect().store_many([{"text": CLAIM, "depends_on": ["src/*.py"]}])
    cli("store", "The project is called Lark.", "--depends-on", "pyproject.toml")
    (project / "src" / "a.py").write_text("a = 2\n")
    listing = cli("list", "--stale")
    assert "[stale: src/a.py changed]" in listing
    assert "Lark" not in listing


def test_hook_context_and_the_profile_say_what_is_stale(vault, project):
    vault.store("Prefers Python 3.11 for the billing service.", kind="opinion", depends_on=["src/*.py"])
    (project / "src" / "a.py").write_text("a = 2\n")
    assert "STALE: src/a.py changed" in vault.briefing.recall("Which Python does the billing service use?")
    assert vault.profile().preferences[0].stale
