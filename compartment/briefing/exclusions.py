"""The projects from which hooks keep nothing."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from compartment.projects import project_of, project_root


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
