"""Every option and argument of every command, given far too much, ends in a refusal and not in a trace."""

import click
import pytest
from click.testing import CliRunner

import compartment
from compartment.arguments import ORDINARY
from compartment.cli.root import root

pytestmark = pytest.mark.slow

#: With an option that they ignore, these would run until they are stopped.
ENDLESS = {"serve", "dashboard", "demo", "panel"}
LONG = "x" * (ORDINARY.text + 1)


def commands(group, words=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if isinstance(command, click.Group):
            yield from commands(command, (*words, name))
        elif name not in ENDLESS:
            yield (*words, name), command


def lines(command):
    """Yield a command's line once for each of its values, with that one oversized."""
    valued = [each for each in command.params if not getattr(each, "is_flag", False)]
    for chosen in valued:
        line = []
        for each in valued:
            if each is chosen:
                line += [*each.opts[: isinstance(each, click.Option)], oversized(each)]
            elif each.required:
                line += [*each.opts[: isinstance(each, click.Option)], getattr(each.type, "choices", "x")[0]]
        yield chosen.name, line


def oversized(parameter):
    return "9" * 400 if parameter.type.name.startswith(("integer", "float")) else LONG


def test_no_value_on_a_command_line_is_too_much(unlocked, passphrase, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COMPARTMENT_PASSPHRASE", passphrase)
    tried = [
        (words, name, [*words, *line]) for words, command in commands(root) for name, line in lines(command)
    ]
    tried += [
        ((word,), option, [option, LONG, word])
        for option in ("--vault", "--keyfile")
        for word in ("init", "unlock")
    ]
    tried.append((("status",), "--vault", ["--vault", LONG, "recent"]))
    assert len(tried) > 200
    faults = []
    for words, name, line in tried:
        result = CliRunner().invoke(root, line)
        if not isinstance(result.exception, SystemExit) and (words, name) != (("recall",), "prompt"):
            faults.append((*words, name, repr(result.exception)[:80]))
    assert not faults, "\n".join(map(str, faults))


@pytest.mark.parametrize("name", ["path", "passphrase", "keyfile", "agent", "model"])
def test_nor_is_one_that_makes_a_vault(name, tmp_path, passphrase):
    with pytest.raises(compartment.VaultError):
        compartment.Vault.create(**{"path": tmp_path / "new.vault", "passphrase": passphrase, name: LONG})
    assert list(tmp_path.iterdir()) == []
