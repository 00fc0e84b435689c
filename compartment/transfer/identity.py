"""The ids of imported records. They are the same on every run, which is how a tombstone stops a revival."""

from __future__ import annotations

import hashlib
import json
import re

from compartment.storage.transactions import Snapshot


def derived_id(*parts: object) -> str:
    return hashlib.sha256(json.dumps(["import", *parts]).encode()).hexdigest()[:32]


def id_in_vault(snapshot: Snapshot, table: str, foreign: str, namespace: str) -> str:
    """Keep another tool's id, unless it is no UUID or the same file went into another namespace before."""
    bare = foreign.replace("-", "").lower()
    id = bare if re.fullmatch("[0-9a-f]{32}", bare) else derived_id(foreign)
    elsewhere = snapshot.select(table, "id = ? AND namespace != ?", [id, namespace])
    return derived_id(id, namespace) if elsewhere else id


def is_held(snapshot: Snapshot, table: str, id: str) -> bool:
    return bool(snapshot.select(table, "id = ?", [id]))
