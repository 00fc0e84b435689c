import shutil
import subprocess
from contextlib import ExitStack

import pytest

import compartment
from compartment import FileUnusable, InvalidInput, KdfProfile, Vault, VaultExists, WrongPassphrase
from compartment.embedding.embedder import Embedder
from compartment.sync.service import sync_unasked
from sync.folders import plain_text

OFFICE, SECRET, NEW = "The office is in Graz.", "The spare key is under the heron.", "another long passphrase"


@pytest.fixture
def folder(tmp_path, vault):
    vault.store(OFFICE)
    vault.sync(tmp_path / "carried", name="desktop")
    return tmp_path / "carried"


@pytest.fixture
def join(tmp_path, folder, passphrase, clock):
    with ExitStack() as stack:
        yield lambda name, given=passphrase: stack.enter_context(
            Vault.join(folder, tmp_path / f"{name}.vault", given, name=name, clock=clock)
        )


@pytest.fixture
def laptop(join):
    return join("laptop")


def texts(vault):
    return sorted(memory.text for memory in vault.list())


def rounds(*vaults):
    return [vault.sync() for _ in range(2) for vault in vaults]


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_machine_joins_without_embedding_and_changes_go_both_ways(vault, join, monkeypatch):
    with monkeypatch.context() as patch:
        embedded, embed = [], Embedder.embed
        patch.setattr(Embedder, "embed", lambda self, texts: embedded.extend(texts) or embed(self, texts))
        laptop = join("laptop")
    assert OFFICE not in embedded
    assert laptop.search("where do we work from, the office?")[0].memory == vault.list()[0]
    laptop.store(SECRET)
    laptop.graph.link("Ana", "owns", "billing")
    assert laptop.sync().sent == {"memories": 1, "relations": 1}
    assert vault.sync().received.added == {"memories": 1, "relations": 1}
    rounds(laptop, vault)
    assert [(it.name, it.up_to_date) for it in vault.status().sync.machines] == [
        ("desktop", True),
        ("laptop", True),
    ]


def test_a_round_with_no_changes_writes_nothing(vault, laptop, folder):
    rounds(vault, laptop)
    before = contents(folder), vault.status().revision
    assert [it.bytes_written for it in rounds(vault, laptop)] == [0] * 4
    assert (contents(folder), vault.status().revision) == before


def test_the_folder_tells_nothing(vault, laptop, folder):
    for name, content in contents(folder).items():
        assert len(bytes.fromhex(name.removesuffix(".cms"))) == 16
        assert not any(word in content for word in (b"Graz", b"desktop", b"laptop", b"memories"))


def test_a_wrong_passphrase_or_an_empty_folder_makes_no_vault(tmp_path, folder, passphrase):
    with pytest.raises(WrongPassphrase):
        Vault.join(folder, tmp_path / "new.vault", NEW)
    (tmp_path / "empty").mkdir()
    with pytest.raises(FileUnusable, match="nothing whole"):
        Vault.join(tmp_path / "empty", tmp_path / "new.vault", passphrase)
    assert not (tmp_path / "new.vault").exists()


@pytest.mark.parametrize("own", [None, NEW])
def test_a_vault_with_memories_joins(vault, folder, tmp_path, passphrase, own):
    with Vault.create(tmp_path / "old.vault", own or passphrase, kdf=KdfProfile.INSECURE) as old:
        old.store_many([OFFICE, SECRET])
        if own:
            with pytest.raises(WrongPassphrase):
                old.sync(folder)
        old.sync(folder, passphrase=own and passphrase)
        rounds(vault, old)
        assert texts(old) == texts(vault) == [OFFICE, SECRET]


def test_who_lacks_the_passphrase_cannot_sync_an_unlocked_vault_into_their_own(unlocked, tmp_path):
    with Vault.create(tmp_path / "theirs.vault", NEW, kdf=KdfProfile.INSECURE) as theirs:
        theirs.sync(tmp_path / "theirs")
    with pytest.raises(WrongPassphrase):
        compartment.connect().sync(tmp_path / "theirs", passphrase=NEW)


def test_a_folder_that_is_gone_or_empty_deletes_nothing(vault, laptop, folder, join):
    shutil.rmtree(folder)
    with pytest.raises(FileUnusable, match="no folder"):
        laptop.sync()
    assert "no folder" in laptop.status().sync.problems[0]
    folder.mkdir()
    assert [it.refilled for it in rounds(laptop)] == [True, False]
    assert laptop.status().sync.problems == ()
    assert texts(laptop) == texts(join("third")) == [OFFICE]


def test_a_damaged_file_is_named_and_sent_again(vault, laptop, folder):
    before = contents(folder)
    vault.store(SECRET)
    vault.sync()
    for name in contents(folder).keys() - before.keys():
        (folder / name).write_bytes((folder / name).read_bytes()[:-1])
    assert ".cms has not arrived in full" in laptop.sync().problems[0]
    assert texts(laptop) == [OFFICE]
    assert rounds(vault, laptop)[-1].problems == ()
    assert texts(laptop) == [OFFICE, SECRET]


