import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import compartment
from compartment import Busy, InvalidInput, Vault, VaultDamaged, WrongPassphrase, change_passphrase
from compartment.keeper import remembered
from compartment.storage import database

pytestmark = pytest.mark.slow

NEW = "a new and longer passphrase"


def opens(path, passphrase, keyfile=None):
    try:
        with Vault.open(path, passphrase, keyfile=keyfile) as vault:
            assert vault.verify().ok
            return vault.list().total
    except WrongPassphrase:
        return None


def test_only_the_new_passphrase_opens_the_vault(filled, path, passphrase, cli, monkeypatch):
    with pytest.raises(WrongPassphrase):
        change_passphrase("a guess", NEW)
    for unfit in ("", passphrase, None):
        with pytest.raises(InvalidInput):
            change_passphrase(passphrase, unfit)
    assert "COMPARTMENT_NEW_PASSPHRASE" in cli("passphrase", status=2)
    monkeypatch.setenv("COMPARTMENT_NEW_PASSPHRASE", NEW)
    cli("passphrase")
    assert (opens(path, passphrase), opens(path, NEW)) == (None, len(filled))


def test_a_keyfile_is_added_kept_and_removed(path, passphrase, cli, tmp_path):
    keyfile = tmp_path / "key"
    keyfile.write_bytes(os.urandom(32))
    cli("passphrase", "--keep-passphrase", "--new-keyfile", keyfile)
    change_passphrase(passphrase, NEW, keyfile=keyfile)
    assert (opens(path, NEW), opens(path, NEW, keyfile)) == (None, 0)
    change_passphrase(NEW, NEW, keyfile=keyfile, remove_keyfile=True)
    assert (opens(path, NEW), opens(path, NEW, keyfile)) == (0, None)


def test_agents_only_wait_and_the_keyring_follows(filled, path, passphrase, monkeypatch):
    import keyring

    from keeper.file_keyring import Keyring

    monkeypatch.setattr(keyring.core, "_keyring_backend", Keyring())
    compartment.unlock(passphrase, remember=True)
    agent, stop, stored = compartment.connect(), threading.Event(), []

    def work():
        while not stop.is_set():
            stored.append(agent.store(f"Job {len(stored)} ran."))
        stored.append(None)

    thread = threading.Thread(target=work)
    thread.start()
    try:
        with pytest.raises(WrongPassphrase):
            change_passphrase("a guess", NEW)
        assert change_passphrase(passphrase, NEW).remembered == "updated"
    finally:
        stop.set()
        thread.join()
    assert stored.pop() is None
    assert agent.audit.log(action="change-passphrase").total == 1
    compartment.lock()
    assert opens(path, NEW) == len(filled) + len(stored)
    change_passphrase(NEW, "a third passphrase")
    assert remembered.recall(str(path)).passphrase == "a third passphrase"
    assert not remembered.may_wake(str(path))


def test_another_program_with_the_vault_open_stops_the_change(vault, path, passphrase, process):
    done = process("passphrase", COMPARTMENT_PASSPHRASE=passphrase, COMPARTMENT_NEW_PASSPHRASE=NEW)
    assert done.returncode == Busy.exit_status
    assert "was not changed" in done.stderr
    vault.store("Lunch is at noon.")
    assert opens(path, passphrase) == 1


def test_without_wal_a_handle_with_the_old_key_is_told_and_writes_nothing(path, passphrase, monkeypatch):
    monkeypatch.setattr(database, "journal_mode", lambda _path: "DELETE")
    with Vault.open(path, passphrase) as stale:
        stale.store("Lunch is at noon.")
        change_passphrase(passphrase, NEW)
        for _ in range(2):
            with pytest.raises(WrongPassphrase, match="was changed after"):
                stale.settings["max_memory_chars"] = 300
    assert opens(path, NEW) == 1


def test_a_damaged_vault_keeps_its_passphrase(filled, path, passphrase, flip):
    flip(path, path.stat().st_size // 4096)
    before = path.read_bytes()
    with pytest.raises(VaultDamaged):
        change_passphrase(passphrase, NEW)
    assert path.read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="forks")
@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_killed_at_any_point_exactly_one_passphrase_opens_a_whole_vault(
    filled, path, passphrase, journal, monkeypatch
):
    monkeypatch.setattr(database, "journal_mode", lambda _path: journal)
    program = f"""
import os, sys
from pathlib import Path
from compartment.storage import database
database.journal_mode = lambda _path: {journal!r}
for line in sys.stdin:
    if not os.fork():
        now, following = line.strip().split("|")
        vault = database.Database.open(Path(sys.argv[1]), now)
        print(os.getpid(), flush=True)
        while True:
            vault.rekey(vault.key.renewed(following))
            now, following = following, now
    print(os.wait()[1], flush=True)
"""
    pair, interrupted = [passphrase, NEW], 0
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program, path], **pipes) as parent:
        for kill in range(200):
            print("|".join(pair), file=parent.stdin, flush=True)
            child = int(parent.stdout.readline())
            time.sleep(0.003 * (kill % 20))
            os.kill(child, signal.SIGKILL)
            assert int(parent.stdout.readline()) == signal.SIGKILL
            interrupted += bool(database.pending_log(Path(path)))
            counts = {words: opens(path, words) for words in pair[:: 1 if kill % 2 else -1]}
            assert set(counts.values()) == {None, len(filled)}
            pair.sort(key=lambda words, counts=counts: counts[words] is None)
            if interrupted == 8:
                break
    assert interrupted == 8


@pytest.mark.parametrize("state", ["path", "unlocked"])
def test_a_wrong_passphrase_is_refused_before_a_new_one_is_asked_for(state, request, cli, monkeypatch):
    request.getfixturevalue(state)
    monkeypatch.setenv("COMPARTMENT_PASSPHRASE", "a guess")
    assert "new passphrase" not in cli("passphrase", status=WrongPassphrase.exit_status).lower()
