"""What `vault.packs` gives back."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Pack:
    """A reference pack. One that is not `installed` ships with Compartment and can be added by name."""

    name: str
    facts: int
    installed: bool
    signer: str | None = None


@dataclass(frozen=True)
class SignedPack:
    """`document` is the text to hand on, and `signer` the fingerprint that its receiver has to trust.

    `left_out` has the ids of chosen memories that expire, are quarantined or were replaced.
    """

    name: str
    facts: list[str]
    signer: str
    document: str
    left_out: tuple[str, ...] = ()
