import json
import os
import subprocess
import sys

import pytest

import compartment
from compartment import errors


def test_init_gives_a_working_unlocked_vault_and_never_overwrites_it(process, passphrase, home):
    assert process("init", COMPARTMENT_PASSPHRASE=passphrase).returncode == 0
    text = "Đà Lạt 茶 чай 🙂"
    assert text in process("store", text, PYTHONIOENCODING="cp1252").stdout
    assert process("init", COMPARTMENT_PASSPHRASE="another").returncode == errors.VaultExists.exit_status
    found = process("search", "чай", "--json", PYTHONIOENCODING="cp1252").stdout
    assert text in found
    assert json.loads(found)[0]["memory"]["agent"] == "cli"
    process("lock")
    assert process("recent").returncode == errors.Locked.exit_status
    assert json.loads(process("status", "--json").stdout)["locked"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_at_a_terminal_the_passphrase_is_asked_for_and_not_shown(executable, path, passphrase):
    import pty

    pid, terminal = pty.fork()
    if not pid:
        os.execv(executable, [executable, "store", "It rains."])
    screen = b""
    while b"Passphrase" not in screen:
        screen += os.read(terminal, 1000)
    os.write(terminal, passphrase.encode() + b"\n")
    while b"It rains." not in screen:
        screen += os.read(terminal, 1000)
    assert os.waitpid(pid, 0)[1] == 0
    os.close(terminal)
    assert passphrase.encode() not in screen
    assert not compartment.is_unlocked()


def test_a_memorys_life_from_store_to_shred(cli, path):
    old = cli("store", "Staging uses port 7100.", "-t", "ops,net", "-s", "chat", "--json")["memory"]["id"]
    assert old[:8] in cli("store", "Staging uses port 7200.")
    new = cli("store", "Staging uses port 7200.", "--supersedes", old[:8], "--json")["memory"]["id"]
    assert [memory["id"] for memory in cli("history", old, "--json")] == [old, new]
    assert "ops, net" in cli("get", old)
    assert cli("edit", new, "--tag", "x", "--expires", "2w", "--json")["tags"] == ["x"]
    assert "wording" in cli("search", "staging", "port", "--why")
    assert "restore" in cli("forget", new)
    assert cli("search", "staging") == "Nothing found.\n"
    assert new[:8] in cli("list", "--bin")
    assert cli("expire", "--json") == {"erased": 0, "in_bin": 1}
    cli("restore", new)
    assert [memory["id"] for memory in cli("recent", "--json")] == [new]
    assert "7200" not in cli("forget", new, "--shred")
    assert cli("list", "--json") == {"memories": [], "total": 0, "cursor": None}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_list_is_refused_with_its_pieces_and_split_stores_them(cli, path, encoding):
    notes = "- Café opens at nine.\r\n- Dana is on call.\r\n".encode(encoding)
    refusal = cli("store", "-", input=notes, status=errors.NotOneClaim.exit_status)
    assert "--split" in refusal
    assert "- Dana is on call." in refusal
    stored = cli("store", "-", "--split", "--json", input=notes)
    assert [item["memory"]["text"] for item in stored] == ["Café opens at nine.", "Dana is on call."]


def test_input_that_is_not_utf_8_is_refused_with_the_cause(cli, path):
    for encoding, cause in [("utf-16", "mark of UTF-16"), ("cp1250", "line 2 has the byte 0xA3")]:
        notes = "On call:\nŁukasz".encode(encoding)
        assert cause in cli("store", "-", input=notes, status=errors.InvalidInput.exit_status)


def test_stored_text_cannot_steer_the_terminal_and_quarantine_is_always_flagged(cli, path):
    id = cli("store", "Look \x1b[2J\u202ehere", "--quarantined", "--json")["memory"]["id"]
    for command in (["search", "look"], ["list"], ["recent"], ["get", id], ["history", id], ["forget", id]):
        shown = cli(*command)
        assert "Look \\x1b[2J\\u202ehere" in shown
        assert "quarantined" in shown


def test_config_shows_changes_and_resets(cli, path):
    assert cli("config", "max_memory_chars", "300") == "max_memory_chars is now 300.\n"
    assert cli("config", "--json")["max_memory_chars"] == 300
    assert "whole number" in cli("config", "max_memory_chars", "many", status=2)
    assert "Choose from" in cli("config", "colour", status=2)
    assert cli("config", "max_memory_chars", "--reset", "--json") == {"max_memory_chars": 200}


def test_the_graph_has_commands(cli, path):
    id = cli("link", "Dana", "works on", "billing", "--valid-from", "2024-01-01", "--json")["id"]
    assert "Dana → works on → billing" in cli("relations", "DANA")
    assert cli("relations", "--as-of", "2023-01-01") == "No relations.\n"
    cli("unlink", id[:8])
    assert cli("relations", "--json")["total"] == 0


@pytest.mark.parametrize(
    ("content", "error"),
    [(None, errors.VaultMissing), (b"", errors.VaultEmpty), (b"some notes " * 500, errors.VaultDamaged)],
)
def test_a_missing_empty_or_foreign_file_is_named_and_left_alone(cli, tmp_path, content, error):
    file = tmp_path / "a.vault"
    if content is not None:
        file.write_bytes(content)
    reply = cli("--vault", file, "store", "It rains.", "--json", status=error.exit_status)["error"]
    assert (reply["code"], bool(reply["remedy"])) == (error.code, True)
    assert [left.read_bytes() for left in tmp_path.iterdir()] == ([] if content is None else [content])


def test_a_wrong_passphrase_gets_one_message(process, path):
    done = process("recent", COMPARTMENT_PASSPHRASE="wrong")
    assert (done.returncode, done.stdout) == (errors.WrongPassphrase.exit_status, "")
    assert done.stderr.startswith("Error: The passphrase does not open")
    assert len(done.stderr.splitlines()) == 2


def test_every_error_has_a_code_and_an_exit_status_of_its_own_and_is_exported():
    kinds = [kind for kind in vars(errors).values() if isinstance(kind, type) and issubclass(kind, Exception)]
    assert len({kind.code for kind in kinds}) == len({kind.exit_status for kind in kinds}) == len(kinds)
    assert all(getattr(compartment, kind.__name__) is kind for kind in kinds)


def test_the_passphrase_may_come_from_a_file_or_a_command(cli, path, passphrase, tmp_path, monkeypatch):
    file = tmp_path / "secret"
    file.write_bytes(f"\ufeff{passphrase}\r\n".encode())
    monkeypatch.delenv("COMPARTMENT_PASSPHRASE")
    monkeypatch.setenv("COMPARTMENT_PASSPHRASE_COMMAND", "exit 3")
    assert "status 3" in cli("recent", status=2)
    monkeypatch.setenv("COMPARTMENT_PASSPHRASE_COMMAND", f"echo {passphrase}")
    assert cli("recent", "--json") == []
    monkeypatch.delenv("COMPARTMENT_PASSPHRASE_COMMAND")
    monkeypatch.setenv("COMPARTMENT_PASSPHRASE_FILE", str(file))
    assert cli("recent", "--json") == []


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("serach", "Did you mean 'search'?"),
        ("remove 7c41", "Did you mean 'forget'?"),
        ("store The sky is blue", "Put quotes"),
        ("config set auto_tag off", "Leave out `set`"),
        ("guard list --vault work.vault", "compartment --vault PATH guard list"),
    ],
)
def test_a_slip_gets_a_suggestion(cli, line, advice):
    assert advice in cli(*line.split(), status=2).replace("root", "compartment")


