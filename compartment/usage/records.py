"""What `vault.usage()` gives back."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class UsageRow:
    """What one agent did with one tool.

    `control_bytes` are the arguments of its calls. `transport_bytes` are the content that it typed and the
    results that it read, and `storage_bytes` the content that was new to the vault. `fresh`, `stale` and
    `missing` count the outcomes of lookups, and `reused_bytes` the results that a fresh one saved making
    again. Tokens are None unless a caller reported them.
    """

    agent: str
    tool: str
    calls: int = 0
    control_bytes: int = 0
    transport_bytes: int = 0
    storage_bytes: int = 0
    fresh: int = 0
    stale: int = 0
    missing: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    reused_bytes: int = 0


@dataclass(frozen=True)
class Usage:
    """The rows with their sum, and what artifacts take now. `quota_bytes` holds for each namespace."""

    rows: list[UsageRow]
    total: UsageRow
    artifacts: int
    artifact_bytes: int
    quota_bytes: int
