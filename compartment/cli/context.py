"""What every command knows: which vault is meant, and how to get into it."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import click

from compartment.errors import Locked
from compartment.paths import vault_path

if TYPE_CHECKING:
    from compartment.vault import Vault

_STAYS_LOCKED = "The vault is locked. This opens it for one command; `compartment unlock` keeps it open."


class Context:
    def __init__(self, vault: str | None, keyfile: str | None) -> None:
        self.path = vault_path(vault)
        self.keyfile = keyfile

    def open(self, agent: str = "cli", passphrase: str | None = None) -> Vault:
        """Reach the vault through its keeper or else, given a passphrase, open it for this command alone."""
        from compartment.cli.labels import noting_unknown
        from compartment.keeper.control import connect
        from compartment.vault import Vault

        try:
            vault = connect(self.path, agent=agent)
        except Locked:
            from compartment.cli.passphrases import with_passphrase

            attempt = partial(Vault.open, self.path, keyfile=self.keyfile, agent=agent)
            vault = attempt(passphrase) if passphrase else with_passphrase(attempt, _STAYS_LOCKED)
        ctx = click.get_current_context()
        ctx.with_resource(vault)
        ctx.with_resource(noting_unknown(ctx, vault))
        return vault

    def open_with_passphrase(self) -> tuple[Vault, str]:
        """For what needs the passphrase even when the vault is unlocked. It is asked for once."""
        from compartment.cli.passphrases import passphrase_of

        passphrase = passphrase_of(self.path)
        return self.open(passphrase=passphrase), passphrase


pass_context = click.make_pass_decorator(Context)
