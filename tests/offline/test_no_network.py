import json
import os
import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from offline import watch
from outside import lacking
from panel.screen import virtual_screen

pytestmark = pytest.mark.slow

STORE_AND_SEARCH = """
import sys, time
from compartment import Vault
with Vault.open(*sys.argv[1:]) as vault:
    vault.store("The door code is 4471.")
    assert vault.search("door code")
    time.sleep(1)
"""

# Each peer is a mock that this program sets up within its own namespace.
TALKING_TO_MOCKS = """
import os, socket
if not os.fork():
    with socket.socket() as host, socket.socket() as client:
        host.bind(("127.0.0.2", 443))
        host.listen()
        client.connect(host.getsockname())
    with socket.socket(type=socket.SOCK_DGRAM) as resolver, socket.socket(type=socket.SOCK_DGRAM) as client:
        resolver.bind(("127.0.0.1", 53))
        client.sendto(b"query", resolver.getsockname())
    os.makedirs("etc")
    open(os.path.abspath("etc/resolv.conf"), "w")
"""


@pytest.fixture
def watched(home, tmp_path):
    """A function that runs Python under watch, and returns its output and its system calls."""
    if not (command := watch.command()):
        lacking("This needs Linux, strace, and leave to run `unshare --net`.")

    def run(*arguments, **variables):
        # onnxruntime keeps its telemetry quiet when it sees CI variables, so pass none.
        environment = {"HOME": str(home), "TMPDIR": str(home), "PATH": str(Path(sys.executable).parent)}
        done = subprocess.run(
            [*command, "-o", tmp_path / "trace", sys.executable, *arguments],
            env=environment | variables,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout, (tmp_path / "trace").read_text().splitlines()

    return run


def test_no_part_of_the_product_reaches_for_the_network(watched, home, passphrase):
    has_screen = os.environ.get("CI") or all(map(shutil.which, ("Xvfb", "xdotool")))
    with virtual_screen() if has_screen else nullcontext() as display:
        ports, calls = watched(
            "-m",
            "offline.tour",
            PYTHONPATH=str(Path(__file__).parents[1]),
            PYTHON_KEYRING_BACKEND=os.environ["PYTHON_KEYRING_BACKEND"],
            COMPARTMENT_HOME=str(home / "compartment"),
            COMPARTMENT_PASSPHRASE=passphrase,
            **({"DISPLAY": display} if display else {}),
        )
    assert watch.reaching_out(calls, json.loads(ports)) == []
    started = "".join(call for call in calls if "execve(" in call)
    for program in ("compartment.keeper", "compartment-hook", '"serve"', '"--http"', '"dashboard"'):
        assert program in started
    assert watch.reaching_out(calls), "the watch missed the visits to our own servers"


def test_the_watch_sees_a_connection_a_datagram_and_a_resolver_even_in_an_orphan(watched):
    seen = watch.reaching_out(watched("-c", TALKING_TO_MOCKS)[1], own_ports=[443])
    assert [call.split()[1].partition("(")[0] for call in seen] == ["bind", "connect", "sendto", "openat"]


def test_a_store_and_a_search_open_no_socket_and_leave_no_other_file(watched, home, path, passphrase):
    _, calls = watched("-c", STORE_AND_SEARCH, path, passphrase, PYTHONDONTWRITEBYTECODE="1")
    assert [call for call in calls if any(name in call for name in ("socket(", "mkdir(", "mkdirat("))] == []
    created = [call for call in calls if "O_CREAT" in call]
    assert created
    assert all(str(path) in call for call in created)
    assert [file for file in home.rglob("*") if file.is_file()] == [path]