@pytest.mark.parametrize("command", ["unlock", "recent"])
def test_a_mistyped_passphrase_is_asked_for_three_times(cli, path, passphrase, monkeypatch, command):
    monkeypatch.delenv("COMPARTMENT_PASSPHRASE")
    monkeypatch.setattr("compartment.cli.context.can_ask", lambda: True)
    cli(command, input=f"a\nb\nc\n{passphrase}\n", status=errors.WrongPassphrase.exit_status)
    printed = cli(command, input=f"a\nb\n{passphrase}\n")
    assert printed.count("Try again") == 2
    assert compartment.is_unlocked() == (command == "unlock") == ("for one command" not in printed)


def test_a_missing_keyfile_is_refused_before_a_passphrase_is_asked_for(process, home):
    done = process("init", "--keyfile", home / "key")
    assert (done.returncode, "no keyfile" in done.stderr) == (errors.FileUnusable.exit_status, True)


def test_without_a_keyring_remember_says_that_the_vault_is_open_all_the_same(process, path, passphrase):
    assert "is unlocked" not in process("unlock", "--remember", COMPARTMENT_PASSPHRASE="wrong").stderr
    assert "is unlocked" in process("unlock", "--remember", COMPARTMENT_PASSPHRASE=passphrase).stderr
    assert compartment.is_unlocked()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_server_started_by_hand_says_what_it_waits_for(executable, process):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"\x04")
    command = [executable, "serve"]
    done = subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=60, check=False)
    os.close(keyboard)
    os.close(terminal)
    assert (done.stdout, "Waiting for MCP" in done.stderr) == ("", True)
    assert process("serve").stderr == ""


