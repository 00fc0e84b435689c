"""Errors as the model reads them. It can mend its own call, but only the user can run a command."""

from __future__ import annotations

import os
import shlex
import traceback

from compartment.errors import Locked, NotOneClaim, VaultError, VaultMissing
from compartment.paths import vault_path
from compartment.text.display import one_line

_PIECES_SHOWN = 12
_MESSAGE_CHARS = 1000


def refusal(error: VaultError, vault: str) -> str:
    return f"Error ({error.code}): {one_line(error.message, _MESSAGE_CHARS)} {_remedy(error, vault)}"


def fault(error: Exception) -> str:
    """Describe a bug by its type and place alone."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"Error: an unexpected {type(error).__name__} at {os.path.basename(place.filename)}:{place.lineno}. "
        "Tell the user that this is a fault in Compartment."
    )


def _remedy(error: VaultError, vault: str) -> str:
    program = "compartment" if vault == vault_path(None) else f"compartment --vault {shlex.quote(vault)}"
    if isinstance(error, Locked | VaultMissing):
        command = "unlock" if isinstance(error, Locked) else "init"
        return (
            f"Ask the user to run `{program} {command}` in their own terminal, then call again. "
            "Never ask for the passphrase."
        )
    if isinstance(error, NotOneClaim):
        advice = "Send short claims that each stand alone to memory_store_many."
        if not (error.fit and 0 < len(error.pieces) <= _PIECES_SHOWN):
            return advice
        pieces = (f"- {one_line(piece, _MESSAGE_CHARS)}" for piece in error.pieces)
        return "\n".join([f"{advice} These would be accepted; name the subject in each:", *pieces])
    remedy = one_line(error.remedy, _MESSAGE_CHARS)
    return f"For the user: {remedy}" if "`compartment " in remedy else remedy
