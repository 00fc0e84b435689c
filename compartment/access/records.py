"""What `vault.tokens` gives back."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime

__all__ = ["Granted", "Token"]


@dataclass(frozen=True)
class Token:
    """A token without its secret. `name` labels all that its bearer writes; the audit log shows `id`."""

    id: str
    name: str
    scopes: tuple[str, ...]
    created: datetime
    expires: datetime | None
    expired: bool


@dataclass(frozen=True)
class Granted:
    """The only sight of a `secret`: the vault keeps its hash."""

    token: Token
    secret: str = field(repr=False)
