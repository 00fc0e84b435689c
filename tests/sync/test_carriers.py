import subprocess
import sys
from pathlib import Path

import pytest

from offline import watch
from outside import lacking, program


@pytest.mark.slow
@pytest.mark.parametrize("carrier", ["git", "rclone", "syncthing"])
def test_a_real_carrier_takes_writes_both_ways_and_a_shred_out_of_the_folder(carrier, tmp_path):
    program(carrier)
    if not watch.command():
        lacking("This needs Linux, and leave to run `unshare --net`.")
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    command = [*isolated, sys.executable, "-P", Path(__file__).with_name("carriers.py"), carrier]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600, check=False)
    held = "['Rent is due on the first.', 'The ferry leaves at noon.'] True"
    assert done.stdout.splitlines() == [held, held, "False"], done.stderr
