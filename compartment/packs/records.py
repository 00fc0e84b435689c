"""What `vault.packs` gives back."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Pack:
    """A reference pack. One that is not `installed` ships with Compartment and can be added by name."""

    name: str
    facts: int
    installed: bool


@dataclass(frozen=True)
class SignedPack:
    """`document` is the text to hand on, and `signer` the fingerprint that its receiver has to trust."""

    name: str
    facts: list[str]
    signer: str
    document: str
