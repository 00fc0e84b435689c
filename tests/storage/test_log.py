"""The write-ahead log: it is soon in the file, and its loss does not go unnoticed."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import compartment
from compartment import Vault

pytestmark = pytest.mark.slow

KILLED = """
import os, sys
from compartment import Vault
from compartment.storage import database
database._CHECKPOINT_AFTER_SECONDS = 3600
vault = Vault.open(*sys.argv[1:])
vault.tokens.grant("guest", scopes=["read:main"], passphrase=sys.argv[2])
vault.tokens.revoke("guest")
for number in range(5):
    vault.store(f"Shelf {number} holds the blue folders.")
os._exit(0)
"""


@pytest.fixture(scope="module")
def crash(tmp_path_factory, blank_vault, passphrase):
    folder = tmp_path_factory.mktemp("crash")
    vault = shutil.copy(blank_vault, folder / "memory.vault")
    subprocess.run([sys.executable, "-c", KILLED, vault, passphrase], check=True)
    return folder


@pytest.fixture
def log(crash, path):
    """The log of the default vault, whose writer was killed with five stores in it."""
    shutil.copytree(crash, path.parent, dirs_exist_ok=True, copy_function=shutil.copy)
    log = Path(f"{path}-wal")
    log.touch()
    return log


def remove(log):
    log.unlink()
    log.with_name("memory.vault-shm").unlink()


def cut(log):
    os.truncate(log, log.stat().st_size // 2)


def flip(log):
    content = bytearray(log.read_bytes())
    content[len(content) // 2] ^= 1
    log.write_bytes(content)


@pytest.mark.parametrize("harm", [remove, cut, flip])
def test_writes_lost_with_the_log_are_reported_until_the_user_has_seen_to_it(harm, log, path, passphrase):
    harm(log)
    with Vault.open(path, passphrase) as vault:
        lost = 5 - len(vault.list())
        assert lost
        vault.store_many([f"Drawer {number} is empty." for number in range(9)])
    with Vault.open(path, passphrase) as vault:
        (problem,) = vault.verify().problems
        assert f"{lost} acknowledged changes" in problem.message
        assert vault.status().problems == (f"{problem.message} {problem.remedy}",)
        vault.backup(path.with_name("still-possible.vault"))
        assert f"{path}-lost" in problem.remedy
        os.unlink(f"{path}-lost")
        assert vault.verify().ok


def test_a_wrong_passphrase_does_not_cover_up_a_loss(log, path, passphrase):
    remove(log)
    with pytest.raises(compartment.WrongPassphrase):
        Vault.open(path, "wrong")
    with Vault.open(path, passphrase) as vault:
        assert not vault.verify().ok


def test_a_crash_that_leaves_the_log_whole_is_no_loss(log, path, passphrase):
    with Vault.open(path, passphrase) as vault:
        assert len(vault.list()) == 5
        assert vault.verify().ok
    assert os.listdir(path.parent) == [path.name]


def test_a_revoked_token_does_not_return_when_the_log_is_lost(log, path, passphrase):
    remove(log)
    with Vault.open(path, passphrase) as vault:
        assert vault.tokens.list() == []
        assert [entry.action for entry in vault.audit.log()] == ["revoke", "grant"]


def test_status_and_verify_tell_of_a_lost_log(log, cli):
    remove(log)
    assert "5 acknowledged changes" in cli("status")
    assert "5 acknowledged changes" in cli("verify", status=compartment.VaultDamaged.exit_status)


def test_a_new_vault_does_not_inherit_the_losses_of_the_one_before(log, path, passphrase):
    remove(log)
    Vault.open(path, passphrase).close()
    path.unlink()
    with Vault.create(path, passphrase, kdf=compartment.KdfProfile.INSECURE) as vault:
        assert vault.verify().ok


@pytest.mark.parametrize("through_keeper", [False, True])
def test_the_one_file_keeps_up_with_writes_that_never_pause(through_keeper, path, passphrase, tmp_path):
    if through_keeper:
        compartment.unlock(passphrase)
    with compartment.connect() if through_keeper else Vault.open(path, passphrase) as vault:
        vault.store("The first shelf holds the blue folders.")
        # SQLite would move the log by itself only after many more writes than these.
        for number in range(20):
            time.sleep(0.1)
            vault.settings["auto_lock_minutes"] = 100 + number
        # By another process: closing the file in this one would drop the vault's locks.
        copy = "import shutil, sys; shutil.copy(*sys.argv[1:])"
        subprocess.run([sys.executable, "-c", copy, path, tmp_path], check=True)
    with Vault.open(tmp_path / path.name, passphrase) as copied:
        assert len(copied.list()) == 1
        assert copied.settings["auto_lock_minutes"] >= 100
