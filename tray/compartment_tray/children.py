"""The panel's own processes. Each reads a pipe from the panel, and so learns when the panel is gone."""

from __future__ import annotations

import subprocess
import sys

from compartment.keeper.launch import DETACHED


def spawn(module: str, *arguments: str) -> subprocess.Popen[str]:
    return subprocess.Popen(
        # -P, so that no module in the current folder gets to see a passphrase.
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        encoding="utf-8",
        errors="replace",
        bufsize=1,
        creationflags=DETACHED,
    )


def end(child: subprocess.Popen[str]) -> None:
    assert child.stdin
    try:
        child.stdin.close()
        child.wait(2)
    except (OSError, subprocess.TimeoutExpired):
        child.kill()
        child.wait()
