import os
import signal
import stat
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from compartment import (
    Closed,
    FileUnusable,
    FormatTooNew,
    InvalidInput,
    ModelMismatch,
    Vault,
    VaultDamaged,
    VaultExists,
    WrongPassphrase,
)
from compartment.files import open_user_file
from compartment.storage import migrations
from compartment.storage.database import Database
from compartment.storage.keys import INSECURE

WRITER = """
import itertools, sys
from compartment import Vault
path, passphrase, name, count = sys.argv[1:]
with Vault.open(path, passphrase, agent=name) as vault:
    for number in itertools.islice(itertools.count(), int(count) or None):
        print(vault.store(f"Writer {name} wrote line {number}.").memory.id, flush=True)
"""

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes, signals or limits")


def start_writers(path, passphrase, count):
    return [
        subprocess.Popen(
            [sys.executable, "-c", WRITER, path, passphrase, name, str(count)], stdout=subprocess.PIPE
        )
        for name in "abcd"
    ]


def tamper(path, passphrase, statement):
    with closing(Database.open(path, passphrase)) as database, database.write() as db:
        db.execute(statement)


@posix_only
def test_a_new_vault_is_one_private_file(tmp_path, passphrase):
    with Vault.create(tmp_path / "new" / "my vault?#ü.vault", passphrase) as vault:
        vault.store("It rains.")
        assert {stat.S_IMODE(file.stat().st_mode) for file in (tmp_path / "new").iterdir()} == {0o600}
    assert os.listdir(tmp_path / "new") == ["my vault?#ü.vault"]
    with pytest.raises(Closed):
        vault.recent()


@pytest.mark.parametrize("existing", ["a.vault", "a.vault-wal"])
def test_nothing_is_created_over_a_file_or_an_old_log(tmp_path, passphrase, existing):
    (tmp_path / existing).write_text("precious")
    with pytest.raises(VaultExists):
        Vault.create(tmp_path / "a.vault", passphrase, kdf=INSECURE)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]


def test_a_keyfile_is_a_second_factor_and_accents_may_be_typed_either_way(tmp_path):
    path, keyfile, other = (tmp_path / name for name in ("a.vault", "key", "other"))
    keyfile.write_bytes(os.urandom(32))
    other.write_bytes(os.urandom(32))
    Vault.create(path, "café", keyfile=keyfile, kdf=INSECURE).close()
    Vault.open(path, unicodedata.normalize("NFD", "café"), keyfile=keyfile).close()
    for passphrase, factor in (("café", None), ("café", other), ("cafe", keyfile)):
        with pytest.raises(WrongPassphrase):
            Vault.open(path, passphrase, keyfile=factor)


def test_a_truncated_or_altered_file_is_reported(path, passphrase):
    with Vault.open(path, passphrase) as vault:
        vault.store_many(f"Fact {number}." for number in range(40))
    whole = path.read_bytes()
    for damaged in (whole[: len(whole) // 2], whole[:4096] + bytes(len(whole) - 4096), whole[:100]):
        path.write_bytes(damaged)
        with pytest.raises(VaultDamaged), Vault.open(path, passphrase) as vault:
            vault.search("fact")
        assert path.read_bytes() == damaged


def test_each_handle_sees_the_others_commits(vault, path, passphrase):
    vault.store("The logo is green.")
    assert vault.search("door code") == []
    with Vault.open(path, passphrase) as other:
        memory = other.store("The door code is 4471.").memory
        assert vault.search("door code")[0].memory == memory
        other.forget(memory.id, shred=True)
    assert vault.search("door code") == []


def test_threads_write_and_read_at_once(vault):
    def work(number):
        memory = vault.store(f"Thread wrote marker{number}x.").memory
        return vault.search(f"marker{number}x")[0].memory.id == memory.id

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(80)))
    assert vault.status().memories == 80


def test_four_processes_write_at_once_and_none_is_refused(vault, path, passphrase):
    writers = start_writers(path, passphrase, 25)
    acknowledged = {id for writer in writers for id in writer.communicate()[0].decode().split()}
    assert len(acknowledged) == 100
    assert {memory.id for memory in vault.list()} == acknowledged


