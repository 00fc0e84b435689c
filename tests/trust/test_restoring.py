import os
import shutil
import time
from pathlib import Path

import pytest

import compartment
from compartment import Forbidden, Locked, Vault, VaultDamaged, VaultMissing, WrongPassphrase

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
