"""Every test runs in a scratch home, with the real cipher and the real model."""

import json
import os
import shutil
import subprocess
import sys
import time
import tomllib
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from importlib.metadata import entry_points
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

import compartment
from compartment import Vault
from compartment.cli.root import root
from compartment.storage.keys import INSECURE

PASSPHRASE = "correct horse battery staple"

_HOME_SETTINGS = ("COMPARTMENT_", "XDG_", "CLAUDE_", "CODEX_", "HERMES_", "OPENCLAW_", "CLINE_", "COPILOT_")

# Every run draws the same examples. `pytest -m hypothesis --hypothesis-profile fresh` searches for new ones.
_ANY_MACHINE = {"database": None, "deadline": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("fresh", derandomize=False, print_blob=True, **_ANY_MACHINE)
settings.register_profile("seeded", derandomize=True, **_ANY_MACHINE)
settings.load_profile("seeded")


def pytest_configure():
    """Each worker keeps to one core, or its models' threads would spin against the other workers'."""
    if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, [cores[int(worker.removeprefix("gw")) % len(cores)]])


def pytest_sessionstart():
    """An editable install follows the source, but for its entry points."""
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    for group, points in project["entry-points"].items():
        if not points.items() <= {(point.name, point.value) for point in entry_points(group=group)}:
            pytest.exit("The installed commands are out of date. Run `uv sync --inexact`.", returncode=1)


@pytest.fixture(scope="session", autouse=True)
def _same_examples_in_any_order():
    """Hypothesis also draws the literals of whatever modules earlier tests have imported."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        if settings.default.derandomize:
            monkeypatch.setattr(providers, "_get_local_constants", providers.Constants)
        yield


def _move_home(monkeypatch, folder):
    for name in list(os.environ):
        if name.startswith(_HOME_SETTINGS) or name == "DBUS_SESSION_BUS_ADDRESS":
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("COMPARTMENT_HOME", str(folder / "compartment"))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")


@pytest.fixture(scope="session", autouse=True)
def _session_home(tmp_path_factory):
    """Covers the fixtures that outlive one test."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        _move_home(monkeypatch, tmp_path_factory.mktemp("home"))
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    _move_home(monkeypatch, folder)
    yield folder
    compartment.lock(folder / "compartment" / "memory.vault")


@pytest.fixture(scope="session")
def passphrase():
    return PASSPHRASE


@pytest.fixture(scope="session")
def blank_vault(tmp_path_factory):
    """An empty vault file to copy, with a key that is cheap to derive."""
    path = tmp_path_factory.mktemp("blank") / "memory.vault"
    Vault.create(path, PASSPHRASE, kdf=INSECURE).close()
    return path


@pytest.fixture
def path(home, blank_vault):
    """An empty, locked vault at the default place."""
    (home / "compartment").mkdir(exist_ok=True)
    return Path(shutil.copy(blank_vault, home / "compartment" / "memory.vault"))


class Clock:
    """The real time until a test sets `now` or calls `advance`."""

    def __init__(self):
        self.now = None

    def __call__(self):
        return self.now or datetime.now(UTC)

    def advance(self, **duration):
        self.now = self() + timedelta(**duration)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def vault(path, clock):
    """The vault, open in this process."""
    with Vault.open(path, PASSPHRASE, agent="tester", clock=clock) as opened:
        yield opened


@pytest.fixture
def unlocked(path):
    """The vault's path, with a keeper running. Starting one takes most of a second."""
    compartment.unlock(PASSPHRASE, path)
    return path


@pytest.fixture
def time_zone(monkeypatch):
    """A function that moves this process to another zone."""
    if not hasattr(time, "tzset"):
        pytest.skip("this system cannot change its time zone within a process")

    def move(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    yield move
    monkeypatch.undo()
    time.tzset()


@pytest.fixture(scope="session")
def executable():
    """The installed `compartment` program."""
    return shutil.which("compartment", path=Path(sys.executable).parent)


@pytest.fixture
def cli(monkeypatch):
    """Run a command in this process, with the passphrase in the environment, and check its exit status."""
    monkeypatch.setenv("COMPARTMENT_PASSPHRASE", PASSPHRASE)

    def run(*arguments, status=0, input=None):
        result = CliRunner().invoke(root, list(map(str, arguments)), input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return run


@pytest.fixture
def process(executable):
    """Run a command as a process of its own, with no terminal."""

    def run(*arguments, input="", **environment):
        return subprocess.run(
            [executable, *map(str, arguments)],
            input=input,
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, **environment},
            timeout=120,
            check=False,
        )

    return run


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
        for relation in vault.graph.relations(derived=False):
            vault.graph.unlink(relation.id, shred=True)
        vault.settings.clear()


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
        content[(page - 1) * 4096 + offset] ^= 1
        path.write_bytes(content)

    return flip_a_bit
