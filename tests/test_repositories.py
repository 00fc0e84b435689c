import re
import subprocess

import pytest

from compartment.repositories import project_of


def git(folder, *arguments):
    folder.mkdir(parents=True, exist_ok=True)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *identity, *map(str, arguments)], cwd=folder, check=True, capture_output=True)


def repository(folder):
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", f"Start {folder}")
    return folder


def test_a_repository_its_worktree_and_a_subfolder_are_one_project(tmp_path):
    main = repository(tmp_path / "api")
    git(main, "worktree", "add", tmp_path / "hotfix")
    (tmp_path / "link").symlink_to(main)
    folders = [main / "src" / "db", tmp_path / "hotfix", tmp_path / "hotfix" / "src", tmp_path / "link"]
    assert {project_of(folder) for folder in folders} == {project_of(main)}
    assert re.fullmatch(r"api-[0-9a-f]{6}", project_of(main))


def test_the_worktrees_of_a_bare_repository_are_one_project(tmp_path):
    git(tmp_path, "clone", "--bare", repository(tmp_path / "origin" / "api"), "api.git")
    for name in ("one", "two"):
        git(tmp_path / "api.git", "worktree", "add", tmp_path / name)
    assert project_of(tmp_path / "one") == project_of(tmp_path / "two")
    assert project_of(tmp_path / "one").startswith("api-")


def test_unrelated_folders_of_one_name_are_two_projects(tmp_path):
    assert project_of(repository(tmp_path / "work" / "api")) != project_of(repository(tmp_path / "api"))
    assert project_of(tmp_path / "a" / "web") != project_of(tmp_path / "b" / "web")


def test_a_folder_keeps_its_label_when_it_becomes_a_repository(vault, tmp_path):
    (tmp_path / "api").mkdir()
    before = vault.projects.resolve(tmp_path / "api").label
    assert vault.projects.resolve(repository(tmp_path / "api")).label == before


def test_a_repository_of_dotfiles_does_not_swallow_the_folders_at_home(home):
    repository(home)
    assert project_of(home / "notes") != project_of(home / "thesis")


@pytest.mark.parametrize("name", ["Test Üser", "缓存", "two\nlines", "\udcff", "x" * 250])
def test_the_vault_keeps_any_folders_label_as_it_is(vault, tmp_path, name):
    label = project_of(tmp_path / name)
    assert vault.store("The cache is Redis.", project=label).memory.project == label
