"""Check that every dependency has a wheel on each supported system and Python. It needs uv and the index."""

from __future__ import annotations

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

PROJECT = Path(__file__).parent.parent
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
#: uv's name for each system, and the version of macOS.
SYSTEMS = {
    "Linux x86-64": ("x86_64-manylinux_2_28", ""),
    "Linux arm64": ("aarch64-manylinux_2_28", ""),
    "macOS 14, Apple silicon": ("aarch64-apple-darwin", "14.0"),
    "macOS 13, Apple silicon": ("aarch64-apple-darwin", "13.0"),
    "macOS 13, Intel": ("x86_64-apple-darwin", "13.0"),
    "Windows x86-64": ("x86_64-pc-windows-msvc", ""),
    "Windows arm64": ("aarch64-pc-windows-msvc", ""),
}
#: What is known to lack a wheel. docs/compatibility.md tells users of each.
GAPS = {
    ("macOS 13, Apple silicon", "3.14"): "onnxruntime",
    ("macOS 13, Intel", "3.14"): "onnxruntime",
    ("Windows arm64", "3.11"): "pyyaml",
}


def refusal(system: str, python: str) -> str:
    """Return why uv cannot do without building something, or "" if it can."""
    platform, macos = SYSTEMS[system]
    target = ["--python-platform", platform, "--python-version", python]
    extras = ["--extra", "multilingual", "--extra", "panel"]
    done = subprocess.run(
        ["uv", "pip", "compile", "-q", "pyproject.toml", "--only-binary", ":all:", *extras, *target],
        cwd=PROJECT,
        env={**os.environ, "MACOSX_DEPLOYMENT_TARGET": macos} if macos else None,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    return (done.stderr or "uv failed.") if done.returncode else ""


def main() -> int:
    targets = list(product(SYSTEMS, PYTHONS))
    with ThreadPoolExecutor(4) as pool:
        refusals = list(pool.map(lambda target: refusal(*target), targets))
    failed = False
    for target, reason in zip(targets, refusals, strict=True):
        gap = GAPS.get(target)
        if not reason:
            verdict = "ok, and no longer a gap: correct GAPS and the manual" if gap else "ok"
        elif gap and gap in reason and "No solution" in reason:
            verdict = f"known gap: {gap}"
        else:
            verdict, failed = f"FAILED\n{reason}", True
        print(f"{target[0]:25}{target[1]:6}{verdict}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
