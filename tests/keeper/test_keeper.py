import os
import shutil
import signal
import socket
import stat
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import compartment
from compartment import (
    InvalidInput,
    KeeperFailed,
    KeeperOutdated,
    Locked,
    Vault,
    VaultMissing,
    WrongPassphrase,
)
from compartment.keeper import control, server, transport
from compartment.keeper.client import result_of
from compartment.keeper.codec import decode, encode
from compartment.keeper.exchange import exchange
from compartment.keeper.listener import Listener

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "win32", reason="uses signals and Unix sockets"),
]


def ask(path, operation, **request):
    return result_of(exchange(str(path), {"operation": operation, **request}))


def pid_of(path):
    return ask(path, "keeper.hello")["pid"]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(pid):
    try:
        os.kill(pid, 0)
        # In a container there may be nobody to reap it.
        return sys.platform == "linux" and ") Z" in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


def kill(pid, how=signal.SIGKILL if sys.platform != "win32" else None):
    os.kill(pid, how)
    eventually(lambda: has_ended(pid))


def raw_connection(path):
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(transport.address(str(path)))
    return connection


def test_the_very_next_call_after_a_lock_is_refused_and_an_unlock_brings_it_back(unlocked, passphrase):
    vault, pid = compartment.connect(agent="a"), pid_of(unlocked)
    memory = vault.store("It rains.").memory
    assert compartment.connect(agent="b").search("rain")[0].memory == memory
    assert compartment.lock()
    with pytest.raises(Locked):
        vault.recent()
    assert os.listdir(unlocked.parent) == [unlocked.name]
    assert not compartment.lock()
    eventually(lambda: has_ended(pid))
    compartment.unlock(passphrase)
    assert vault.recent() == [memory]


def test_a_wrong_passphrase_or_a_missing_vault_starts_no_keeper(path, tmp_path):
    with pytest.raises(WrongPassphrase):
        compartment.unlock("wrong")
    with pytest.raises(InvalidInput):
        compartment.unlock(b"bytes")
    with pytest.raises(Locked):
        compartment.connect()
    with pytest.raises(VaultMissing):
        compartment.connect(tmp_path / "none.vault")


def test_auto_lock_ends_the_keeper_however_often_a_display_polls(unlocked):
    vault, display, pid = compartment.connect(), compartment.connect(background=True), pid_of(unlocked)
    vault.settings["auto_lock_minutes"] = 0.01

    def is_refused():
        with suppress(Locked):
            display.recent()
            vault.status()
            return False
        return True

    eventually(is_refused)
    eventually(lambda: has_ended(pid))


def test_two_that_start_at_once_leave_one_keeper(path, passphrase, tmp_path):
    (tmp_path / "alias").symlink_to(path)

    def unlock(name):
        compartment.unlock(passphrase, name)
        return pid_of(path)

    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(unlock, [path, tmp_path / "alias"]))) == 1
    compartment.lock()
    assert not compartment.is_unlocked(tmp_path / "alias")


def test_a_keeper_killed_in_mid_write_loses_nothing_and_its_stale_socket_is_no_obstacle(unlocked, passphrase):
    acknowledged = []

    def write(name):
        vault = compartment.connect(agent=name)
        with suppress(Locked, KeeperFailed):
            for number in range(10**6):
                acknowledged.append(vault.store(f"Agent {name} wrote line {number}.").memory.id)

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, name) for name in "abcd"]
        eventually(lambda: len(acknowledged) > 40)
        kill(pid_of(unlocked))
    assert [writer.exception() for writer in writers] == [None] * 4
    assert os.path.exists(transport.address(str(unlocked)))
    compartment.unlock(passphrase)
    assert set(acknowledged) <= {memory.id for memory in compartment.connect().list()}


def test_stuck_clients_bad_frames_and_a_long_import_hold_nobody_up(unlocked):
    vault = compartment.connect()
    frames = [b"\0\0\0\x09{", b"\xff\xff\xff\xff", b"\0\0\0\x02[]", b"\0\0\0\x02{}", b"\0\0\0\x03\x80\x04."]
    connections = [raw_connection(unlocked) for _ in frames]
    for connection, frame in zip(connections, frames, strict=True):
        connection.sendall(frame)
    importer = threading.Thread(
        target=vault.store_many, args=([f"Row {n} of the import." for n in range(1500)],)
    )
    importer.start()
    vault.store("Stored meanwhile.")
    assert vault.status().memories == 1
    importer.join()
    assert vault.status().memories == 1501
    for connection in connections:
        connection.close()


def test_once_writes_go_quiet_a_copy_of_the_one_file_is_whole(unlocked, passphrase, tmp_path):
    memory = compartment.connect().store("It rains.").memory
    eventually(lambda: not os.path.getsize(f"{unlocked}-wal"))
    with Vault.open(shutil.copy(unlocked, tmp_path), passphrase) as copy:
        assert copy.list() == [memory]


