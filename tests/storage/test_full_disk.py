"""A file system that really fills up. A limit on file size, as in the soak, lets small new files through."""

import subprocess
import sys

from outside import lacking, program

FILLING = """
import itertools, shutil, sys
from contextlib import suppress
from pathlib import Path
import pytest
from compartment import DiskFull, Vault

folder, blank, passphrase = sys.argv[1:]
path, filler, acknowledged = shutil.copy(blank, folder), Path(folder, "filler"), set()

def fill():
    with pytest.raises(OSError, match="No space"), filler.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))

def store_until_refused(vault):
    with pytest.raises(DiskFull):
        for number in itertools.count(len(acknowledged)):
            acknowledged.add(vault.store(f"Server {number} is up.").memory.id)

with Vault.open(path, passphrase) as vault:
    store_until_refused(vault)
    assert vault.search("Server 0")
fill()
with suppress(DiskFull), Vault.open(path, passphrase) as vault:
    store_until_refused(vault)
filler.unlink()
with Vault.open(Path(shutil.copytree(folder, folder + "-roomy"), Path(path).name), passphrase) as vault:
    assert {memory.id for memory in vault.list(limit=1000)} == acknowledged
    assert vault.verify().ok
print(len(acknowledged))
"""


def test_a_full_disk_refuses_writes_and_loses_none(tmp_path, blank_vault, passphrase):
    (disk := tmp_path / "disk").mkdir()
    mount = 'mount -t tmpfs -o size=2m small "$0" && exec "$@"'
    on_a_small_disk = [program("unshare"), "--mount", "--map-root-user", "sh", "-c", mount, disk]
    if sys.platform != "linux" or subprocess.call([*on_a_small_disk, "true"]):
        lacking("This needs Linux, and leave to run `unshare --mount --map-root-user`.")
    command = [*on_a_small_disk, sys.executable, "-c", FILLING, disk, blank_vault, passphrase]
    assert int(subprocess.check_output(command)) > 5
