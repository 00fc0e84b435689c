"""Commands that start and end the keeper."""

from __future__ import annotations

import os
from functools import partial

import click

from compartment.cli.context import Context, pass_context
from compartment.cli.output import json_option, report
from compartment.cli.passphrases import given_passphrase, with_passphrase
from compartment.errors import VaultError, WrongPassphrase
from compartment.keeper import control, remembered
from compartment.keeper.exchange import no_keeper


@click.command()
@click.option(
    "--remember", is_flag=True, help="Keep the passphrase in the system keyring, to open after a reboot."
)
@json_option
@pass_context
def unlock(context: Context, remember: bool) -> None:
    """Open the vault for every agent, until it is locked."""
    if not os.path.exists(context.path):
        raise no_keeper(context.path)
    given = given_passphrase()
    if not (given or remember) and control.is_unlocked(context.path):
        report({"locked": False}, "The vault is already unlocked.")
        return
    attempt = partial(_unlock, context, remember)
    if given:
        attempt(given)
    elif remember or not _unlock_from_keyring(context.path):
        with_passphrase(attempt)
    after = " After a reboot it opens by itself, unless it was locked." if remember else ""
    report({"locked": False}, f"Unlocked.{after}")


def _unlock(context: Context, remember: bool, passphrase: str) -> None:
    try:
        control.unlock(passphrase, context.path, keyfile=context.keyfile, remember=remember)
    except VaultError as error:
        if remember and not isinstance(error, WrongPassphrase) and control.is_unlocked(context.path):
            click.echo("The vault is unlocked, but this passphrase was not put in the keyring.", err=True)
        raise


def _unlock_from_keyring(path: str) -> bool:
    if credential := remembered.recall(path):
        try:
            control.unlock(credential.passphrase, path, keyfile=credential.keyfile)
        except WrongPassphrase:
            click.echo("The remembered passphrase no longer opens the vault.", err=True)
        else:
            return True
    return False


@click.command()
@click.option("--forget", is_flag=True, help="Also take a remembered passphrase out of the system keyring.")
@json_option
@pass_context
def lock(context: Context, forget: bool) -> None:
    """Close the vault to every agent, at once."""
    was_unlocked = control.lock(context.path)
    lines = ["Locked." if was_unlocked else "The vault is already locked."]
    if forget and remembered.forget(context.path):
        lines.append("The passphrase is no longer in the system keyring.")
    elif not (was_unlocked or os.path.exists(context.path)):
        # After a slip in the path, the vault that was meant is still open.
        raise no_keeper(context.path)
    report({"locked": True}, lines)
