"""Run the real hosts and MCP tools that `.ci/install-hosts` installs: in a scratch home, with no network.

    rig.run("mcp-inspector", "--cli", rig.COMPARTMENT, "serve", "--method", "tools/list", home=tmp_path)

Names: claude, codex, conformance, copilot, gemini, hermes, hermes-python, mcp-inspector, openclaw, opencode.
"""

import os
import subprocess
import sysconfig
import time
from pathlib import Path

import pytest

COMPARTMENT = str(Path(sysconfig.get_path("scripts"), "compartment"))

# Read at import, before any fixture moves the home folder.
_CACHE = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
ROOT = Path(os.environ.get("COMPARTMENT_TEST_HOSTS") or Path(_CACHE, "compartment-test-hosts"))


def program(name):
    modules = ROOT / "npm" / "node_modules"
    path = {
        # Install scripts are skipped, so nothing has linked Claude Code's native program.
        "claude": next(modules.glob("@anthropic-ai/claude-code-linux-*/claude"), modules / "claude"),
        "opencode": next(modules.glob("opencode-linux-*64/bin/opencode"), modules / "opencode"),
        "hermes": ROOT / "hermes" / "bin" / "hermes",
        "hermes-python": ROOT / "hermes" / "bin" / "python",
    }.get(name, modules / ".bin" / name)
    if not path.exists():
        pytest.fail(f"{name} is not in {ROOT}. Run .ci/install-hosts.")
    return str(path)


def eventually(attempt, seconds=30):
    """Return the first true result of `attempt`, for what a host leaves to another process."""
    deadline = time.monotonic() + seconds
    while not (result := attempt()):
        assert time.monotonic() < deadline, f"nothing within {seconds} s"
        time.sleep(0.1)
    return result


def run(name, *args, home, env=None, cwd=None, loopback=False, within=(), timeout=180):
    """Return the finished process, with text output. It sees only HOME, PATH, COMPARTMENT_HOME and `env`.

    It gets an empty network of its own. With `loopback` it stays in the test's network, to reach a server
    that the test started on 127.0.0.1. `within` is a command that is given the host's to run.
    """
    variables = {
        "HOME": str(home),
        "PATH": f"{ROOT / 'node' / 'bin'}:/usr/sbin:/usr/bin:/bin",
        "NO_COLOR": "1",
    }
    if "COMPARTMENT_HOME" in os.environ:
        variables["COMPARTMENT_HOME"] = os.environ["COMPARTMENT_HOME"]
    offline = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-current-user"])]
    return subprocess.run(
        [*([] if loopback else offline), *map(str, within), program(name), *map(str, args)],
        env=variables | (env or {}),
        cwd=cwd or home,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
    )