@posix_only
def test_writers_killed_in_mid_write_lose_nothing_acknowledged(path, passphrase):
    writers = start_writers(path, passphrase, 0)
    lines = [writer.stdout.readline() for _ in range(10) for writer in writers]
    for writer in writers:
        writer.send_signal(signal.SIGKILL)
        lines += writer.stdout.readlines()
        writer.communicate()
    with Vault.open(path, passphrase) as vault:
        assert {line.decode().strip() for line in lines} <= {memory.id for memory in vault.list()}
        assert "Writer a wrote line 0." in [hit.memory.text for hit in vault.search("Writer a wrote line 0")]


@posix_only
def test_a_full_disk_is_named_and_loses_nothing(path, passphrase):
    program = """
import resource, signal, sys
from compartment import DiskFull, Vault
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
with Vault.open(*sys.argv[1:]) as vault:
    resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, -1))
    try:
        for number in range(1000):
            print(vault.store(f"Fact {number}.").memory.id)
    except DiskFull:
        resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
        print(vault.store("There is room again.").memory.id)
"""
    acknowledged = subprocess.check_output(
        [sys.executable, "-c", program, path, passphrase], text=True
    ).split()
    with Vault.open(path, passphrase) as vault:
        assert [memory.id for memory in vault.list()] == acknowledged[::-1]
        assert vault.recent(1)[0].text == "There is room again."


def test_a_format_that_rises_under_a_process_stops_its_writes(vault, path, passphrase):
    tamper(path, passphrase, f"PRAGMA user_version = {migrations.FORMAT + 1}")
    with pytest.raises(FormatTooNew, match="restart"):
        vault.store("It rains.")
    with pytest.raises(FormatTooNew):
        Vault.open(path, passphrase)


def test_a_migration_commits_whole_or_not_at_all(path, passphrase, tmp_path, monkeypatch):
    step = tmp_path / str(migrations.FORMAT + 1)
    step.mkdir()
    (tmp_path / "searchable.sql").touch()
    (step / "a.sql").write_text("CREATE TABLE added (x);\nCREATE TABLE memories (x);\n")
    monkeypatch.setattr(migrations, "SCHEMA", tmp_path)
    monkeypatch.setattr(migrations, "FORMAT", migrations.FORMAT + 1)
    with pytest.raises(Exception, match="memories already exists"):
        Vault.open(path, passphrase)
    (step / "a.sql").write_text("CREATE TABLE added (x);\n")
    with Vault.open(path, passphrase) as vault:
        assert vault.status().format == migrations.FORMAT


def test_another_model_of_the_same_width_is_named_and_blocks_only_embedding(vault, path, passphrase):
    memory = vault.store("It rains.").memory
    tamper(path, passphrase, f"UPDATE models SET sha256 = '{'ab' * 32}'")
    with Vault.open(path, passphrase) as reopened:
        assert "abababab" in reopened.status().model_problem
        assert reopened.list() == [memory]
        for embeds in (reopened.store, reopened.search):
            with pytest.raises(ModelMismatch, match="re-embed"):
                embeds("It pours.")


@posix_only
def test_a_users_path_never_opens_the_vault_under_any_name(vault, path, tmp_path):
    vault.store("It rains.")
    (tmp_path / "link").symlink_to(path)
    os.mkfifo(tmp_path / "pipe")
    for name in (path, f"{path}-wal", f"{path}-shm", tmp_path / "link", tmp_path / "pipe"):
        with pytest.raises(FileUnusable):
            open_user_file(name)


def test_an_empty_path_does_not_stand_for_the_default_vault(path, passphrase):
    for unusable in ("", "a\0b"):
        with pytest.raises(InvalidInput, match="path cannot be"):
            Vault.open(unusable, passphrase)
    with pytest.raises(TypeError, match=r"Vault\.open"):
        Vault(path)
