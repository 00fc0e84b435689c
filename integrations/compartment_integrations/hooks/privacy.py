"""What capture leaves out."""

from __future__ import annotations

from typing import TYPE_CHECKING

from compartment.text.importance import is_small_talk
from compartment.text.secrets import without_secrets_or_recalls

if TYPE_CHECKING:
    from compartment.vault import Vault
    from compartment_integrations.hooks.call import Call


def is_excluded(vault: Vault, call: Call) -> bool:
    """Say whether the agent was started in an excluded project, or has since gone into one."""
    return any(map(vault.projects.is_excluded, {call.folder, call.text("cwd") or call.folder}))


def keepable(text: str) -> str:
    """Return text without secrets and our own recalls, or "" if no more than "ok thanks" is left."""
    text = without_secrets_or_recalls(text.replace("\0", "")).strip()
    return "" if is_small_talk(text) else text.encode("utf-8", "replace").decode()
