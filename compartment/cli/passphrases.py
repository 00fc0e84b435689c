"""Getting a passphrase from the environment or the terminal. It is never an argument."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable
from typing import TypeVar

import click

from compartment.environment import secret
from compartment.errors import Forbidden, InvalidInput, Locked, WrongPassphrase
from compartment.files import file_errors
from compartment.keeper.exchange import no_keeper
from compartment.text.decoding import decode_text

T = TypeVar("T")

_SHORT = 10
_TRIES = 3
_MAX_BYTES = 65_536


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
