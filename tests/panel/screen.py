"""A virtual screen, and a panel on it that is worked with real clicks and keys."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from outside import program


def require(*programs):
    if sys.platform != "linux":
        pytest.skip("The panel is driven through X11 and /proc.")
    for name in programs:
        program(name)


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def virtual_screen(size="1000x1400", dpi=96, options=()):
    require("Xvfb", "xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", f"{size}x24", "-dpi", str(dpi), "-noreset"]
    command += ["-nolisten", "tcp", *options]
    with running(*command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield f":{int(server.stdout.readline())}"


def xdotool(*arguments):
    return subprocess.run(
        ["xdotool", *map(str, arguments)], capture_output=True, text=True, check=False
    ).stdout


def until(condition, explain=lambda: "It never happened."):
    deadline = time.monotonic() + 40
    while not (result := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.05)
    return result


class Panel:
    def __init__(self, *arguments):
        self.process = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("probe.py"), "panel", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def look(self):
        print(file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline() or pytest.fail(self.process.stderr.read()))

    def texts(self, *, hidden=False):
        return [widget["text"] for widget in self.look()["widgets"] if hidden or widget["visible"]]

    def find(self, text, kind=None, state=None):
        """Wait for a visible widget whose text starts so."""

        def match():
            for widget in self.look()["widgets"]:
                fits = kind in (None, widget["kind"]) and state in (None, *widget["state"])
                if fits and widget["visible"] and widget["text"].startswith(text):
                    return widget
            return None

        return until(match, lambda: f"No {text!r} among {self.texts()}")

    def click(self, text):
        button = self.find(text, "TButton")
        xdotool("mousemove", button["x"], button["y"], "click", 1)

    def type(self, *lines):
        self.find("", "TEntry", "focus")
        for line in lines:
            xdotool("type", "--delay", 2, line)
            xdotool("key", "Return")

    def children(self):
        tasks = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return [int(pid) for task in tasks for pid in task.read_text("utf-8").split()]

    def end(self):
        """Return what the panel wrote to standard error."""
        self.process.kill()
        return self.process.communicate()[1]
