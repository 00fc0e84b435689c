"""What every command knows: which vault is meant, its passphrase (never an argument), and piped text."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import click

from compartment.errors import Forbidden, InvalidInput, Locked, TooLarge, WrongPassphrase
from compartment.files import file_errors
from compartment.keeper.exchange import no_keeper
from compartment.paths import secret, vault_path
from compartment.text.cleaning import decode_text

if TYPE_CHECKING:
    from compartment.vault import Vault

_MAX_PIPED_BYTES = 8 * 1024 * 1024

T = TypeVar("T")

_SHORT = 10
_TRIES = 3
_MAX_BYTES = 65_536

_STAYS_LOCKED = "The vault is locked. This opens it for one command; `compartment unlock` keeps it open."


def text_argument(argument: str) -> str:
    """Return the argument or, for `-`, standard input."""
    if argument != "-":
        return argument
    if len(content := sys.stdin.buffer.read(_MAX_PIPED_BYTES + 1)) > _MAX_PIPED_BYTES:
        raise TooLarge(
            f"Standard input is longer than {_MAX_PIPED_BYTES >> 20} MB.", "Use `compartment import`."
        )
    return decode_text(content, "Standard input").replace("\r\n", "\n")


def given_passphrase() -> str | None:
    """Return the passphrase that the environment holds, or that its file or command gives."""
    if passphrase := secret("COMPARTMENT_PASSPHRASE"):
        return passphrase
    if path := secret("COMPARTMENT_PASSPHRASE_FILE"):
        # Not the usual reader: a pipe is a good place for a passphrase, and no vault is open yet.
        with file_errors("read", path), open(os.path.expanduser(path), "rb") as file:
            return _first_line(file.read(_MAX_BYTES), path)
    if command := secret("COMPARTMENT_PASSPHRASE_COMMAND"):
        done = subprocess.run(
            command, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False
        )
        if done.returncode:
            raise InvalidInput(
                f"COMPARTMENT_PASSPHRASE_COMMAND ended with status {done.returncode}.",
                "Run it by hand to see why.",
            )
        return _first_line(done.stdout, "COMPARTMENT_PASSPHRASE_COMMAND")
    return None


def ask_passphrase(prompt: str = "Passphrase") -> str:
    if passphrase := given_passphrase():
        return passphrase
    if not can_ask():
        raise Locked(
            "The vault is locked, and there is no terminal to ask for its passphrase.",
            "Run `compartment unlock` in a terminal, or set COMPARTMENT_PASSPHRASE.",
        )
    return str(click.prompt(prompt, hide_input=True, err=True))


def with_passphrase(attempt: Callable[[str], T], notice: str | None = None) -> T:
    """Call `attempt` with the passphrase. At a terminal `notice` comes first, and a slip gets another try."""
    if passphrase := given_passphrase():
        return attempt(passphrase)
    if notice and can_ask():
        click.echo(notice, err=True)
    for _ in range(_TRIES - 1):
        try:
            return attempt(ask_passphrase())
        except WrongPassphrase:
            click.echo("That does not open the vault. Try again.", err=True)
    return attempt(ask_passphrase())


def passphrase_of(vault: str, prompt: str = "Passphrase") -> str:
    """For what needs the passphrase whether or not the vault is unlocked."""
    if not os.path.exists(vault):
        raise no_keeper(vault)
    try:
        return ask_passphrase(prompt)
    except Locked:
        raise Forbidden(
            "This needs the passphrase, and there is no terminal to ask for it.",
            "Run it in a terminal, or set COMPARTMENT_PASSPHRASE.",
        ) from None


def ask_new_passphrase() -> str:
    """Ask twice at the terminal."""
    if not can_ask():
        raise InvalidInput(
            "There is no terminal to ask for a new passphrase.",
            "Run this in one, or set COMPARTMENT_PASSPHRASE.",
        )
    click.echo("Only this passphrase opens the vault, and nobody can reset it.", err=True)
    while True:
        passphrase = str(
            click.prompt("New passphrase", hide_input=True, confirmation_prompt="Once more", err=True)
        )
        if len(passphrase) >= _SHORT or click.confirm(
            "That is short enough to guess. Use it anyway?", err=True
        ):
            return passphrase


def can_ask() -> bool:
    # The prompt reads from the terminal itself, so standard input may well be a pipe.
    return sys.stdin.isatty() or sys.stderr.isatty()


def _first_line(content: bytes, origin: str) -> str:
    if line := decode_text(content, origin).split("\n")[0].removesuffix("\r"):
        return line
    raise InvalidInput(f"{origin} gives an empty passphrase.", "Put the passphrase on its first line.")


class Context:
    def __init__(self, vault: str | None, keyfile: str | None) -> None:
        self.path = vault_path(vault)
        self.keyfile = keyfile

    def open(self, agent: str = "cli", passphrase: str | None = None) -> Vault:
        """Reach the vault through its keeper or else, given a passphrase, open it for this command alone."""
        from compartment.cli.options import noting_unknown
        from compartment.keeper.control import connect
        from compartment.vault import Vault

        try:
            vault = connect(self.path, agent=agent)
        except Locked:
            attempt = partial(Vault.open, self.path, keyfile=self.keyfile, agent=agent)
            vault = attempt(passphrase) if passphrase else with_passphrase(attempt, _STAYS_LOCKED)
        ctx = click.get_current_context()
        ctx.with_resource(vault)
        ctx.with_resource(noting_unknown(ctx, vault))
        return vault

    def open_with_passphrase(self) -> tuple[Vault, str]:
        """For what needs the passphrase even when the vault is unlocked. It is asked for once."""

        passphrase = passphrase_of(self.path)
        return self.open(passphrase=passphrase), passphrase


pass_context = click.make_pass_decorator(Context)
