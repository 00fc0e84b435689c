"""`vault.tokens`."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import timedelta

from compartment.access.records import Granted, Token
from compartment.core.operations import Capability, operation
from compartment.records import DateLike


class Tokens(Capability, name="tokens"):
    """A secret is used as `compartment.connect(token=...)`, or by an MCP server."""

    @operation("owner")
    def grant(
        self,
        name: str,
        *,
        passphrase: str,
        scopes: Iterable[str] | None = None,
        expires: DateLike | timedelta | None = None,
        all_namespaces: bool = False,
    ) -> Granted:
        """Make a token with scopes such as "read:main" (the default) and "write:notes".

        "read:*" and "write:*" need `all_namespaces`. The passphrase shows that the user asks, not an agent.
        """
        from compartment.access import tokens
        from compartment.access.scopes import clean_scopes

        cleaned = clean_scopes(None if scopes is None else list(scopes), all_namespaces)
        self._session.engine.database.key.confirm(passphrase)
        return tokens.grant(self._session, name, cleaned, expires)

    @operation("owner")
    def revoke(self, name: str) -> Token:
        """End a token, from its next call on. What its bearer wrote stays."""
        from compartment.access import tokens

        return tokens.revoke(self._session, name)

    @operation("read")
    def current(self) -> Token | None:
        """Return the token that this caller bears, or None for the owner."""
        from compartment.access import tokens

        caller = self._session.caller
        with self._session.read() as snapshot:
            return tokens.named(snapshot, caller.agent or "") if caller.bears_token else None

    @operation("owner")
    def list(self) -> list[Token]:
        """Return every token by name, expired ones too."""
        from compartment.access import tokens

        with self._session.read() as snapshot:
            return tokens.every_token(snapshot)
