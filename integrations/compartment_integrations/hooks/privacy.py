"""What capture leaves out."""

from __future__ import annotations

from compartment.text.frame import without_frames
from compartment.text.importance import is_small_talk
from compartment.text.secrets import mask_secrets


def keepable(text: str) -> str:
    """Return text without secrets and our own recalls, or "" if no more than "ok thanks" is left."""
    text = mask_secrets(without_frames(text.replace("\0", ""))).strip()
    return "" if is_small_talk(text) else text.encode("utf-8", "replace").decode()
