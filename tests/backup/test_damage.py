import os
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

import compartment
from compartment import InvalidInput, Vault, VaultDamaged, VaultExists, WrongPassphrase
from compartment.storage.database import Database
from storage.pages import PAGE, decrypted


def page_with(path, passphrase, content):
    return next(number for number, page in enumerate(decrypted(path, passphrase), 1) if content in page)


def texts(path, passphrase):
    with Vault.open(path, passphrase) as vault:
        return {memory.id: memory.text for memory in vault.list(limit=1000)}


def tamper(path, passphrase, statement):
    with closing(Database.open(path, passphrase)) as database, database.write() as db:
        db.execute(statement)


def test_a_flipped_bit_in_any_page_is_reported_and_never_misread(filled, path, passphrase, flip):
    whole, opened = path.read_bytes(), 0
    for page in range(1, len(whole) // PAGE + 1, 4):
        path.write_bytes(whole)
        flip(path, page, offset=(page * 997) % PAGE)
        try:
            with Vault.open(path, passphrase) as vault:
                assert f": {page}." in vault.verify().problems[0].message
                opened += 1
                assert {memory.id: memory.text for memory in vault.list(limit=1000)} == filled
        except (VaultDamaged, WrongPassphrase):
            continue
    assert opened > len(whole) // PAGE // 8


@pytest.mark.parametrize("missing", [100, PAGE, 9 * PAGE + 100])
def test_a_truncated_file_is_reported_and_salvaged(filled, path, passphrase, cli, tmp_path, missing):
    os.truncate(path, path.stat().st_size - missing)
    assert "salvage" in cli("verify", status=VaultDamaged.exit_status)
    saved = Vault.salvage(path, tmp_path / "new.vault", passphrase)
    kept = texts(saved.path, passphrase)
    assert kept.items() <= filled.items()
    assert len(kept) > len(filled) / 2
    assert os.listdir(tmp_path) == ["new.vault"]


def test_a_bad_page_does_not_spoil_later_calls(filled, path, passphrase, flip):
    id = next(id for id, text in filled.items() if "7070" in text)
    flip(path, page_with(path, passphrase, filled[id].encode()))
    with Vault.open(path, passphrase) as vault:
        with pytest.raises(VaultDamaged):
            vault.get(id)
        vault.settings["max_memory_chars"] = 300
        assert vault.get(list(filled)[-1]).text == list(filled.values())[-1]


def test_the_damaged_end_of_a_long_value_is_neither_read_nor_copied_as_zeros(
    path, passphrase, flip, another, tmp_path
):
    with Vault.open(path, passphrase) as vault:
        vault.settings["max_memory_chars"] = 20_000
        id = vault.store("word " * 3000 + "lastword").memory.id
        vault.store("Lunch is at noon.")
    flip(path, page_with(path, passphrase, b"word word lastword"))
    laptop = another("laptop")
    with Vault.open(path, passphrase) as vault:
        for call in (
            lambda: vault.get(id),
            lambda: vault.edit(id, tags=["long"]),
            lambda: vault.backup(tmp_path / "copy.vault"),
            lambda: vault.transfer.export(tmp_path / "copy.jsonl", passphrase),
            lambda: laptop.merge(path, passphrase),
        ):
            with pytest.raises(VaultDamaged, match=r"memory\.vault"):
                call()
        assert [problem.area for problem in vault.verify().problems][:2] == ["pages", "structure"]
    assert (laptop.list().total, list(tmp_path.glob("copy.*"))) == (0, [])
    saved = Vault.salvage(path, tmp_path / "new.vault", passphrase)
    assert (saved.lost, saved.copied["memories"]) == ({"memories": [id]}, 1)


def test_salvage_names_what_was_lost_and_a_backup_fills_the_gap(
    filled, path, passphrase, flip, cli, tmp_path
):
    backup = cli("backup", tmp_path / "backup.vault", "--json")
    flip(path, page_with(path, passphrase, b"Server 70 listens"))
    damaged = path.read_bytes()
    assert "salvage" in cli("backup", tmp_path / "bad.vault", status=VaultDamaged.exit_status)
    assert not (tmp_path / "bad.vault").exists()
    saved = cli("salvage", tmp_path / "new.vault", "--json")
    kept = texts(saved["path"], passphrase)
    assert 0 < len(saved["lost"]["memories"]) < 40
    assert sorted([*kept, *saved["lost"]["memories"]]) == sorted(filled)
    assert path.read_bytes() == damaged
    with Vault.open(saved["path"], passphrase) as vault:
        assert vault.verify(head=backup["head"]).ok
        vault.merge(backup["path"], passphrase)
    assert texts(saved["path"], passphrase) == filled


def test_salvage_loses_no_memory_to_a_damaged_index(filled, path, passphrase, flip, tmp_path):
    with closing(Database.open(path, passphrase)) as database, database.read() as db:
        roots = db.execute(
            "SELECT rootpage FROM sqlite_schema WHERE rootpage AND (type = 'index' OR name GLOB 'memories_*')"
        ).fetchall()
    for (root,) in roots:
        flip(path, root)
    saved = Vault.salvage(path, tmp_path / "new.vault", passphrase)
    assert (saved.lost, texts(saved.path, passphrase)) == ({}, filled)
    with Vault.open(saved.path, passphrase) as vault:
        assert vault.search("7042")[0].memory.text == "Server 42 listens on port 7042."


@pytest.mark.parametrize(
    ("statement", "area", "words"),
    [
        ("UPDATE changes SET agent = 'other' WHERE revision = 7", "audit", "entry 7"),
        ("DELETE FROM changes WHERE revision = 7", "audit", "entry 7"),
        ("DELETE FROM memories_vectors WHERE key % (1 << 52) = 4096", "indexes", "without a vector"),
        ("DELETE FROM memories_words WHERE rowid = 4096", "indexes", "missing from the keyword"),
        ("DELETE FROM memories WHERE key = 2", "indexes", "records that are gone"),
    ],
)
def test_verify_names_a_fault_under_the_cipher(filled, path, passphrase, statement, area, words):
    tamper(path, passphrase, statement)
    with Vault.open(path, passphrase) as vault:
        (problem,) = vault.verify().problems
    assert problem.area == area
    assert words in problem.message


def test_a_head_kept_elsewhere_shows_a_rollback(path, cli):
    cli("store", "Lunch is at noon.")
    older = path.read_bytes()
    cli("store", "Tea is at four.")
    head = cli("audit", "verify", "--json")["head"]
    cli("store", "Supper is at eight.")
    cli("audit", "verify", "--head", head)
    path.write_bytes(older)
    cli("audit", "verify")
    assert "rolled back" in cli("audit", "verify", "--head", head, status=15)
    cli("store", "Tea is at five.")
    assert "written to since" in cli("verify", "--head", head, status=15)
    cli("verify", "--head", "yesterday", status=InvalidInput.exit_status)


def test_the_audit_log_says_who_did_what_and_holds_no_text(vault, clock):
    id = vault.store("The quokka is in room 5.").memory.id
    vault.search("quokka")
    clock.advance(days=2)
    vault.edit(id, tags=["quokka"])
    vault.forget(id, shred=True)
    first = vault.audit.log(record=id[:6], limit=2)
    entries = [*first, *vault.audit.log(cursor=first.cursor)]
    assert [(e.action, e.agent, e.record) for e in entries] == [
        (action, "tester", id) for action in ("shred", "edit", "store")
    ]
    assert [entry.action for entry in vault.audit.log(until="yesterday")] == ["store"]
    assert vault.audit.log(agent="other").total == 0
    assert "quokka" not in repr(entries)


def test_a_backup_is_whole_while_an_agent_writes(filled, vault, passphrase, tmp_path):
    stop = threading.Event()

    def work():
        while not stop.is_set():
            vault.store(f"Job {os.urandom(4).hex()} ran.")

    agent = threading.Thread(target=work)
    agent.start()
    try:
        last = vault.store("This came just before the backup.").memory
        made = vault.backup(tmp_path / "copy.vault")
        assert vault.verify(head=made.head).ok
    finally:
        stop.set()
        agent.join()
    assert os.listdir(tmp_path) == ["copy.vault"]
    assert sys.platform == "win32" or made.path.stat().st_mode & 0o777 == 0o600
    assert texts(made.path, passphrase).items() >= {**filled, last.id: last.text}.items()
    for taken in (made.path, vault.status().path):
        with pytest.raises(VaultExists):
            vault.backup(taken)


def run(program, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", program, *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_stops_a_backup_and_a_new_passphrase_without_harm(filled, path, passphrase, tmp_path):
    program = """
import resource, sys, compartment
path, passphrase, copy = sys.argv[1:]
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
try:
    with compartment.Vault.open(path, passphrase) as vault:
        vault.backup(copy)
except compartment.VaultError as error:
    print(error.code)
try:
    compartment.change_passphrase(passphrase, "new words", path)
except compartment.VaultError as error:
    print(error.code)
"""
    assert run(program, path, passphrase, tmp_path / "copy.vault") == ["disk_full", "disk_full"]
    assert os.listdir(tmp_path) == []
    assert texts(path, passphrase) == filled


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_a_vault_in_a_read_only_folder_is_read_and_not_written(filled, path, passphrase):
    program = """
import os, shutil, sys, tempfile, compartment
def use(path):
    with compartment.Vault.open(path, sys.argv[2]) as vault:
        print(vault.list().total, vault.verify().ok)
        vault.settings["max_memory_chars"] = 300
with tempfile.TemporaryDirectory() as folder:
    path = shutil.copy(sys.argv[1], folder)
    use(path)
    os.chmod(path, 0o444)
    os.chmod(folder, 0o555)
    user = os.geteuid()
    os.seteuid(user or 65534)  # permissions do not bind root
    try:
        use(path)
    except compartment.VaultError as error:
        print(error.code)
    os.seteuid(user)
"""
    assert run(program, path, passphrase) == [str(len(filled)), "True"] * 2 + ["file_unusable"]


def test_the_keeper_of_a_vault_with_unreadable_settings_still_answers_verify(path, passphrase, flip):
    with Vault.open(path, passphrase) as vault:
        vault.settings["min_relevance"] = 0.4242
    flip(path, page_with(path, passphrase, b"0.4242"))
    compartment.unlock(passphrase)
    # Long enough for the keeper to look up whether it should lock.
    time.sleep(0.2)
    assert "pages" in {problem.area for problem in compartment.connect().verify().problems}
