"""Which machines there are and how far each has got. This is for people to read: no merge rests on it."""

from __future__ import annotations

import hashlib
import json
import os
import platform
from collections.abc import Sequence, Set
from pathlib import Path
from typing import Any

from compartment import files
from compartment.errors import AmbiguousId, InvalidInput, NotFound
from compartment.storage.sync_state import Peer, SyncState
from compartment.sync.folder import File

_SHORTEST_ID = 4


def identify(state: SyncState, vault: Path, name: str | None) -> None:
    """A copy of the vault in another place is another machine. A backup that is put back is the same."""
    state.seed = state.seed or os.urandom(16).hex()
    with files.file_errors("read", vault.parent):
        machine = _digest([state.seed, str(vault), vault.parent.stat().st_ino])
    if machine != state.machine:
        state.machine, state.name, state.card_digest = machine, None, ""
    state.name = name or state.name
    state.shown_name = state.name or platform.node().partition(".")[0] or "unnamed"


def latest_cards(found: Sequence[File]) -> dict[str, File]:
    cards = (file for file in found if file.manifest and not file.fault and file.about.kind == "card")
    ranked = sorted(cards, key=lambda it: (it.about.card["number"], it.id, -len(it.path.name)))
    return {file.about.card["machine"]: file for file in ranked}


def read_cards(state: SyncState, vault: Path, found: Sequence[File]) -> None:
    cards = latest_cards(found)
    if (own := cards.get(state.machine)) and own.about.card["number"] > state.card_number:
        state.card_number = own.about.card["number"]
        if own.about.card["name"] != state.shown_name and state.card_digest:
            # The disk was cloned, and the clone has a name of its own.
            name, state.seed = state.name, ""
            identify(state, vault, name)
    for machine, file in cards.items():
        about, known = file.about, state.peers.get(machine)
        assert file.header
        for retired, generation in about.card["retired"].items():
            state.retired[retired] = max(generation, state.retired.get(retired, 0))
        if not known or (about.card["number"], file.header.generation) >= (
            known["number"],
            known["generation"],
        ):
            state.peers[machine] = Peer(
                name=about.card["name"],
                number=about.card["number"],
                generation=file.header.generation,
                at=about.card["at"],
                heads=about.heads,
                count=about.count,
                asks=bool(about.card["asks"]),
                up_to_date=False,
            )
    state.peers = {
        machine: peer
        for machine, peer in state.peers.items()
        if machine != state.machine and peer["generation"] >= state.retired.get(machine, 0)
    }


def compare(state: SyncState, known: Set[int]) -> None:
    for peer in state.peers.values():
        level = peer["count"] == len(known) and known >= {*peer["heads"]}
        peer["up_to_date"] = level and peer["generation"] == state.generation


def next_card(state: SyncState, found: Sequence[File], micros: int) -> dict[str, Any] | None:
    """Return this machine's card, unless the folder has one that says the same."""
    # It asks in the second round that it is stuck, then in the fourth, the eighth and so on.
    asks = max(state.stuck_rounds.bit_length() - 1, 0)
    card = {"machine": state.machine, "name": state.shown_name, "asks": asks, "retired": state.retired}
    digest = _digest([card, state.heads, state.generation])
    if digest == state.card_digest and state.machine in latest_cards(found):
        return None
    state.card_digest = digest
    state.card_number += 1
    return card | {"number": state.card_number, "at": micros}


def find(state: SyncState, given: str) -> str:
    """Return the id of the other machine that has this name, or whose id begins so."""

    def is_meant(id: str, name: str) -> bool:
        return given.casefold() == name.casefold() or (len(given) >= _SHORTEST_ID and id.startswith(given))

    meant = [id for id, peer in state.peers.items() if is_meant(id, peer["name"])]
    if len(meant) > 1:
        raise AmbiguousId(
            f"{len(meant)} machines are named {given!r}.",
            f"Give its id: {', '.join(id[:8] for id in meant)}.",
        )
    if meant:
        return meant[0]
    if is_meant(state.machine, state.shown_name):
        raise InvalidInput(f"{given} is this machine.", "To leave the sync, run `compartment sync --stop`.")
    raise NotFound(f"No machine of this sync is named {given[:80]!r}.", "`compartment status` lists them.")


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
