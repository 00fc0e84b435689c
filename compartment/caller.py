"""Who is asking, and how far they may reach."""

from __future__ import annotations

from typing import Literal, NamedTuple

DEFAULT_NAMESPACE = "main"
MAX_NAME_CHARS = 200

#: "read" and "write" reach as far as the caller's namespaces do. "owner" is refused to a token's bearer.
Permission = Literal["read", "write", "owner"]


class Caller(NamedTuple):
    """`agent` labels what is written. A set of namespaces confines the caller; None is all of them.

    The `owner` knows the passphrase, or is the account that unlocked the vault. A token's bearer is not.
    """

    agent: str | None = None
    owner: bool = True
    readable: frozenset[str] | None = None
    writable: frozenset[str] | None = None
    bears_token: bool = False

    def reach(self, needs: Permission) -> frozenset[str] | None:
        """Return the namespaces in which the caller has a permission. What is not granted reaches none."""
        if needs == "read":
            return self.readable
        return self.writable if needs == "write" or self.owner else frozenset()

    def may(self, needs: Permission) -> bool:
        return self.reach(needs) != frozenset()

    def confined_to(self, namespace: str) -> Caller:
        """Return a caller that can do in one namespace what this one can, and nothing elsewhere."""
        only = frozenset([namespace])
        readable, writable = (only if it is None else only & it for it in (self.readable, self.writable))
        return self._replace(owner=False, readable=readable, writable=writable)

    @property
    def default_namespace(self) -> str:
        """Where a write goes that names none: a caller confined to one namespace need not repeat it."""
        if self.writable is not None and len(self.writable) == 1:
            return next(iter(self.writable))
        return DEFAULT_NAMESPACE
