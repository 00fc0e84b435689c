import json
import os
import shutil
import time
from pathlib import Path

import pytest

import compartment
from compartment import Forbidden, Locked, Vault, VaultDamaged, VaultMissing, WrongPassphrase
from storage.pages import decrypted

LATER = [f"Server {number} is in rack {number}." for number in range(40)]


@pytest.fixture
def backup(path, passphrase, tmp_path):
    with Vault.open(path, passphrase) as vault:
        vault.store("It rains.")
        return vault.backup(tmp_path / "backup.vault").path


def texts(path, passphrase):
    with Vault.open(path, passphrase) as vault:
        assert vault.verify().problems == ()
        return [memory.text for memory in vault.list()]


def leave_a_log(path, passphrase):
    """Leave the files as a killed writer does."""
    with Vault.open(path, passphrase) as vault:
        vault.store_many(LATER)
    content = path.read_bytes()
    with Vault.open(path, passphrase) as vault:
        vault.store("Written last.")
        log = Path(f"{path}-wal").read_bytes()
    path.write_bytes(content)
    Path(f"{path}-wal").write_bytes(log)
    os.utime(f"{path}-wal", (1e9, 1e9))


def test_a_backup_takes_the_place_of_an_unlocked_vault_which_is_set_aside(backup, unlocked, passphrase):
    compartment.connect().store("It snows.")
    with pytest.raises(WrongPassphrase):
        compartment.restore_backup(backup, "wrong")
    assert compartment.is_unlocked()
    restored = compartment.restore_backup(backup, passphrase)
    assert not compartment.is_unlocked()
    assert texts(unlocked, passphrase) == ["It rains."]
    assert texts(restored.set_aside, passphrase) == ["It snows.", "It rains."]


def test_the_log_of_a_killed_writer_is_set_aside_with_its_file(backup, path, passphrase, cli):
    leave_a_log(path, passphrase)
    aside = cli("restore-backup", backup, "--json")["set_aside"]
    assert texts(path, passphrase) == ["It rains."]
    assert texts(aside, passphrase)[0] == "Written last."


def test_a_damaged_backup_replaces_nothing_and_a_whole_one_fills_an_empty_place(backup, path, cli, flip):
    flip(damaged := Path(shutil.copy(backup, backup.with_name("damaged.vault"))), 9)
    cli("restore-backup", damaged, status=VaultDamaged.exit_status)
    cli("restore-backup", "none.vault", status=VaultMissing.exit_status)
    assert os.listdir(path.parent) == [path.name]
    shutil.rmtree(path.parent)
    assert cli("restore-backup", backup, "--json")["set_aside"] is None
    assert "It rains." in cli("list")


def test_without_a_terminal_nobody_is_sent_to_unlock_in_vain(backup, cli, monkeypatch):
    monkeypatch.delenv("COMPARTMENT_PASSPHRASE")
    for command in (["restore-backup", backup], ["salvage", "new.vault"], ["passphrase"]):
        assert "compartment unlock" not in cli(*command, status=Forbidden.exit_status)


def test_a_keeper_locks_before_it_can_wreck_a_backup_copied_over_its_file(backup, unlocked, passphrase):
    vault = compartment.connect()
    vault.store_many(LATER)
    while os.path.getsize(f"{unlocked}-wal"):
        time.sleep(0.05)
    assert vault.search("rack")
    shutil.copyfile(backup, unlocked)
    with pytest.raises(Locked):
        vault.store("This would mix two states of the file.")
    assert texts(unlocked, passphrase) == ["It rains."]


def test_a_stray_log_is_refused_before_it_can_wreck_a_backup_copied_by_hand(backup, path, passphrase):
    leave_a_log(path, passphrase)
    shutil.copyfile(backup, path)
    with pytest.raises(VaultDamaged, match="-wal is left from another state"):
        Vault.open(path, passphrase)
    os.unlink(f"{path}-wal")
    assert texts(path, passphrase) == ["It rains."]


@pytest.fixture
def regretted(path, passphrase, tmp_path):
    """A backup with a memory that the vault has shredded since, and a token that it has revoked."""
    with Vault.open(path, passphrase) as vault:
        rain, secret = (it.memory for it in vault.store_many(["It rains.", "The code is xylophonq."]))
        for name in ("kept", "leaked"):
            vault.tokens.grant(name, scopes=["read:main"], passphrase=passphrase)
        backup = vault.backup(tmp_path / "backup.vault").path
        vault.forget(secret.id, shred=True)
        vault.forget(rain.id)
        vault.tokens.revoke("leaked")
    return backup


def tokens(path, passphrase):
    with Vault.open(path, passphrase) as vault:
        return [token.name for token in vault.tokens.list()]


def test_what_was_shredded_or_revoked_since_a_backup_stays_so(regretted, path, passphrase):
    for _ in range(2):
        restored = compartment.restore_backup(regretted, passphrase)
        assert (restored.erased, restored.revoked) == ({"memories": 1}, ("leaked",))
        assert (texts(path, passphrase), tokens(path, passphrase)) == (["It rains."], ["kept"])
        assert not any(b"ylophonq" in page for page in decrypted(path, passphrase))
    with Vault.open(path, passphrase) as vault:
        assert vault.verify().head == restored.head
        assert vault.transfer.add([compartment.ImportedMemory(text="The code is xylophonq.")])[0].added == ()


def test_a_new_passphrase_does_not_hide_a_shred_from_a_restore(regretted, path, passphrase, cli, monkeypatch):
    compartment.change_passphrase(passphrase, "some other words")
    assert "--revive" in cli("restore-backup", regretted, status=WrongPassphrase.exit_status)
    assert os.listdir(path.parent) == [path.name]
    monkeypatch.setenv("COMPARTMENT_OTHER_PASSPHRASE", "some other words")
    assert "memories 1" in cli("restore-backup", regretted)
    assert texts(path, passphrase) == ["It rains."]


def test_a_shred_is_undone_only_when_that_is_asked_for(regretted, path, passphrase, cli):
    cli("restore-backup", regretted, "--revive")
    assert (len(texts(path, passphrase)), tokens(path, passphrase)) == (2, ["kept", "leaked"])


def test_no_token_is_trusted_once_nothing_is_left_of_the_vault(regretted, path, passphrase):
    path.write_bytes(b"")
    restored = compartment.restore_backup(regretted, passphrase)
    assert (restored.unread, restored.revoked, tokens(path, passphrase)) == (True, ("kept", "leaked"), [])


def test_a_backup_of_an_older_format_is_merged_restored_and_salvaged_unchanged(vault, passphrase, tmp_path):
    frozen = Path(__file__).parents[1] / "release" / "format_1"
    own = json.loads((frozen / "expected.json").read_text(encoding="utf-8"))["passphrase"]
    old = Path(shutil.copyfile(frozen / "frozen.vault", tmp_path / "old.vault"))
    assert vault.merge(old, own, keyfile=frozen / "keyfile", own_passphrase=passphrase).added["memories"]
    compartment.restore_backup(old, own, tmp_path / "new.vault", keyfile=frozen / "keyfile")
    salvaged = Vault.salvage(old, tmp_path / "salvaged.vault", own, keyfile=frozen / "keyfile")
    assert (salvaged.damaged, salvaged.lost) == ((), {})
    compartment.restore_backup(
        salvaged.path, own, shutil.copy(old, tmp_path / "b"), keyfile=frozen / "keyfile"
    )
    assert old.read_bytes() == (frozen / "frozen.vault").read_bytes()
