"""Capturing the new turns of a conversation."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from compartment.briefing.exclusions import is_excluded
from compartment.conversations.api import MAX_TURN_CHARS
from compartment.files import open_user_file
from compartment.keeper.control import connect
from compartment.vault import Vault
from compartment_integrations.hooks.call import Call
from compartment_integrations.hooks.privacy import keepable
from compartment_integrations.importers import claude_code

_TRANSCRIPT_LAG_SECONDS = 0.5


def capture_conversation(call: Call) -> None:
    agent = claude_code.AGENT if call.host == "claude" else call.host
    # This opens a remembered vault, which a background client never does.
    connect(call.vault)
    vault = connect(call.vault, agent=agent, background=True)
    settings = vault.settings
    if not settings["capture_conversations"] or is_excluded(
        call.folder, settings["capture_excluded_projects"]
    ):
        return
    conversation = call.text("session_id")
    if turns := call.fields.get("turns"):
        _add(vault, conversation, turns, call.project)
        return
    # The host may report a stop before it has written the last answer.
    for pause in (0, _TRANSCRIPT_LAG_SECONDS):
        time.sleep(pause)
        with open_user_file(call.text("transcript_path")) as transcript:
            for part in claude_code.read_from(transcript, vault.briefing._bookmark(conversation)):
                _add(vault, conversation, map(asdict, part.turns), call.project)
                vault.briefing._bookmark(conversation, part.offset)


def _add(vault: Vault, conversation: str, turns: Iterable[Mapping[str, Any]], project: str) -> None:
    kept = [
        {**{name: value for name, value in turn.items() if value is not None}, "text": text[:MAX_TURN_CHARS]}
        for turn in turns
        if (text := keepable(turn["text"]))
    ]
    if kept:
        vault.conversations.add(conversation, kept, project=project, overwrite=False)
