"""Listing, relabelling and forgetting projects, and keeping some out of capture."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

from compartment.core.scope import LABELLED, TABLE, KnownProject, KnownProjects, as_json, note_folder, resolve
from compartment.core.session import Session
from compartment.core.settings import read_setting
from compartment.errors import Conflict, InvalidInput, NotFound
from compartment.memory.shred import finish_shred
from compartment.projects.records import Project
from compartment.repositories import checkout_of, name_in
from compartment.storage.transactions import Snapshot

_BATCH = 500
_AMONG = "project IN (SELECT value FROM json_each(?))"


def describe(session: Session, label: str) -> Project:
    if not label:
        raise InvalidInput("The project is empty.", "Give its label, its name or its folder.")
    with session.read() as snapshot:
        return _record(KnownProjects(snapshot).with_label(label))


def list_projects(session: Session) -> list[Project]:
    with session.read() as snapshot:
        known = sorted(KnownProjects(snapshot), key=lambda project: project.label)
        return [replace(_record(project), counts=_counts(snapshot, project)) for project in known]


def relabel(session: Session, typed: str, old: str, new: str) -> Project:
    """`typed` is `old` before it was read as a folder: records may have "." itself as their label."""
    with session.read() as snapshot:
        is_label = typed in KnownProjects(snapshot).in_use
    old = typed if is_label else _label(session, old)
    with session.read() as snapshot:
        own = _existing(KnownProjects(snapshot), old)
    # A project's own name would resolve to the label that it is meant to replace.
    is_own = not os.path.isabs(new) and (new in own.labels or new.casefold() in own.names)
    if not (label := new if is_own else _label(session, new)):
        raise InvalidInput("The new label is empty.", "Give a label, or the folder of another project.")
    with session.write() as transaction:
        known = KnownProjects(transaction)
        projects = (_existing(known, old), known.with_label(label))
        former = (projects[0].labels | projects[1].labels) - {label}
        columns = {"label": label, "aliases": "\n".join(sorted(former))}
        rows = {row["key"]: row for project in projects for row in project.rows}
        for row in rows.values():
            transaction.update(TABLE, row, columns, "relabel")
        if not rows:
            transaction.insert(TABLE, columns, "relabel")
    # The aliases already make it one project, so an interruption from here on does no harm.
    for table in LABELLED:
        while True:
            with session.write() as transaction:
                batch = transaction.select(table, _AMONG, [as_json(former)], f"LIMIT {_BATCH}")
                for row in batch:
                    transaction.update(table, row, {"project": label}, "relabel")
            if len(batch) < _BATCH:
                break
    with session.read() as snapshot:
        project = KnownProjects(snapshot).with_label(label)
        return replace(_record(project), counts=_counts(snapshot, project))


def forget(session: Session, label: str) -> Project:
    with session.write() as transaction:
        project = _existing(KnownProjects(transaction), label)
        if counts := _counts(transaction, project):
            held = ", ".join(f"{table}: {count:,}" for table, count in counts.items())
            raise Conflict(
                f"The project {project.label} still holds records ({held}).",
                "Erase them first, or relabel it to join another project.",
            )
        for row in project.rows:
            transaction.erase(TABLE, row, "shred")
    finish_shred(session)
    return _record(project)


def _label(session: Session, given: str) -> str:
    if os.path.isabs(given):
        note_folder(session, checkout_of(given))
    return resolve(session, given, note=False)


def _existing(known: KnownProjects, label: str) -> KnownProject:
    if (project := known.find(label)) is None:
        raise NotFound(f"There is no project {label[:80]!r}.", "`compartment projects` lists them.")
    return project


def _record(project: KnownProject) -> Project:
    return Project(project.label, tuple(sorted(project.labels - {project.label})), tuple(project.folders))


def _counts(snapshot: Snapshot, project: KnownProject) -> dict[str, int]:
    counts = Counter[str]()
    for table in LABELLED:
        query = f"SELECT count(*) FROM {table} WHERE project IS NOT NULL AND {_AMONG}"
        counts[table] = snapshot.db.execute(query, [as_json(project.labels)]).fetchone()[0]
    return dict(+counts)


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


def is_project_excluded(snapshot: Snapshot, label: str | None) -> bool:
    """Where no folder is given, go by the project's names and the folders in which it was seen."""
    if label is None:
        return False
    project = KnownProjects(snapshot).with_label(label)
    names = {name.casefold() for name in (*project.names, *project.labels)}
    entries = read_setting(snapshot, "capture_excluded_projects")
    return any(entry.casefold() in names for entry in entries) or any(
        is_excluded(snapshot, folder) for folder in project.folders
    )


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
