"""Decrypting a vault's bytes without SQLite, so that free space and old pages show too."""

from pathlib import Path

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from compartment.storage.keys import Key

PAGE, RESERVED, SALT = 4096, 80, 16
LOG_HEADER, FRAME_HEADER = 32, 24


def decrypted(path, passphrase):
    """Return every page of a vault and its log. No connection of this process may be writing."""
    content = Path(path).read_bytes()
    secret = Key.derive(passphrase, content[:SALT]).secret
    pages = [(start // PAGE + 1, content[start : start + PAGE]) for start in range(0, len(content), PAGE)]
    log = Path(f"{path}-wal")
    frames = log.read_bytes() if log.exists() else b""
    for start in range(LOG_HEADER + FRAME_HEADER, len(frames) - PAGE + 1, FRAME_HEADER + PAGE):
        number = int.from_bytes(frames[start - FRAME_HEADER :][:4])
        pages.append((number, frames[start : start + PAGE]))
    return [_decrypt(secret, number, page) for number, page in pages]


def _decrypt(secret, number, page):
    body, vector = page[SALT if number == 1 else 0 : -RESERVED], page[-RESERVED:][:16]
    return Cipher(algorithms.AES(secret), modes.CBC(vector)).decryptor().update(body)
