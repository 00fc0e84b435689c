"""Where hosts keep their own memory files. The hook asks after every edit, so this stays light."""

from __future__ import annotations

import json
import os

HERMES_FILES = ("MEMORY.md", "USER.md")


def claude_folder() -> str:
    return os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.join("~", ".claude"))


def moved_memory_folder(claude: str) -> str | None:
    """Return the folder that the user's `autoMemoryDirectory` setting names."""
    try:
        with open(os.path.join(claude, "settings.json"), "rb") as file:
            moved: str = os.path.expanduser(json.load(file)["autoMemoryDirectory"])
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return moved if os.path.isabs(moved) else None


def is_memory_file(host: str, path: str) -> bool:
    if not path.endswith(".md"):
        return False
    if host == "hermes":
        folder, name = os.path.split(path)
        return name in HERMES_FILES and os.path.basename(folder) == "memories"
    claude = claude_folder()
    moved = moved_memory_folder(claude)
    return slug_of(claude, path) is not None or bool(moved and _below(moved, path))


def slug_of(claude: str, path: str) -> str | None:
    """Return SLUG for a file in Claude Code's `projects/SLUG/memory`."""
    names = _below(os.path.join(claude, "projects"), path)
    return names[0] if len(names) > 2 and names[1] == "memory" else None


def _below(folder: str, path: str) -> list[str]:
    """Return the names that lead from a folder down to a path, or none if it is elsewhere."""
    start, path = os.path.join(os.path.abspath(folder), ""), os.path.abspath(path)
    inside = os.path.normcase(path).startswith(os.path.normcase(start))
    return path[len(start) :].split(os.sep) if inside else []
