"""The commands that hosts are told to run."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from compartment import FileUnusable, paths

_NEVER_FAIL = "; exit 0"


@dataclass(frozen=True)
class Launch:
    """A program with its arguments and added environment, as a host's settings hold it."""

    command: str
    args: tuple[str, ...]
    env: Mapping[str, str]

    @classmethod
    def read(cls, entry: Any) -> Launch:
        """Make what sense can be made of an entry that anyone may have written."""
        entry = entry if isinstance(entry, dict) else {}
        command, args, env = (
            entry.get("command"),
            entry.get("args"),
            entry.get("env", entry.get("environment")),
        )
        if isinstance(command, list) and command:
            command, *args = command
        return cls(
            str(command or entry.get("url") or ""),
            tuple(map(str, args)) if isinstance(args, list) else (),
            {name: str(value) for name, value in env.items()} if isinstance(env, dict) else {},
        )

    @classmethod
    def read_hook(cls, entry: Any) -> Launch:
        """Read an entry that has `args`, or a line as `as_line` writes it."""
        if not isinstance(entry, dict) or "args" in entry:
            return cls.read(entry)
        line = str(entry.get("command") or entry.get("bash") or entry.get("powershell") or "")
        line = line.removesuffix(_NEVER_FAIL)
        if line.startswith("& '"):
            words = [word.replace("''", "'") for word in re.findall(r"'((?:[^']|'')*)'", line)]
            return cls.read({"command": words})
        try:
            return cls.read({"command": shlex.split(line)})
        except ValueError:
            return cls.read(None)

    def as_entry(self, *, one_list: bool = False) -> dict[str, Any]:
        if one_list:
            return {"command": [self.command, *self.args]} | (
                {"environment": dict(self.env)} if self.env else {}
            )
        return {"command": self.command, "args": list(self.args)} | (
            {"env": dict(self.env)} if self.env else {}
        )

    def as_line(self, *, never_fail: bool) -> str:
        """Return a line for a POSIX shell or, on Windows, for PowerShell."""
        words = [self.command, *self.args]
        if sys.platform == "win32":
            line = " ".join(["&", *("'" + word.replace("'", "''") + "'" for word in words)])
        else:
            line = shlex.join(words)
        return line + _NEVER_FAIL * never_fail

    @property
    def is_our_hook(self) -> bool:
        return self.runs("compartment-hook")

    def runs(self, name: str) -> bool:
        # Windows paths split at either slash, and settings travel between systems.
        return PureWindowsPath(self.command).name.lower() in (name, f"{name}.exe")

    @property
    def vault(self) -> Path | None:
        return Path(self.args[self.args.index("--vault") + 1]) if "--vault" in self.args[:-1] else None

    @property
    def is_this_program(self) -> bool:
        found = shutil.which(self.command) if self.command else None
        return found is not None and os.path.samefile(found, program("compartment"))

    @property
    def is_our_server(self) -> bool:
        """Whether this or another installation wrote it. An unrelated program shares our name."""
        has_our_shape = self.args[:1] == ("--vault",) and self.args[2:4] == ("serve", "--caller")
        return self.runs("compartment") and (has_our_shape or self.is_this_program)


def server_launch(vault: Path, caller: str) -> Launch:
    env = {"COMPARTMENT_HOME": paths.home()} if os.environ.get("COMPARTMENT_HOME") else {}
    return Launch(program("compartment"), ("--vault", str(vault), "serve", "--caller", caller), env)


def hook_launch(vault: Path, *arguments: str) -> Launch:
    # Told where its state is, a hook is spared importing platformdirs on every prompt.
    args = (*arguments, "--vault", str(vault), "--home", paths.home())
    return Launch(program("compartment-hook"), args, {})


def program(name: str) -> str:
    """The absolute path of one of this installation's programs. Hosts do not share the user's PATH."""
    user_scripts = sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))
    folders = [sysconfig.get_path("scripts"), user_scripts, os.path.dirname(os.path.realpath(sys.argv[0]))]
    for folder in folders:
        if (path := Path(folder, f"{name}.exe" if sys.platform == "win32" else name)).is_file():
            return str(path)
    raise FileUnusable(f"The program `{name}` is not in {folders[0]}.", "Reinstall Compartment.")
