"""The short-lived process that a hook leaves behind, to capture what the host should not wait for."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import replace

from compartment import Turn, Vault, connect
from compartment.files import open_user_file
from compartment.keeper.remembered import wake
from compartment.text.importance import is_small_talk
from compartment.text.secrets import without_secrets_or_recalls
from compartment_integrations.hooks import end_after
from compartment_integrations.hooks.call import Call
from compartment_integrations.hooks.memory_files import capture_file, is_excluded
from compartment_integrations.importers import claude_code, transcripts
from compartment_integrations.importers.batches import batches, mark_edited_away
from compartment_integrations.importers.fields import Fields, clean
from compartment_integrations.importers.records import ImportedConversation, ImportedTurn

DEADLINE_SECONDS = 300
_TRANSCRIPT_LAG_SECONDS = 0.5
# A question may be followed by a line of explanation, or by a short list of choices.
_ENDING_CHARS = 300
_CONVERSATIONS_AT_ONCE = 20


def capture_conversation(call: Call) -> None:
    agent = claude_code.AGENT if call.host == "claude" else call.host
    # This opens a remembered vault, which a background client never does.
    connect(call.vault)
    vault = connect(call.vault, agent=agent, background=True)
    if not vault.settings["capture_conversations"] or is_excluded(vault, call):
        return
    conversation = call.text("session_id")
    if turns := call.fields.get("turns"):
        _add(vault, conversation, [_handed_over(Fields(turn)) for turn in turns], call.project)
        return
    # The host may report a stop before it has written the last answer.
    for pause in (0, _TRANSCRIPT_LAG_SECONDS):
        time.sleep(pause)
        with open_user_file(call.text("transcript_path")) as transcript:
            for part in transcripts.read_from(transcript, vault.briefing._bookmark(conversation)):
                _add(vault, conversation, part.turns, call.project)
                mark_edited_away(
                    vault,
                    ImportedConversation(
                        id=conversation, turns=(), agent=agent, edited_away=part.edited_away
                    ),
                )
                vault.briefing._bookmark(conversation, part.offset)


def _handed_over(turn: Fields) -> ImportedTurn:
    return ImportedTurn(
        turn.label("id"), turn.text("speaker"), clean(turn.raw("text")), turn.instant_if_readable("at")
    )


def _add(vault: Vault, conversation: str, turns: Sequence[ImportedTurn], project: str) -> None:
    """Small talk is left out, unless it answers a question: then "no" is the user's decision."""
    kept: list[ImportedTurn] = []
    for turn in turns:
        text = without_secrets_or_recalls(turn.text).strip()
        if not is_small_talk(text) or (
            text and turn.speaker == "user" and _asks(kept[-1] if kept else _last_turn(vault, conversation))
        ):
            kept.append(replace(turn, text=text))
    for batch in batches(kept):
        vault.conversations.add(conversation, batch, project=project, overwrite=False)


def _asks(turn: ImportedTurn | Turn | None) -> bool:
    return (
        turn is not None and turn.speaker != "user" and not {"?", "？"}.isdisjoint(turn.text[-_ENDING_CHARS:])
    )


def _last_turn(vault: Vault, conversation: str) -> Turn | None:
    latest = vault.conversations.list(limit=_CONVERSATIONS_AT_ONCE)
    return next((each.last_turn for each in latest if each.id == conversation), None)


def main() -> None:
    threading.Thread(target=end_after, args=(DEADLINE_SECONDS,), daemon=True).start()
    call = Call(sys.argv[1:])
    call.read_input()
    if call.event == "wake":
        wake(call.vault)
    elif call.event == "memory-file":
        capture_file(call)
    else:
        capture_conversation(call)


if __name__ == "__main__":
    main()
