"""Which project a folder belongs to. Hooks import this on every prompt, so it stays light and runs no git."""

from __future__ import annotations

import os
import zlib

from compartment.paths import StrPath

_MAX_NAME_CHARS = 60
_MAX_POINTER_BYTES = 8192


def project_of(folder: StrPath) -> str:
    """Return the label of a folder's project, such as `api-3f9a2c`: its name, and a mark of where it is."""
    root = project_root(folder)
    name = os.path.basename(root).removesuffix(".git")
    words = "".join(char if char.isalnum() or char in "._-" else " " for char in name).split()
    place = zlib.crc32(os.path.normcase(root).encode("utf-8", "surrogatepass"))
    return f"{'-'.join(words)[:_MAX_NAME_CHARS] or 'root'}-{place & 0xFFFFFF:06x}"


def project_root(folder: StrPath) -> str:
    """Return the folder that a repository's worktrees and subfolders share, or else `folder` itself."""
    start = here = os.path.realpath(folder)
    home = os.path.realpath(os.path.expanduser("~"))
    # A repository of dotfiles at home does not make one project of everything beneath it.
    while here != home:
        marker = os.path.join(here, ".git")
        if os.path.isdir(marker):
            return here
        if git_folder := _follow(marker, "gitdir:"):
            common = _follow(os.path.join(git_folder, "commondir")) or git_folder
            parent, name = os.path.split(common)
            return parent if name in (".git", ".bare") else common
        here, name = os.path.split(here)
        if not name:
            break
    return start


def _follow(pointer: str, prefix: str = "") -> str | None:
    """Return the folder that one of git's one-line files names."""
    if not os.path.isfile(pointer):
        return None
    try:
        with open(pointer, "rb") as file:
            line = os.fsdecode(file.readline(_MAX_POINTER_BYTES)).strip()
        if line and line.startswith(prefix):
            return os.path.realpath(os.path.join(os.path.dirname(pointer), line.removeprefix(prefix).strip()))
    except (OSError, ValueError):
        pass
    return None
