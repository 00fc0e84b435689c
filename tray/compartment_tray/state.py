"""Everything that the panel shows, as plain values."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Phase = Literal["starting", "missing", "locked", "open", "unreachable"]


@dataclass(frozen=True)
class Row:
    """One of the newest memories. A forgotten one keeps its place for a while, to be brought back."""

    id: str
    text: str
    agent: str | None
    created: datetime
    forgotten: bool
    quarantined: bool


@dataclass(frozen=True)
class Contents:
    """What is known of the vault only while it is open."""

    own: int
    reference: int
    rows: tuple[Row, ...]
    captures: bool
    searches_reference: bool
    auto_lock_minutes: float


@dataclass(frozen=True)
class Agent:
    name: str
    title: str
    link: Literal["connected", "elsewhere", "unconnected", "unreadable", "absent"]


@dataclass(frozen=True)
class Notice:
    """`replaceable` names the agent whose settings hold another program's entry, when that is the matter."""

    text: str
    tone: Literal["good", "warning", "bad"]
    replaceable: str | None = None


@dataclass(frozen=True)
class State:
    """`busy` says what is being waited for, and `trouble` why the vault is unreachable."""

    phase: Phase = "starting"
    contents: Contents | None = None
    agents: tuple[Agent, ...] = ()
    hooks_installed: bool = False
    starts_at_login: bool = False
    changing_passphrase: bool = False
    keyfile: str | None = None
    busy: str | None = None
    notice: Notice | None = None
    trouble: str | None = None
