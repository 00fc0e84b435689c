import shutil

import pytest

import compartment
from compartment import Conflict, Forbidden, InvalidInput, NotFound, Vault
from compartment.repositories import checkout_of, project_of
from compartment_integrations.importers import import_file

DECISION = "We decided to keep money in cents."
REMOTE = "https://dana:hunter2@git.example.org/Acme/shop.git"


def knows(vault, project):
    return DECISION in vault.briefing.brief(project=project)


@pytest.mark.parametrize("remote", [None, REMOTE])
def test_a_repository_keeps_its_decisions_through_a_clone_and_a_move(
    vault, repository, git, tmp_path, remote
):
    shop = repository("shop", remote)
    vault.store(DECISION, project=shop)
    git(tmp_path, "clone", shop, "copy")
    assert knows(vault, tmp_path / "copy")
    assert knows(vault, shop.rename(tmp_path / "renamed"))
    assert not knows(vault, repository("other/shop"))
    assert not knows(vault, repository("shop", "git@git.example.org:globex/shop"))


def test_every_spelling_of_a_remote_is_one_project_and_no_credential_is_kept(
    vault, repository, tmp_path, passphrase
):
    remotes = [REMOTE, "git@git.example.org:acme/shop", "ssh://git@git.example.org:2222/acme/shop.git/"]
    folders = [repository(f"clone{number}", remote) for number, remote in enumerate(remotes)]
    assert len({project_of(folder) for folder in folders}) == 1
    assert vault.store(DECISION, project=folders[0]).memory.project.startswith("shop-")
    vault.transfer.export(tmp_path / "all.jsonl", passphrase=passphrase)
    assert "git.example.org/acme/shop" in (exported := (tmp_path / "all.jsonl").read_text("utf-8"))
    assert "hunter2" not in exported


def test_a_project_outlasts_a_new_remote_but_copies_of_a_template_stay_apart(
    vault, repository, git, tmp_path
):
    shop = repository("shop")
    other = shutil.copytree(shop, tmp_path / "globex" / "shop")
    vault.store(DECISION, project=shop)
    git(shop, "remote", "add", "origin", REMOTE)
    assert knows(vault, shop)
    git(shop, "remote", "set-url", "origin", "git@git.example.org:acme/storefront")
    assert knows(vault, shop)
    assert not knows(vault, other)
    git(other, "remote", "add", "origin", "git@git.example.org:globex/shop")
    assert not knows(vault, other)


def test_a_label_by_place_keeps_working_and_then_follows_the_repository(vault, repository, tmp_path):
    shop = repository("shop", REMOTE)
    vault.store(DECISION, project=(label := checkout_of(shop).place))
    assert knows(vault, shop)
    assert vault.store(DECISION, project=shop).status == "duplicate"
    assert knows(vault, shop.rename(tmp_path / "moved"))
    assert knows(vault, label)
    shop.mkdir()
    assert not knows(vault, shop)


def test_a_name_a_path_and_a_label_are_one_project(vault, repository, monkeypatch):
    shop = repository("shop")
    vault.store(DECISION, project="shop")
    assert knows(vault, shop)
    monkeypatch.chdir(shop)
    spellings = [".", "./src", "../shop", "Shop", project_of(shop)]
    stored = vault.store_many({"text": f"Rule {n} holds.", "project": it} for n, it in enumerate(spellings))
    assert {it.memory.project for it in stored} == {project_of(shop)}
    assert {len(vault.list(project=it)) for it in spellings} == {6}


def test_a_name_of_two_projects_is_refused_with_their_labels(vault, repository):
    labels = [vault.projects.resolve(repository(f"{client}/api")).label for client in "ab"]
    with pytest.raises(InvalidInput) as refusal:
        vault.store(DECISION, project="api")
    assert all(label in str(refusal.value) for label in labels)


def test_reading_by_folder_changes_nothing(vault, repository):
    revision = vault.status().revision
    vault.search("money", project=repository("shop"))
    assert vault.status().revision == revision


def test_relabelling_moves_every_kind_of_record_and_the_old_label_still_works(vault, tmp_path):
    (old := tmp_path / "shop").mkdir()
    label = vault.store(DECISION, project=old).memory.project
    vault.conversations.add("talk", [{"speaker": "user", "text": "Prices are off."}], project=old)
    vault.guard.add("Never use floats.", pattern="float", action="deny", project=old)
    vault.handoffs.open("Mend the prices", project=old)
    new = old.rename(tmp_path / "store")
    assert not knows(vault, new)
    joined = vault.projects.relabel("shop", new)
    assert joined.counts == {"memories": 1, "turns": 1, "anchors": 1, "handoffs": 1}
    assert vault.projects.relabel(new, "storefront").label == "storefront"
    assert [project.label for project in vault.projects.list()] == ["storefront"]
    assert [memory.project for memory in vault.list(project=label)] == ["storefront"]
    assert knows(vault, new)
    assert vault.guard.check("float(price)", project=new).action == "deny"
    with pytest.raises(NotFound):
        vault.projects.relabel("nothing", "else")


@pytest.mark.parametrize("route", ["merge", "export"])
def test_two_vaults_that_labelled_a_repository_apart_agree(
    vault, repository, blank_vault, passphrase, tmp_path, route
):
    here, there = repository("here", REMOTE), repository("there", REMOTE)
    with Vault.open(other := shutil.copy(blank_vault, tmp_path / "other.vault"), passphrase) as laptop:
        laptop.store(DECISION, project=checkout_of(there).place)
        assert knows(laptop, there)
        laptop.transfer.export(tmp_path / "laptop.jsonl", passphrase=passphrase)
    vault.store("We decided to ship on Mondays.", project=checkout_of(here).place)
    assert not knows(vault, here)
    if route == "merge":
        vault.merge(other, passphrase)
    else:
        import_file(vault, tmp_path / "laptop.jsonl")
    assert knows(vault, here)
    assert [project.counts for project in vault.projects.list()] == [{"memories": 2}]


def test_a_project_is_forgotten_only_once_it_is_empty(vault, repository, tmp_path, passphrase):
    memory = vault.store(DECISION, project=repository("shop", REMOTE)).memory
    with pytest.raises(Conflict):
        vault.projects.forget("shop")
    vault.forget(memory.id, shred=True)
    vault.projects.forget("shop")
    vault.transfer.export(tmp_path / "all.jsonl", passphrase=passphrase)
    assert "shop" not in (tmp_path / "all.jsonl").read_text("utf-8")


def test_a_bearer_learns_nothing_of_projects_outside_its_namespaces(unlocked, passphrase, repository):
    owner = compartment.connect(unlocked)
    owner.store(DECISION, project=(shop := repository("shop")))
    token = owner.tokens.grant("bot", passphrase=passphrase, scopes=["write:reviews"]).secret
    bearer = compartment.connect(unlocked, token=token)
    assert bearer.store("The cart is slow.", project="shop").memory.project == "shop"
    with pytest.raises(Forbidden):
        bearer.search("cart", project=shop)


def test_the_command_lists_and_relabels(path, cli, repository, monkeypatch):
    monkeypatch.chdir(shop := repository("shop"))
    cli("store", DECISION, "--project", "shop")
    assert f"{project_of(shop)}  1 memory" in cli("projects")
    cli("projects", "relabel", ".", "storefront")
    assert [it["label"] for it in cli("projects", "--json")["projects"]] == ["storefront"]
    assert DECISION in cli("profile")