def test_a_shred_reaches_every_machine_and_leaves_the_folder(vault, laptop, folder, passphrase):
    id = laptop.store(SECRET).memory.id
    rounds(laptop, vault)
    assert SECRET in plain_text(folder, passphrase)
    vault.forget(id, shred=True)
    vault.sync()
    assert "heron" not in plain_text(folder, passphrase)
    assert laptop.sync().received.erased == {"memories": 1}
    assert laptop.search("heron", history=True) == []
    assert "heron" not in plain_text(folder, passphrase)


def test_what_belongs_to_one_machine_stays_there(vault, laptop, folder, tmp_path, passphrase):
    vault.tokens.grant("reviewer", passphrase=passphrase)
    vault.settings.update(allowed_folders=["/srv/private"], auto_lock_minutes=5, min_relevance=0.4)
    rounds(vault, laptop)
    assert laptop.tokens.list() == []
    assert [laptop.settings[it] for it in ("allowed_folders", "auto_lock_minutes", "min_relevance")] == [
        [],
        0,
        0.4,
    ]
    assert "/srv/private" not in plain_text(folder, passphrase)


def test_a_repository_is_one_project_wherever_it_is_cloned(vault, laptop, folder, tmp_path, passphrase):
    here, there = tmp_path / "shop", tmp_path / "code" / "shop-copy"
    git = ["git", "-c", "user.name=T", "-c", "user.email=t@example.org"]
    subprocess.run([*git, "init", "-q", here], check=True)
    subprocess.run([*git, "-C", here, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    shutil.copytree(here, there)
    vault.store("Releases go out on Tuesdays.", project=str(here))
    laptop.store("Migrations are written by Ana.", project=str(there))
    rounds(vault, laptop)
    assert len(vault.list(project=str(here))) == len(laptop.list(project=str(there))) == 2
    assert str(tmp_path) not in plain_text(folder, passphrase)


def test_a_new_passphrase_locks_the_old_one_and_a_lost_machine_out(path, tmp_path, passphrase):
    folder, kept, lost = tmp_path / "carried", tmp_path / "kept.vault", tmp_path / "lost.vault"

    def sync(file, given, text=None):
        with Vault.open(file, given) as vault:
            if text:
                vault.store(text)
            return vault.sync(folder), texts(vault)

    sync(path, passphrase)
    for file in (kept, lost):
        Vault.join(folder, file, passphrase, name=file.stem).close()
    sync(path, passphrase)
    assert compartment.change_passphrase(passphrase, NEW, path, retire=["lost"]).syncs
    sync(path, NEW, SECRET)
    assert plain_text(folder, passphrase) == ""
    for file in (kept, lost):
        with pytest.raises(WrongPassphrase, match="changed on another machine"):
            sync(file, passphrase, OFFICE)
    compartment.change_passphrase(passphrase, NEW, kept)
    sync(kept, NEW)
    synced, held = sync(path, NEW)
    assert held == [OFFICE, SECRET]
    assert [it.name for it in synced.machines[1:]] == ["kept"]


@pytest.mark.parametrize("keep_newer", [True, False])
def test_two_rewordings_go_to_review_on_both_machines(vault, laptop, keep_newer):
    id = vault.list()[0].id
    vault.edit(id, "The office is in Linz.")
    laptop.edit(id, "The office is in Wels.")
    vault.sync()
    (rehearsed,) = laptop.sync(dry_run=True).received.rivals
    assert not laptop.review.list()
    (question,) = laptop.sync().received.rivals
    assert (question.older.text, question.newer.text) == ("The office is in Linz.", "The office is in Wels.")
    assert rehearsed.id == question.id == vault.sync().received.rivals[0].id
    assert vault.status().to_review == 1
    vault.review.answer(question.id, keep_newer)
    rounds(vault, laptop)
    assert texts(vault) == texts(laptop) == [(question.newer if keep_newer else question.older).text]
    assert not vault.review.list() + laptop.review.list()


def test_edits_made_in_turn_are_no_rivals(vault, laptop):
    id = vault.list()[0].id
    for number, editor in enumerate([vault, laptop, laptop, vault]):
        editor.edit(id, f"The office is on floor {number}.")
        assert not any(it.received.rivals for it in rounds(vault, laptop))


def test_two_replacements_are_named_by_a_merge_and_wait_for_review(vault, another, passphrase, cli):
    id = vault.store(OFFICE).memory.id
    laptop = another("laptop", copy_of=vault)
    linz = vault.store("We moved the office to Linz.", supersedes=[id]).memory
    wels = laptop.store("Our rooms are in Wels now.", supersedes=[id]).memory
    assert "changed this apart" in cli("merge", laptop.status().path, "--dry-run")
    (question,) = vault.merge(laptop.status().path, passphrase).rivals
    vault.review.scan()
    assert vault.get(linz.id).outdated_by == wels.id
    vault.review.answer(question.id, True)
    assert texts(vault) == [wels.text]


def test_a_replacement_by_hand_outweighs_another_machines_guess(vault, laptop):
    old = vault.store("Dana is allergic to shellfish.").memory
    rounds(vault, laptop)
    new = laptop.store("Dana is no longer allergic to shellfish.").memory
    rounds(laptop, vault)
    vault.replace(old.id, new.id)
    rounds(vault, laptop)
    assert laptop.get(old.id).superseded_by == new.id


def test_the_keeper_syncs_by_itself_and_status_and_doctor_show_a_failure(
    vault, laptop, folder, cli, passphrase
):
    laptop.store(SECRET)
    laptop.sync()
    sync_unasked(vault._session)
    assert SECRET in texts(vault)
    shutil.rmtree(folder)
    sync_unasked(vault._session)
    compartment.unlock(passphrase)
    for said in (cli("status"), cli("doctor", status=1)):
        assert "There is no folder" in said
        assert "laptop (" in said


def test_the_vault_never_lies_in_the_folder(vault, path, cli):
    with pytest.raises(InvalidInput, match="vault itself"):
        vault.sync(path.parent)
    (path.parent / ".stfolder").mkdir()
    assert "lies in a synced folder (Syncthing)" in cli("doctor", status=1)


def test_the_commands(unlocked, cli, tmp_path):
    other, folder = ("--vault", tmp_path / "other.vault"), tmp_path / "carried"
    cli("store", OFFICE)
    assert "syncs with no folder" in cli("sync", status=InvalidInput.exit_status)
    assert "Would send  memories 1" in cli("sync", folder, "--dry-run")
    assert not folder.exists()
    assert "init --from" in cli("sync", folder)
    assert "It has 1 memory" in cli(*other, "init", "--from", folder, "--no-unlock", "--no-integrate")
    cli(*other, "store", SECRET)
    cli(*other, "sync", "--name", "laptop")
    assert cli("sync", "--json")["received"]["added"] == {"memories": 1}
    assert "no longer syncs" in cli("sync", "--stop")
    assert cli("status", "--json")["sync"] is None
    cli("store", "Lunch is at noon.")
    cli("sync", folder)
    assert cli(*other, "sync", "--json")["received"]["added"] == {"memories": 1}


@pytest.mark.parametrize("joined_with_its_own", [True, False])
def test_a_machine_is_not_retired_under_a_passphrase_that_it_has(
    laptop, folder, tmp_path, passphrase, joined_with_its_own
):
    path = tmp_path / "own.vault"
    with Vault.create(path, NEW if joined_with_its_own else passphrase, kdf=KdfProfile.INSECURE) as own:
        own.sync(folder, passphrase=passphrase)
    if not joined_with_its_own:
        compartment.change_passphrase(passphrase, NEW, path)
    with pytest.raises(InvalidInput, match="would not lock a retired machine out"):
        compartment.change_passphrase(NEW, passphrase, path, retire=["laptop"])
    assert compartment.change_passphrase(NEW, "one that nobody has had", path, retire=["laptop"]).syncs


def test_a_machine_that_left_comes_back_as_itself(vault, laptop, folder):
    assert [laptop.stop_syncing(), laptop.stop_syncing()] == [True, False]
    laptop.store(SECRET)
    laptop.sync(folder)
    rounds(vault, laptop)
    assert [(it.name, it.up_to_date) for it in vault.sync().machines] == [("desktop", True), ("laptop", True)]


def test_sync_says_when_it_moves_to_another_folder_and_fills_it(path, cli, tmp_path):
    first, second = tmp_path / "My Drive", tmp_path / "mistyped"
    cli("store", OFFICE)
    assert "machine" not in cli("sync", first, "--dry-run")
    assert f"init --from '{first}'" in cli("sync", first)
    said = cli("sync", second)
    assert f"no longer with {first}" in said
    assert "Sent again" in said
    assert "Nothing new" in cli("sync", second)


def test_sync_names_the_variable_for_the_other_machines_passphrase(path, cli, tmp_path, monkeypatch):
    with Vault.create(tmp_path / "theirs.vault", NEW, kdf=KdfProfile.INSECURE) as theirs:
        theirs.sync(folder := tmp_path / "theirs")
    assert "COMPARTMENT_OTHER_PASSPHRASE" in cli("sync", folder, status=WrongPassphrase.exit_status)
    monkeypatch.setenv("COMPARTMENT_OTHER_PASSPHRASE", NEW)
    cli("sync", folder)


def test_init_from_a_folder_says_what_to_do_instead(folder, cli, tmp_path):
    new = ("--vault", tmp_path / "new.vault", "init", "--from")
    assert "run `compartment sync " in cli("init", "--from", folder, status=VaultExists.exit_status)
    assert "Check the path" in cli(*new, tmp_path / "nowhere", status=FileUnusable.exit_status)
    assert "leave --model out" in cli(*new, folder, "--model", "multilingual", status=2)
