import shutil

import pytest

import compartment
from mcp_server.client import serve


@pytest.fixture(scope="module")
def shared_vault(tmp_path_factory, blank_vault, passphrase):
    path = shutil.copy(blank_vault, tmp_path_factory.mktemp("vault") / "memory.vault")
    compartment.unlock(passphrase, path)
    yield path
    compartment.lock(path)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("billing")


@pytest.fixture(scope="module")
def server(shared_vault, folder):
    environment = {"PYTHONIOENCODING": "cp1252"}
    with serve("--tools", "all", vault=shared_vault, cwd=folder, env=environment) as agent:
        yield agent


@pytest.fixture
def owner(shared_vault):
    """The shared vault, emptied."""
    vault = compartment.connect(shared_vault, agent="owner")
    vault.forget_many(since="1970-01-02", shred=True)
    return vault


@pytest.fixture
def agent(server, owner):
    return server


@pytest.fixture
def grant(owner, passphrase):
    """A function from scopes to the secret of a token named `bot`."""
    yield lambda *scopes: owner.tokens.grant("bot", passphrase=passphrase, scopes=scopes).secret
    for token in owner.tokens.list():
        owner.tokens.revoke(token.name)
