"""Anthropic's memory tool, with its files in a vault."""

from __future__ import annotations

import posixpath

from anthropic.lib.tools import ToolError
from anthropic.tools.memory import BetaAbstractMemoryTool
from anthropic.types import beta

from compartment import AsyncVault, Memory, Vault
from compartment_integrations.frameworks.slots import Slots, held

_ROOT = "/memories"
_DEPTH = 2


class CompartmentMemoryTool(BetaAbstractMemoryTool):
    """A file is a memory under a key, which other agents find too. A folder exists while it has files."""

    def __init__(self, vault: Vault | AsyncVault) -> None:
        super().__init__()
        self._slots = Slots(vault, "anthropic:")

    def view(self, command: beta.BetaMemoryTool20250818ViewCommand) -> str:
        path = _path(command.path)
        if path == _ROOT or self._slots.under(f"{path}/"):
            return self._listing(path)
        lines = self._read(path).split("\n")
        first, last = (
            command.view_range if len(command.view_range or ()) == 2 and command.view_range else (1, -1)
        )
        shown = list(enumerate(lines, 1))[max(first, 1) - 1 : None if last == -1 else last]
        return "\n".join([f"{path}, with line numbers:", *(f"{number:6}\t{line}" for number, line in shown)])

    def create(self, command: beta.BetaMemoryTool20250818CreateCommand) -> str:
        self._write(self._free(command.path), command.file_text)
        return f"Created {command.path}."

    def str_replace(self, command: beta.BetaMemoryTool20250818StrReplaceCommand) -> str:
        content = self._read(path := _path(command.path))
        if (count := content.count(command.old_str)) != 1:
            raise ToolError(
                f"Nothing was replaced: `old_str` must be in {path} once, and is there {count} times."
            )
        self._write(path, content.replace(command.old_str, command.new_str))
        return f"Edited {path}."

    def insert(self, command: beta.BetaMemoryTool20250818InsertCommand) -> str:
        content = self._read(path := _path(command.path))
        lines = content.removesuffix("\n").split("\n") if content else []
        if not 0 <= command.insert_line <= len(lines):
            raise ToolError(f"`insert_line` must be from 0 to {len(lines)}.")
        lines.insert(command.insert_line, command.insert_text.rstrip("\n"))
        self._write(path, "\n".join(lines).removesuffix("\n") + "\n")
        return f"Edited {path}."

    def delete(self, command: beta.BetaMemoryTool20250818DeleteCommand) -> str:
        self._slots.delete(self._files_at(_path(command.path)))
        return f"Deleted {command.path}."

    def rename(self, command: beta.BetaMemoryTool20250818RenameCommand) -> str:
        files, new = self._files_at(old := _path(command.old_path)), self._free(command.new_path)
        if new.startswith(f"{old}/"):
            raise ToolError(f"{old} cannot be moved into itself.")
        moved = {new + self._slots.name_of(file).removeprefix(old): held(file, "content") for file in files}
        self._slots.vault.store_many(
            self._slots.item(path, it, {"content": it}) for path, it in moved.items()
        )
        self._slots.delete(files)
        return f"Renamed {old} to {new}."

    def clear_all_memory(self) -> str:
        self._slots.delete(self._slots.under())
        return "Every memory file is deleted."

    def _listing(self, folder: str) -> str:
        sizes = {folder: 0}
        for file in self._slots.under(f"{folder}/"):
            names = self._slots.name_of(file).removeprefix(f"{folder}/").split("/")
            size = len(held(file, "content").encode(errors="replace"))
            sizes[folder] += size
            for depth in range(1, min(len(names), _DEPTH) + 1):
                entry = "/".join([folder, *names[:depth]]) + "/" * (depth < len(names))
                sizes[entry] = sizes.get(entry, 0) + size
        return "\n".join([f"In {folder}, {_DEPTH} levels deep:", *(f"{n}B\t{it}" for it, n in sizes.items())])

    def _read(self, path: str) -> str:
        if not (file := self._slots.get(path)):
            raise ToolError(f"There is no file {path}.")
        return str(held(file, "content"))

    def _write(self, path: str, content: str) -> None:
        self._slots.put(path, content, {"content": content})

    def _files_at(self, path: str) -> list[Memory]:
        if path == _ROOT:
            raise ToolError(f"{_ROOT} itself stays where it is.")
        if not (files := [file] if (file := self._slots.get(path)) else self._slots.under(f"{path}/")):
            raise ToolError(f"There is no {path}.")
        return files

    def _free(self, given: str) -> str:
        above = path = _path(given)
        if path == _ROOT or self._slots.under(f"{path}/"):
            raise ToolError(f"{path} is a folder.")
        while above != _ROOT:
            if self._slots.get(above):
                raise ToolError(f"{above} is a file already.")
            above = posixpath.dirname(above)
        return path


def _path(given: str) -> str:
    path = posixpath.normpath(given)
    if path != _ROOT and not path.startswith(f"{_ROOT}/"):
        raise ToolError(f"Every path begins with {_ROOT}.")
    return path