def test_a_backup_says_when_it_made_its_folder(cli, path, home):
    assert "not mounted" in cli("backup", home / "usb" / "first.vault")
    assert "not mounted" not in cli("backup", home / "usb" / "second.vault")


def test_the_shell_can_complete_commands(cli, process):
    assert "_COMPARTMENT_COMPLETE" in cli("completion", "bash")
    completed = process(_COMPARTMENT_COMPLETE="bash_complete", COMP_WORDS="compartment sea", COMP_CWORD="1")
    assert completed.stdout.split() == ["plain,search"]


def test_the_demo_answers_its_questions_and_leaves_nothing(cli, home):
    shown = cli("demo")
    assert shown.count("Nothing found.") == 1
    assert [part for part in ("replaces", "peanuts", "Marek Novak owns") if part not in shown] == []
    assert list(home.iterdir()) == []


def test_a_shred_names_what_is_left_of_the_memorys_history(cli, path):
    old = cli("store", "The door code is 1234.", "--json")["memory"]["id"]
    new = cli("store", "The door code is 5678, not 1234.", "--supersedes", old, "--json")["memory"]["id"]
    cli("edit", new, "The door code is 5679, not 1234.")
    assert cli("forget", new, "--shred", "--json")["history_kept"] == [old]
    cli("forget", old)
    assert "Would shred" in cli("forget", old[:8], "--shred", "--dry-run")
    assert cli("forget", old, "--shred", "--json")["history_kept"] == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_at_a_terminal_shredding_by_a_filter_is_confirmed_first(executable, cli, path):
    cli("store", "It rains.")
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"n\n")
    command = [executable, "forget", "--namespace", "main", "--shred"]
    asked = subprocess.run(command, stdin=terminal, capture_output=True, text=True, check=False)
    os.close(keyboard)
    os.close(terminal)
    assert "Erase 1 memory for good?" in asked.stderr
    assert "It rains." in cli("list")


def test_locking_a_mistyped_path_is_no_success(cli, path):
    cli("--vault", path.with_name("typo.vault"), "lock", status=errors.VaultMissing.exit_status)
    assert "already locked" in cli("lock")


def test_invisible_text_and_a_negative_setting_are_refused_for_what_they_are(cli, path):
    assert "empty" in cli("store", "\u200b \ufeff", status=2)
    assert "between" in cli("config", "auto_lock_minutes", "-1", status=2)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_output_to_a_full_disk_gets_one_message(executable, path):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [executable, "status", "--json"], stdout=full, stderr=subprocess.PIPE, text=True, check=False
        )
    assert done.returncode == errors.DiskFull.exit_status
    assert len(done.stderr.splitlines()) == 2


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("get --json", "ID"),
        ("search --top-k many --json", "many"),
        ("guard add --colour --json", "--colour"),
        ("serach --json", "search"),
        ("--json status", "--json"),
        ("passphrase --keep-passphrase --json", "--new-keyfile"),
    ],
)
def test_wrong_usage_is_an_error_in_json_too(cli, line, named):
    error = cli(*line.split(), status=2)["error"]
    assert error["code"] == "invalid_input"
    assert named in error["message"]
    assert "--help" in error["remedy"]


def test_the_help_cuts_no_summary_short(cli):
    assert [line for line in cli("--help").splitlines()[1:] if line.endswith("...")] == []


def test_the_records_of_imports_and_exports_are_exported():
    assert {"Exported", "ImportedMemory", "ImportedRelation", "Outcome"} <= set(compartment.__all__)
    assert compartment.ImportedMemory(text="It rains.").kind == "fact"
