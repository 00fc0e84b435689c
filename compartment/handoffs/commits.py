"""Asking git about a commit."""

from __future__ import annotations

import os
import re
import subprocess

from compartment.environment import for_children
from compartment.handoffs.records import Commit

_HASH = re.compile(r"[0-9a-fA-F]{4,64}")
_TIMEOUT_SECONDS = 20


def full_hash(commit: Commit) -> str | None:
    """Return the commit's whole hash, or None if its repository does not have it."""
    if not _HASH.fullmatch(commit.hash):
        return None
    return _git(commit, "rev-parse", "--verify", "--quiet", f"{commit.hash}^{{commit}}") or None


def is_reachable(commit: Commit) -> bool:
    """Say whether a branch, a tag or HEAD still leads to it. An amended commit lingers, but is no proof."""
    if not (hash := full_hash(commit)):
        return False
    on_a_ref = _git(commit, "for-each-ref", "--count=1", "--contains", hash)
    return bool(on_a_ref) or _git(commit, "merge-base", hash, "HEAD") == hash


def is_empty(commit: Commit) -> bool:
    hash = full_hash(commit)
    return not (hash and _git(commit, "diff-tree", "--root", "-m", "--no-commit-id", "--name-only", hash))


def _git(commit: Commit, *arguments: str) -> str:
    environment = {name: value for name, value in for_children().items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            ["git", "-C", os.fspath(commit.repository or "."), *arguments],
            # A partial clone would otherwise fetch what it lacks.
            env={**environment, "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=True,
        )
    except (OSError, ValueError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace").strip()
