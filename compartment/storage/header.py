"""The sixteen readable bytes of a vault, read without disturbing this process's locks on it."""

from __future__ import annotations

import os
from pathlib import Path

from compartment import files
from compartment.errors import FormatTooNew, VaultDamaged, VaultEmpty, VaultMissing
from compartment.storage.keys import MAGIC, PROFILES, SALT_BYTES

PAGE_BYTES = 4096

_salts: dict[tuple[int, int], bytes] = {}


def hold(path: Path) -> bytes:
    """Mark the vault as open in this process, and return its salt. Pair it with `release`."""
    with files.open_vaults_lock, files.file_errors("read", path):
        if not os.path.lexists(path):
            raise VaultMissing(f"There is no vault at {path}.")
        status = path.stat()
        identity = (status.st_dev, status.st_ino)
        if identity not in _salts or not files.is_open_vault(path):
            _salts[identity] = _read_salt(path, status.st_size)
        files.open_vaults.append(path)
        return _salts[identity]


def release(path: Path) -> None:
    with files.open_vaults_lock:
        files.open_vaults.remove(path)


def _read_salt(path: Path, size: int) -> bytes:
    with files.open_user_file(path) as file:
        salt = file.read(SALT_BYTES)
    if not salt:
        raise VaultEmpty(f"{path} is an empty file, not a vault.")
    if not salt.startswith(MAGIC) or size < PAGE_BYTES:
        raise VaultDamaged(
            f"{path} is not a vault, or its beginning is damaged.", "Check the path, or restore a backup."
        )
    if salt[len(MAGIC)] not in PROFILES:
        raise FormatTooNew(f"{path} was made by a newer Compartment, or its beginning is damaged.")
    return salt
