"""Every setting, with its default, its range and its meaning, and `vault.settings`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, MutableMapping
from typing import TYPE_CHECKING, Any, NamedTuple

from compartment.arguments import conform, require_between
from compartment.core.operations import Capability, operation
from compartment.errors import InvalidInput, TooLarge

if TYPE_CHECKING:
    from compartment.storage.transactions import Snapshot

_MAX_JSON_CHARS = 100_000
_FINGERPRINT = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{8}){3}")


class UnknownSetting(InvalidInput, KeyError):
    """Also a KeyError, as a mapping's `get` and `in` expect."""


class Setting(NamedTuple):
    """A setting's type is that of its default. `highest` bounds a number, whose lowest value is 0.

    A `local` one belongs to one machine, and is not synced.
    """

    default: bool | int | float | list[str]
    meaning: str
    highest: float = 0
    local: bool = False


DEFINITIONS = {
    "max_memory_chars": Setting(200, "The longest memory. 0 turns all rules of shape off.", 200_000),
    "min_relevance": Setting(0.3, "Hits less relevant than this are left out. 0 keeps all.", 1),
    "reference_facts": Setting(False, "Search reference packs too, after your own memories."),
    "trusted_signers": Setting([], "The fingerprints whose signed packs may be added."),
    "hnsw_from": Setting(
        300_000,
        "With the `hnsw` extra, index this many passages or more in a graph. 0 means never.",
        10**9,
        local=True,
    ),
    "auto_tag": Setting(True, "Let the keeper add tags to new memories."),
    "auto_lock_minutes": Setting(
        0.0, "Lock after this long without use. 0 means never.", 525_600, local=True
    ),
    "mcp_tools": Setting(["memory", "conversations"], "The MCP server's tool sets, or `all`.", local=True),
    "allowed_folders": Setting(
        [], "Folders besides the project's whose files MCP tools and tokens may name.", local=True
    ),
    "artifact_quota_mb": Setting(512.0, "The room for artifacts in each namespace.", 1_000_000),
    "auto_recall": Setting(True, "Hooks give the agent a brief, and the memories that fit each prompt."),
    "learn_from_prompts": Setting(True, "The prompt hook keeps your rules, and what you ask it to remember."),
    "agent_namespaces": Setting(["main"], "The namespaces that agents are told of and search, or `*`."),
    "shared_projects": Setting([], "Projects whose records reach agents in every project, or `*`."),
    "capture_memory_files": Setting(
        True, "Hooks copy what an agent writes to its own memory files.", local=True
    ),
    "capture_conversations": Setting(False, "Hooks keep the turns of conversations.", local=True),
    "conversation_retention_days": Setting(0, "Erase turns older than this. 0 keeps them.", 36_500),
    "capture_excluded_projects": Setting(
        [], "Projects, by name or folder, from which nothing is captured.", local=True
    ),
}


def definition(name: str) -> Setting:
    if name not in DEFINITIONS:
        raise UnknownSetting(
            f"There is no setting named {name!r}.", f"Choose from: {', '.join(DEFINITIONS)}."
        )
    return DEFINITIONS[name]


def encode(name: str, value: Any) -> str:
    """Return a valid value in the form that the vault keeps."""
    setting = definition(name)
    value = conform(name, value, list[str] if isinstance(setting.default, list) else type(setting.default))
    if setting.highest:
        require_between(name, value, 0, setting.highest)
    if name == "trusted_signers":
        value = [*dict.fromkeys(map(signer_fingerprint, value))]
    if len(encoded := json.dumps(value)) > _MAX_JSON_CHARS:
        raise TooLarge(f"`{name}` is longer than {_MAX_JSON_CHARS:,} characters.", "Shorten it.")
    return encoded


def signer_fingerprint(given: str) -> str:
    if not _FINGERPRINT.fullmatch(fingerprint := given.strip().lower()):
        raise InvalidInput(
            f"{given[:60]!r} is no signer's fingerprint.",
            "Give the four groups of eight hex digits that `compartment pack export` printed for them.",
        )
    return fingerprint


def read_setting(snapshot: Snapshot, name: str) -> Any:
    default = definition(name).default
    row = snapshot.db.execute("SELECT value FROM settings WHERE id = ?", (name,)).fetchone()
    value = json.loads(row[0]) if row else None
    if value is not None:
        return value
    return list(default) if isinstance(default, list) else default


class Settings(Capability, MutableMapping[str, Any], name="settings"):
    """A validated mapping. Deleting a setting returns it to its default."""

    def __getitem__(self, name: str) -> Any:
        definition(name)
        return self._read()[name]

    def __setitem__(self, name: str, value: Any) -> None:
        definition(name)
        self._write(name, value)

    def __delitem__(self, name: str) -> None:
        self[name] = None

    def __iter__(self) -> Iterator[str]:
        return iter(DEFINITIONS)

    def __len__(self) -> int:
        return len(DEFINITIONS)

    def __repr__(self) -> str:
        return repr(self._read())

    def clear(self) -> None:
        """Return every setting to its default."""
        for name in self:
            del self[name]

    @operation("owner")
    def _read(self) -> dict[str, Any]:
        with self._session.read() as snapshot:
            return {name: read_setting(snapshot, name) for name in DEFINITIONS}

    @operation("owner")
    def _write(self, name: str, value: Any) -> None:
        # A return to the default is kept as null, so that it has a stamp to win a merge with.
        values = {"value": "null" if value is None else encode(name, value)}
        with self._session.write() as transaction:
            if rows := transaction.select("settings", "id = ?", [name]):
                transaction.update("settings", rows[0], values, "configure")
            else:
                transaction.insert("settings", {"id": name, **values}, "configure")