def test_a_keeper_whose_file_is_replaced_takes_no_more_writes(unlocked, blank_vault, tmp_path):
    vault = compartment.connect()
    os.replace(shutil.copy(blank_vault, unlocked.with_name("restored")), unlocked)
    with pytest.raises(Locked):
        vault.store("This would be lost.")


def test_a_newer_client_is_told_what_to_do_and_can_still_lock(unlocked):
    for request in (
        {"operation": "keeper.hello", "version": "99.0.0"},
        {"operation": "memory.dream"},
        {"operation": "memory.recent", "arguments": {"colour": "red"}},
    ):
        with pytest.raises(KeeperOutdated, match="compartment lock"):
            ask(unlocked, **request)
    ask(unlocked, "keeper.lock", version="99.0.0")
    assert not compartment.is_unlocked()


def test_lock_ends_a_keeper_that_hangs(unlocked, monkeypatch):
    monkeypatch.setattr(control, "PATIENCE_SECONDS", 0.2)
    pid = pid_of(unlocked)
    os.kill(pid, signal.SIGSTOP)
    assert compartment.lock()
    eventually(lambda: has_ended(pid))


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="only root can look into the keeper")
def test_the_passphrase_is_in_no_argument_or_environment_and_other_users_are_turned_away(
    path, passphrase, monkeypatch
):
    monkeypatch.setenv("COMPARTMENT_PASSPHRASE", passphrase)
    compartment.unlock(passphrase)
    for part in ("cmdline", "environ"):
        assert passphrase.encode() not in Path(f"/proc/{pid_of(path)}/{part}").read_bytes()
    assert stat.S_IMODE(os.stat(transport.meeting_folder()).st_mode) == 0o700
    # A handle on the socket gets past the private folder, so that the keeper's own check is what is tested.
    address = transport.address(str(path))
    os.chmod(address, 0o777)
    handle = os.open(address, os.O_PATH)
    with socket.socket(socket.AF_UNIX) as connection:
        os.seteuid(65534)
        try:
            connection.connect(f"/proc/self/fd/{handle}")
        finally:
            os.seteuid(0)
            os.close(handle)
        connection.settimeout(20)
        assert connection.recv(1) == b""


def test_a_remembered_vault_opens_after_a_reboot_but_a_lock_holds(
    path, passphrase, process, home, monkeypatch
):
    assert "keyring" in process("unlock", "--remember", COMPARTMENT_PASSPHRASE=passphrase).stderr
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "file_keyring.Keyring")
    assert process("unlock", "--remember", COMPARTMENT_PASSPHRASE=passphrase).returncode == 0
    kill(pid_of(path), signal.SIGTERM)
    assert process("recent").returncode == 0
    process("lock")
    assert process("recent").returncode == Locked.exit_status
    assert process("unlock").returncode == 0
    compartment.connect().settings["auto_lock_minutes"] = 0.002
    eventually(lambda: not compartment.is_unlocked())
    assert process("recent").returncode == Locked.exit_status
    process("lock", "--forget")
    assert not (home / "keyring.json").exists()


scalars = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.sampled_from(["$", "value", "dict", Path("a/b"), date.min, datetime.now(UTC), timedelta(-1, 2, 3)])
    | st.text()
    | st.binary()
)


@given(
    st.recursive(
        scalars,
        lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(scalars, inner),
        max_leaves=8,
    )
)
def test_any_value_crosses_the_socket_as_it_was(value):
    with_sender, with_receiver = socket.socketpair()
    with (
        transport.SocketChannel(with_sender, 5) as sender,
        transport.SocketChannel(with_receiver, 5) as receiver,
    ):
        sender.send({"value": encode(value)})
        assert repr(decode(receiver.receive()["value"])) == repr(value)


@pytest.mark.parametrize("name", ["os:system", "compartment.records:Path", "compartment.storage.keys:Key"])
def test_a_frame_can_name_no_class_but_our_records(name):
    with pytest.raises(InvalidInput):
        decode({"$": name, "value": {}})


def test_a_chore_that_fails_is_shown_until_it_works_and_does_not_end_the_others(
    vault, path, cli, monkeypatch
):
    runs = []
    monkeypatch.setattr("compartment.memory.chores.look_after", lambda _: 1 / 0)
    monkeypatch.setattr("compartment.core.meter.save_counts", runs.append)
    monkeypatch.setattr(server, "_CHORES_EVERY_SECONDS", 0.01)
    monkeypatch.setattr(server, "_IDLE_BEFORE_CHORES_SECONDS", 0)
    keeper = server.Keeper(vault._backend.session.engine, Listener.take(str(path)))
    threading.Thread(target=keeper.serve, daemon=True).start()
    eventually(lambda: len(runs) > 1)
    for said in (cli("status"), cli("doctor", status=1)):
        assert "memory chore is failing" in said
        assert "ZeroDivisionError" in said
    monkeypatch.setattr("compartment.memory.chores.look_after", runs.append)
    eventually(lambda: not compartment.connect().status().problems)
    assert compartment.lock()
