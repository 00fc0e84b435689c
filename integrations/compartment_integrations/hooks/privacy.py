"""What capture leaves out."""

from __future__ import annotations

from compartment.text.importance import is_small_talk
from compartment.text.secrets import without_secrets_or_recalls


def keepable(text: str) -> str:
    """Return text without secrets and our own recalls, or "" if no more than "ok thanks" is left."""
    text = without_secrets_or_recalls(text.replace("\0", "")).strip()
    return "" if is_small_talk(text) else text.encode("utf-8", "replace").decode()
