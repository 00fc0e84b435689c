"""Starting a keeper. The passphrase goes down a pipe: never into an argument list or an environment."""

from __future__ import annotations

import json
import os
import subprocess
import sys

from compartment.arguments import conform
from compartment.errors import KeeperFailed
from compartment.keeper.codec import decode_error
from compartment.paths import for_children

if sys.platform == "win32":
    DETACHED = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
else:
    DETACHED = 0


def launch(vault: str, passphrase: str, keyfile: str | None) -> None:
    """Return once the vault has a keeper, or raise why it cannot have one."""
    conform("passphrase", passphrase, str)
    environment = {name: value for name, value in for_children().items() if value != passphrase}
    if home := environment.get("COMPARTMENT_HOME"):
        environment["COMPARTMENT_HOME"] = os.path.abspath(os.path.expanduser(home))
    # A thread for each request would otherwise get a heap of its own, and BLAS a pool that is never used.
    environment |= {"MALLOC_ARENA_MAX": "1", "OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen(
        # -P, so that no module in the current folder gets to see the passphrase.
        [sys.executable, "-P", "-m", "compartment.keeper", vault],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment,
        start_new_session=True,
        creationflags=DETACHED,
    ) as process:
        assert process.stdin
        assert process.stdout
        process.stdin.write(json.dumps({"passphrase": passphrase, "keyfile": keyfile}).encode())
        process.stdin.close()
        answer = process.stdout.readline()
        if sys.platform == "win32":
            # There the child is the keeper itself, and must not be waited for.
            process.returncode = 0
    if not answer:
        raise KeeperFailed("The keeper ended before it was ready.", "Run `compartment doctor`.")
    if error := json.loads(answer).get("error"):
        raise decode_error(error)
