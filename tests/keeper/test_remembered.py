"""A remembered vault whose keyring is locked, gone, slow or edited."""

import os
import sys
import threading

import keyring
import keyring.backends.fail
import pytest

import compartment
from compartment import Locked
from compartment.errors import KeeperFailed
from compartment.keeper import launch, remembered
from keeper.file_keyring import Keyring


@pytest.fixture
def ring(path, passphrase, monkeypatch):
    """The keyring of a remembered vault, as after a reboot."""
    monkeypatch.setattr(keyring.core, "_keyring_backend", ring := Keyring())
    remembered.remember(str(path), remembered.Credential(passphrase, None))
    return ring


def raising(error):
    def refuse(*_):
        raise error

    return refuse


@pytest.mark.parametrize(
    "answer",
    [
        raising(keyring.errors.KeyringLocked("Failed to unlock the collection!")),
        raising(ConnectionResetError()),
        lambda *_: "typed into the keyring's own window",
        lambda *_: "12",
        lambda *_: "[1, 2]",
    ],
    ids=["locked", "gone", "text", "number", "numbers"],
)
def test_when_the_keyring_gives_no_passphrase_unlock_asks_for_it(ring, answer, cli, passphrase, monkeypatch):
    ring.get_password = answer
    with pytest.raises(Locked):
        compartment.connect()
    monkeypatch.delenv("COMPARTMENT_PASSPHRASE")
    monkeypatch.setattr("compartment.cli.vault.with_passphrase", lambda attempt: attempt(passphrase))
    cli("unlock")
    assert compartment.is_unlocked()


def test_a_passphrase_that_could_not_be_forgotten_is_said_to_be_there_still(ring, path, cli, monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", keyring.backends.fail.Keyring())
    said = cli("lock", "--forget", status=KeeperFailed.exit_status)
    assert "still holds the passphrase" in said
    assert "keyrings.alt" not in said
    assert remembered.is_remembered(str(path))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux reaches its keyring over a bus")
@pytest.mark.parametrize("given", [None, "unix:path=/elsewhere"])
def test_a_client_that_is_not_told_of_the_session_bus_finds_it(ring, given, path, tmp_path, monkeypatch):
    (tmp_path / "bus").touch()
    environment = {**os.environ, "XDG_RUNTIME_DIR": str(tmp_path), "DBUS_SESSION_BUS_ADDRESS": given}
    monkeypatch.setattr(os, "environ", {name: value for name, value in environment.items() if value})
    asked_at = []
    ring.get_password = lambda *_: asked_at.append(os.environ["DBUS_SESSION_BUS_ADDRESS"])
    remembered.recall(str(path))
    assert asked_at == [given or f"unix:path={tmp_path}/bus"]


def test_a_lock_holds_that_comes_while_the_keyring_asks_its_user(ring, monkeypatch):
    def answer_after_a_lock(*names, answer=ring.get_password):
        compartment.lock()
        return answer(*names)

    ring.get_password = answer_after_a_lock
    monkeypatch.setattr(launch, "launch", raising(AssertionError("A keeper was started.")))
    with pytest.raises(Locked):
        compartment.connect()


def test_a_lock_holds_that_comes_while_the_keeper_starts(ring, monkeypatch):
    def start_after_a_lock(*arguments, start=launch.launch):
        compartment.lock()
        start(*arguments)

    monkeypatch.setattr(launch, "launch", start_after_a_lock)
    with pytest.raises(Locked):
        compartment.connect()
    assert not compartment.is_unlocked()


def test_a_keyring_that_refuses_to_delete_is_not_taken_for_an_empty_one(ring, path, cli):
    ring.delete_password = raising(keyring.errors.PasswordDeleteError("Can't delete password in keychain"))
    assert "still holds the passphrase" in cli("lock", "--forget", status=KeeperFailed.exit_status)
    assert remembered.is_remembered(str(path))
    ring.file.unlink()
    assert "no longer in the system keyring" in cli("lock", "--forget")


def test_a_prompt_that_nobody_answers_is_given_up_and_not_repeated(ring, cli, monkeypatch):
    prompts, dismissed = [], threading.Event()
    ring.get_password = lambda *_: (prompts.append(threading.current_thread()), dismissed.wait())
    monkeypatch.setattr(remembered, "_PATIENCE_SECONDS", 0.05)
    try:
        for _ in range(3):
            with pytest.raises(Locked):
                compartment.connect()
        assert "does not answer" in cli("lock", "--forget", status=KeeperFailed.exit_status)
    finally:
        dismissed.set()
        for prompt in prompts:
            prompt.join()
    assert len(prompts) == 1


def test_a_background_client_never_opens_a_remembered_vault(ring):
    with pytest.raises(Locked):
        compartment.connect(background=True)
    compartment.connect()
    assert compartment.connect(background=True).recent() == []
