"""The encryption of a file in the folder: a header in the clear, then AES-256-GCM in chunks.

Each file has a key of its own, derived from the folder's and from all of its header. A chunk's nonce is its
number and whether it is the last, so none can be moved, dropped or added, within a file or between two.
"""

from __future__ import annotations

import hashlib
import hmac
import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import BinaryIO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from compartment.storage.keys import Key

MAGIC = b"CMS\x01"

_CHUNK = 64 * 1024
_TAG = 16
_PADDED_TO = 1024
_BOUND = struct.Struct(">4s16sI16s")
_PROOF, _CHECKSUM = 16, 8
_LENGTH = struct.Struct(">I")


class Unreadable(Exception):
    """A file is cut short or altered."""


def folder_key(key: Key) -> bytes:
    """A vault's key gives the folder's, but not the other way round."""
    return _derive(key.secret, b"compartment sync folder", 32)


def seal(key: Key, content: bytes) -> bytes:
    """Encrypt a few bytes so that only the holder of a vault's key reads them."""
    nonce = os.urandom(12)
    return nonce + _sealer(key).encrypt(nonce, content, None)


def unseal(key: Key, sealed: bytes) -> bytes | None:
    try:
        return _sealer(key).decrypt(sealed[:12], sealed[12:], None)
    except InvalidTag:
        return None


def _sealer(key: Key) -> AESGCM:
    return AESGCM(_derive(key.secret, b"compartment sync handover", 32))


def _derive(secret: bytes, purpose: bytes, length: int) -> bytes:
    return HKDF(SHA256(), length, salt=None, info=purpose).derive(secret)


@dataclass(frozen=True)
class Header:
    """`proof` says whether a key is the right one. A checksum tells a damaged header from a foreign one."""

    salt: bytes
    generation: int
    id: bytes
    proof: bytes = b""

    @classmethod
    def new(cls, salt: bytes, generation: int, key: bytes) -> Header:
        header = cls(salt, generation, os.urandom(16))
        return replace(header, proof=header._secrets(key)[1])

    @classmethod
    def read(cls, file: BinaryIO) -> Header:
        content = file.read(_BOUND.size + _PROOF + _CHECKSUM)
        if len(content) < _BOUND.size or not content.startswith(MAGIC):
            raise Unreadable
        _, salt, generation, id = _BOUND.unpack_from(content)
        header = cls(salt, generation, id, content[_BOUND.size : _BOUND.size + _PROOF])
        if bytes(header) != content:
            raise Unreadable
        return header

    def __bytes__(self) -> bytes:
        content = self._bound() + self.proof
        return content + hashlib.sha256(content).digest()[:_CHECKSUM]

    def opens_with(self, key: bytes) -> bool:
        return hmac.compare_digest(self._secrets(key)[1], self.proof)

    def cipher(self, key: bytes) -> AESGCM:
        return AESGCM(self._secrets(key)[0])

    def _bound(self) -> bytes:
        return _BOUND.pack(MAGIC, self.salt, self.generation, self.id)

    def _secrets(self, key: bytes) -> tuple[bytes, bytes]:
        derived = _derive(key, self._bound(), 32 + _PROOF)
        return derived[:32], derived[32:]


def _nonce(number: int, last: bool) -> bytes:
    return number.to_bytes(11) + bytes([last])


class Writer:
    """Encrypts a series of messages, none of them empty, into a file."""

    def __init__(self, file: BinaryIO, header: Header, key: bytes) -> None:
        self._file = file
        self._cipher = header.cipher(key)
        self._pending = bytearray()
        self._chunks = 0
        file.write(bytes(header))

    def add(self, message: bytes) -> None:
        self._pending += _LENGTH.pack(len(message))
        self._pending += message
        self._flush()

    def finish(self) -> None:
        # A length of 0 ends the messages. The padding keeps the size from giving away that of a short text.
        self._pending += bytes(_LENGTH.size + -(len(self._pending) + _LENGTH.size) % _PADDED_TO)
        self._flush()
        self._write(len(self._pending), last=True)

    def _flush(self) -> None:
        """The last chunk is the one that is not full, and may be empty."""
        while len(self._pending) >= _CHUNK:
            self._write(_CHUNK, last=False)

    def _write(self, size: int, *, last: bool) -> None:
        self._file.write(self._cipher.encrypt(_nonce(self._chunks, last), bytes(self._pending[:size]), None))
        del self._pending[:size]
        self._chunks += 1


def chunks(file: BinaryIO, header: Header, key: bytes) -> Iterator[bytes]:
    """Yield the content that follows the header. Only reading to the end shows that the file is whole."""
    cipher = header.cipher(key)
    for number in count():
        sealed = file.read(_CHUNK + _TAG)
        last = len(sealed) < _CHUNK + _TAG
        try:
            yield cipher.decrypt(_nonce(number, last), sealed, None)
        except InvalidTag:
            raise Unreadable from None
        if last:
            return


def messages(file: BinaryIO, header: Header, key: bytes) -> Iterator[bytes]:
    source, pending = chunks(file, header, key), bytearray()

    def take(size: int) -> bytes:
        while len(pending) < size:
            if (chunk := next(source, None)) is None:
                raise Unreadable
            pending.extend(chunk)
        taken = bytes(pending[:size])
        del pending[:size]
        return taken

    while size := _LENGTH.unpack(take(_LENGTH.size))[0]:
        yield take(size)
