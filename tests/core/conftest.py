import shutil

import pytest

import compartment
from compartment import Vault


@pytest.fixture(scope="session")
def _kept(tmp_path_factory, blank_vault, passphrase):
    """One keeper for all contract tests, since starting one is slow."""
    path = shutil.copy(blank_vault, tmp_path_factory.mktemp("kept") / "memory.vault")
    compartment.unlock(passphrase, path)
    yield path
    compartment.lock(path)


@pytest.fixture(params=["in-process", "keeper"])
def either(request, passphrase):
    """An empty vault, opened directly or reached through its keeper. Tests that use it are their contract."""
    if request.param == "in-process":
        with Vault.open(request.getfixturevalue("path"), passphrase, agent="tester") as vault:
            yield vault
        return
    with compartment.connect(request.getfixturevalue("_kept"), agent="tester") as vault:
        yield vault
        vault.forget_many(since="1900-01-01", shred=True)
        for relation in vault.graph.relations():
            vault.graph.unlink(relation.id, shred=True)
        vault.settings.clear()
