"""What capture leaves out."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from compartment.projects import project_of, project_root
from compartment.text.frame import without_frames
from compartment.text.importance import is_small_talk
from compartment.text.secrets import mask_secrets


def keepable(text: str) -> str:
    """Return text without secrets and our own recalls, or "" if no more than "ok thanks" is left."""
    text = mask_secrets(without_frames(text.replace("\0", ""))).strip()
    return "" if is_small_talk(text) else text.encode("utf-8", "replace").decode()


def is_excluded(folder: str, excluded: Iterable[str]) -> bool:
    """An entry is a project's label, its name alone, or a folder with all that is beneath it."""
    label = project_of(folder)
    places = (Path(os.path.realpath(folder)), Path(project_root(folder)))
    names = {name.casefold() for name in (label, label.rpartition("-")[0], places[1].name)}
    for entry in excluded:
        above = os.path.expanduser(entry)
        if entry.casefold() in names or (
            os.path.isabs(above) and any(place.is_relative_to(os.path.realpath(above)) for place in places)
        ):
            return True
    return False
