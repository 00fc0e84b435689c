"""A token's bearer cannot tell a vault with a foreign namespace from the same vault without it."""

import random
import shutil
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from access.cases import CALLS, fill
from compartment import Forbidden, Vault, VaultError
from compartment.access.tokens import authenticate
from compartment.core.operations import Local
from compartment.core.session import Session
from compartment.records import plain
from compartment.vault import operations

pytestmark = pytest.mark.slow

START = datetime(2031, 3, 2, 12, tzinfo=UTC)
SCOPES = {
    "writer": ["write:ours"],
    "reader": ["read:ours"],
    "onlooker": ["write:ours", "read:theirs"],
    "everywhere": ["write:*"],
}


def needing(*permissions):
    return sorted(name for name, operation in operations().items() if operation.needs in permissions)


@pytest.fixture(scope="module")
def world(tmp_path_factory, blank_vault, passphrase):
    """Two files: `alone` holds our namespace, and `shared` is that very vault with theirs added."""
    folder = tmp_path_factory.mktemp("world")
    world = SimpleNamespace(alone=folder / "alone", shared=folder / "shared", passphrase=passphrase)
    shutil.copy(blank_vault, world.alone)
    with Vault.open(world.alone, passphrase, agent="us", clock=lambda: START) as vault:
        world.ours = fill(vault, "ours", "otter", folder)
        world.secrets = {
            name: vault.tokens.grant(
                name, passphrase=passphrase, scopes=scopes, all_namespaces=name == "everywhere"
            ).secret
            for name, scopes in SCOPES.items()
        }
    shutil.copy(world.alone, world.shared)
    with Vault.open(
        world.shared, passphrase, agent="them", clock=lambda: START + timedelta(hours=1)
    ) as vault:
        world.theirs = fill(vault, "theirs", "canary", folder)
    return world


@contextmanager
def bearing(world, file, token):
    """Yield a token's way into a fresh copy of a file, where time stands still and new ids repeat."""
    path = shutil.copy(file, file.with_name("copy.vault"))
    with (
        Vault.open(path, world.passphrase, clock=lambda: START + timedelta(hours=2)) as vault,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr("os.urandom", random.Random(0).randbytes)
        engine = vault._session.engine
        yield Vault(Local(Session(engine, authenticate(engine, world.secrets[token]))))


def attempts(name, *targets):
    """Return the calls of an operation on these namespaces' things, with and without naming a namespace."""
    namespaces = [{}]
    if "namespace" in operations()[name].types:
        namespaces += [{"namespace": "ours"}, {"namespace": "theirs"}]
    return [call | namespace for it in targets for call in CALLS[name](it) for namespace in namespaces]


def outcome(vault, name, arguments):
    try:
        result = operations()[name].call(vault, arguments)
    except VaultError as error:
        return error.code, str(error)
    return rounded(plain(result)), getattr(result, "total", None), getattr(result, "cursor", None)


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [rounded(item) for item in value]
    return round(value, 4) if isinstance(value, float) else value


def records(vault, namespace):
    """Return a namespace's rows by table, whatever the caller may see."""
    with vault._session.read() as snapshot:
        return {
            name: list(
                map(tuple, snapshot.db.execute(f"SELECT * FROM {name} WHERE namespace = ?", [namespace]))
            )
            for name, layout in vault._session.engine.tables.items()
            if "namespace" in layout.columns
        }


def test_every_operation_is_covered():
    assert sorted(CALLS) == needing("read", "write"), "give each of these a line in cases/"
    assert needing("read", "write", "owner") == sorted(operations())


def test_the_foreign_namespace_has_records_in_every_table(world):
    with bearing(world, world.shared, "reader") as vault:
        assert [name for name, rows in records(vault, "theirs").items() if not rows] == [], "see `fill`"


def test_no_token_reaches_an_operation_of_the_owner(world):
    with bearing(world, world.shared, "everywhere") as vault:
        for name in needing("owner"):
            with pytest.raises(Forbidden, match="does not allow what concerns the vault as a whole"):
                vault._backend.run(operations()[name], {})


def test_a_token_for_reading_reaches_no_operation_that_writes(world):
    with bearing(world, world.shared, "reader") as vault:
        for name in needing("write"):
            with pytest.raises(Forbidden, match="does not allow writing"):
                vault._backend.run(operations()[name], {})


def test_no_token_has_the_vault_read_a_file_outside_the_allowed_folders(world, tmp_path):
    file = tmp_path / "private.txt"
    file.write_text("private")
    with bearing(world, world.shared, "writer") as vault:
        for attempt in (
            lambda: vault.store("It is so.", depends_on=[file]),
            lambda: vault.store_many([{"text": "It is so.", "depends_on": [f"{tmp_path}/*"]}]),
            lambda: vault.edit(world.ours.memory, depends_on=[file]),
            lambda: vault.artifacts.put(path=file),
            lambda: vault.artifacts.lookup("report", depends_on=[file]),
            lambda: vault.handoffs.close(world.ours.handoff, evidence=[file]),
        ):
            with pytest.raises(Forbidden):
                attempt()


@pytest.mark.parametrize("name", sorted(CALLS))
def test_an_operation_works_within_its_scopes(world, name):
    reads = operations()[name].needs == "read"
    with bearing(world, world.shared, "reader" if reads else "writer") as vault:
        before = records(vault, "ours")
        for arguments in CALLS[name](world.ours):
            operations()[name].call(vault, arguments)
        assert (records(vault, "ours") == before) == reads


@pytest.mark.parametrize("name", sorted(CALLS))
def test_a_foreign_namespace_shows_in_no_result_and_no_error(world, name):
    calls = attempts(name, world.theirs, world.ours)
    outcomes = []
    for file in (world.alone, world.shared):
        with bearing(world, file, "writer") as vault:
            before = records(vault, "theirs")
            outcomes.append([outcome(vault, name, arguments) for arguments in calls])
            assert records(vault, "theirs") == before
    for arguments, alone, shared in zip(calls, *outcomes, strict=True):
        assert shared == alone, arguments


@pytest.mark.parametrize("name", sorted(CALLS))
def test_a_namespace_that_may_only_be_read_never_changes(world, name):
    with bearing(world, world.shared, "onlooker") as vault:
        before = records(vault, "theirs")
        for arguments in attempts(name, world.theirs):
            outcome(vault, name, arguments)
        assert records(vault, "theirs") == before
