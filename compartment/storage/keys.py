"""From a passphrase, and maybe a keyfile, to the key of one vault."""

from __future__ import annotations

import hashlib
import hmac
import os
import unicodedata
from dataclasses import dataclass, field
from enum import Enum

from argon2.low_level import Type, hash_secret_raw

from compartment.errors import InvalidInput, TooLarge, WrongPassphrase
from compartment.files import read_user_file
from compartment.paths import StrPath

MAGIC = b"CMV"
SALT_BYTES = 16
MAX_PASSPHRASE_CHARS = 4096
MAX_KEYFILE_BYTES = 16 * 1024 * 1024


class KdfProfile(Enum):
    """An Argon2id cost. The salt carries its `number`, so a released profile never changes."""

    #: RFC 9106's recommendation for machines that cannot spare gigabytes.
    STANDARD = (1, 64 * 1024, 3, 4)
    #: Hardly slows a guesser. For tests and throwaway vaults only.
    INSECURE = (255, 8, 1, 1)

    def __init__(self, number: int, memory_kib: int, passes: int, lanes: int) -> None:
        self.number = number
        self.memory_kib = memory_kib
        self.passes = passes
        self.lanes = lanes


STANDARD, INSECURE = KdfProfile.STANDARD, KdfProfile.INSECURE
PROFILES = {profile.number: profile for profile in KdfProfile}


def new_salt(profile: KdfProfile) -> bytes:
    """Return a salt. SQLCipher writes it as the file's first bytes, so it is our header as well."""
    header = MAGIC + bytes([profile.number])
    return header + os.urandom(SALT_BYTES - len(header))


@dataclass(frozen=True)
class Key:
    salt: bytes
    secret: bytes = field(repr=False)
    keyfile_digest: bytes | None = field(repr=False)

    @classmethod
    def derive(cls, passphrase: str, salt: bytes, keyfile: StrPath | None = None) -> Key:
        digest = None if keyfile is None else _digest_of(keyfile)
        return cls(salt, _stretch(passphrase, salt, digest), digest)

    def renewed(self, passphrase: str, salt: bytes | None = None) -> Key:
        """Return the key for another passphrase or salt, with the same keyfile."""
        salt = salt or self.salt
        return Key(salt, _stretch(passphrase, salt, self.keyfile_digest), self.keyfile_digest)

    @property
    def profile(self) -> KdfProfile:
        return PROFILES[self.salt[len(MAGIC)]]

    @property
    def literal(self) -> str:
        """The key and salt as SQLCipher's pragmas take them."""
        return f"\"x'{self.secret.hex()}{self.salt.hex()}'\""

    def confirm(self, passphrase: str) -> None:
        """Check a passphrase that was asked for again."""
        if not hmac.compare_digest(_stretch(passphrase, self.salt, self.keyfile_digest), self.secret):
            raise WrongPassphrase("That is not this vault's passphrase.", "Check it and try again.")


def _digest_of(keyfile: StrPath) -> bytes:
    content = read_user_file(keyfile, MAX_KEYFILE_BYTES)
    if not content:
        raise InvalidInput(f"The keyfile {keyfile} is empty.", "Use a file of at least 32 random bytes.")
    return hashlib.sha256(content).digest()


def _stretch(passphrase: str, salt: bytes, keyfile_digest: bytes | None) -> bytes:
    if not isinstance(passphrase, str) or not passphrase or "\0" in passphrase:
        raise InvalidInput("A passphrase must be text, not empty and without NUL.", "Give a few words.")
    if len(passphrase) > MAX_PASSPHRASE_CHARS:
        raise TooLarge(f"A passphrase has at most {MAX_PASSPHRASE_CHARS:,} characters.", "Use a keyfile.")
    password = unicodedata.normalize("NFC", passphrase).encode("utf-8", "surrogatepass")
    if keyfile_digest:
        password += b"\0" + keyfile_digest
    cost = PROFILES[salt[len(MAGIC)]]
    return hash_secret_raw(password, salt, cost.passes, cost.memory_kib, cost.lanes, 32, Type.ID)
