"""The projects from which nothing is captured. Where it cannot be told which a folder is, it is kept out."""

from __future__ import annotations

import os
from pathlib import Path

from compartment.known_projects import KnownProjects
from compartment.known_settings import read_setting
from compartment.projects import checkout_of, name_in
from compartment.storage.transactions import Snapshot


def is_excluded(snapshot: Snapshot, folder: str) -> bool:
    """An entry is any label of a project, its name alone, or a folder with all that is beneath it."""
    if not (entries := read_setting(snapshot, "capture_excluded_projects")):
        return False
    known, here = KnownProjects(snapshot), Path(os.path.realpath(folder))
    gone = not os.path.isdir(here)
    names, places = set[str](), {here, Path(os.path.abspath(folder))}
    # Any folder above one that is gone may have been the root of its repository.
    for checkout in map(checkout_of, [here, *here.parents] if gone else [here]):
        project = known.with_label(known.recognise(checkout)[0])
        labels = {*project.labels, checkout.label, checkout.place}
        names |= {*project.names, *labels, *map(name_in, labels), os.path.basename(checkout.root)}
        places |= {*map(Path, (checkout.root, *project.folders))}
    names = {name.casefold() for name in names}
    for entry in entries:
        if os.path.isabs(above := os.path.expanduser(entry)):
            if any(_is_beneath(place, above) for place in places) or _is_copy(known, above, names):
                return True
        elif _is_named(entry, names, places) or (gone and name_in(entry).casefold() in names):
            return True
    return False


def _is_beneath(place: Path, above: str) -> bool:
    """Case is ignored, since most file systems of macOS and Windows ignore it."""
    tops = (os.path.abspath(above), os.path.realpath(above))
    return any(Path(str(place).casefold()).is_relative_to(top.casefold()) for top in tops)


def _is_copy(known: KnownProjects, excluded: str, names: set[str]) -> bool:
    """Say whether an excluded folder is the root of another clone of the project."""
    checkout = checkout_of(excluded)
    return checkout.root == os.path.realpath(excluded) and known.recognise(checkout)[0].casefold() in names


def _is_named(entry: str, names: set[str], places: set[Path]) -> bool:
    """A relative path such as `clients/acme` starts nowhere in particular, so it holds wherever it occurs."""
    parts = Path(entry.casefold()).parts
    run = f"/{'/'.join(parts)}/"
    inside = len(parts) > 1 and any(run in f"{place.as_posix().casefold()}/" for place in places)
    return inside or "/".join(parts) in names
