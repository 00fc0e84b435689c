"""Who is asking, and how far they may reach."""

from __future__ import annotations

from typing import NamedTuple

DEFAULT_NAMESPACE = "main"


class Caller(NamedTuple):
    """`agent` labels what is written. A set of namespaces confines the caller; None is all of them.

    The `owner` knows the passphrase, or is the account that unlocked the vault. A token's bearer is not.
    """

    agent: str | None = None
    owner: bool = True
    readable: frozenset[str] | None = None
    writable: frozenset[str] | None = None

    @property
    def default_namespace(self) -> str:
        """Where a write goes that names none: a caller confined to one namespace need not repeat it."""
        if self.writable is not None and len(self.writable) == 1:
            return next(iter(self.writable))
        return DEFAULT_NAMESPACE
