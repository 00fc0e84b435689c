import shutil
from contextlib import ExitStack

import pytest

from compartment import Vault

PAGE = 4096


@pytest.fixture
def another(tmp_path, blank_vault, passphrase, clock):
    """A function that opens one more vault: an empty one, or a copy of one that is open."""
    with ExitStack() as stack:

        def make(name, copy_of=None):
            path = tmp_path / f"{name}.vault"
            if copy_of:
                copy_of.backup(path)
            else:
                shutil.copy(blank_vault, path)
            return stack.enter_context(Vault.open(path, passphrase, agent=name, clock=clock))

        yield make


@pytest.fixture(scope="session")
def _filled(tmp_path_factory, blank_vault, passphrase):
    path = shutil.copy(blank_vault, tmp_path_factory.mktemp("filled") / "memory.vault")
    with Vault.open(path, passphrase) as vault:
        stored = vault.store_many(
            f"Server {number} listens on port {7000 + number}." for number in range(150)
        )
        vault.graph.link("Server 0", "runs", "nginx", memory=stored[0].memory.id)
        vault.forget(stored[-1].memory.id, shred=True)
    return path, {entry.memory.id: entry.memory.text for entry in stored[:-1]}


@pytest.fixture
def filled(_filled, path):
    """The texts by id of the memories that the locked vault at `path` now holds."""
    shutil.copy(_filled[0], path)
    return _filled[1]


@pytest.fixture
def flip():
    def flip_a_bit(path, page, offset=2000):
        content = bytearray(path.read_bytes())
        content[(page - 1) * PAGE + offset] ^= 1
        path.write_bytes(content)

    return flip_a_bit
