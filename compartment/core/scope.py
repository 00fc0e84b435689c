"""The projects that a vault knows, and how far an agent that works in one of them sees."""

from __future__ import annotations

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import TYPE_CHECKING

from compartment.core.settings import read_setting
from compartment.errors import Forbidden, InvalidInput
from compartment.repositories import Checkout, Side, checkout_of, label_of, name_in, project_root
from compartment.text.cleaning import clean_label, normalise

if TYPE_CHECKING:
    from compartment.core.session import Session
    from compartment.search.arrays import Mask
    from compartment.search.catalogue import Catalogue
    from compartment.storage.connection import Row
    from compartment.storage.transactions import Snapshot

TABLE = "projects"
#: The tables whose records may belong to a project.
LABELLED = ("memories", "turns", "anchors", "verdicts", "handoffs")
EVERY = "*"

# One step through the index for each distinct label, however many records there are.
_LABELS = """
WITH RECURSIVE used(label) AS (
    SELECT min(project) FROM {table} WHERE project IS NOT NULL
    UNION ALL
    SELECT (SELECT min(project) FROM {table} WHERE project > label) FROM used WHERE label IS NOT NULL
)
SELECT label FROM used WHERE label IS NOT NULL AND (?1 IS NULL OR EXISTS (
    SELECT 1 FROM {table} WHERE project = label AND namespace IN (SELECT value FROM json_each(?1))
))
"""
_KIND_OF_THING = r"(?:project|repo|repository|code\s?base)"


@dataclass(frozen=True)
class KnownProject:
    """New records get `label`, and older ones may have any of `labels`. `rows` are its records in `TABLE`."""

    label: str
    labels: frozenset[str]
    rows: tuple[Row, ...] = ()

    @property
    def folders(self) -> list[str]:
        return sorted({row["folder"] for row in self.rows if row["folder"]})

    @property
    def names(self) -> set[str]:
        names = [*map(name_in, self.labels), *map(os.path.basename, self.folders)]
        return {name.casefold() for name in names if name}


class KnownProjects:
    """The projects as of one snapshot. A confined caller can name only those that its namespaces hold."""

    def __init__(self, snapshot: Snapshot) -> None:
        db, confined = snapshot.db, snapshot.namespaces
        reach = None if confined is None else json.dumps(sorted(confined))
        self.in_use: set[str] = {
            label for table in LABELLED for (label,) in db.execute(_LABELS.format(table=table), (reach,))
        }
        self._rows: list[Row] = db.execute(f"SELECT * FROM {TABLE} ORDER BY changed DESC, id").fetchall()
        recorded = list(_joined(self._rows))
        self._recorded = {label for project in recorded for label in project.labels}
        unrecorded = [KnownProject(label, frozenset([label])) for label in self.in_use - self._recorded]
        self._by_label = {label: project for project in recorded + unrecorded for label in project.labels}
        self._confined = confined is not None
        self._adopt_bare_names(unrecorded)

    def __iter__(self) -> Iterator[KnownProject]:
        projects = {project.label: project for project in self._by_label.values()}.values()
        return (project for project in projects if not self._confined or project.labels & self.in_use)

    def find(self, given: str) -> KnownProject | None:
        """Return the project that has this label or, alone of all, this name."""
        if given in self._by_label:
            return self._by_label[given]
        named = sorted((it for it in self if given.casefold() in it.names), key=lambda it: it.label)
        if len(named) > 1:
            raise InvalidInput(
                f"{len(named)} projects are named {given!r}.",
                f"Give its folder, or one of: {', '.join(project.label for project in named[:10])}.",
            )
        return named[0] if named else None

    def with_label(self, label: str) -> KnownProject:
        return self._by_label.get(label) or KnownProject(label, frozenset([label]))

    def named_in(self, text: str) -> Iterator[KnownProject]:
        """Yield the projects that a text speaks of. A plain word such as "api" must be called a project."""
        text = text.casefold()
        for word in {word for project in self for word in (*project.names, *project.labels)}:
            if word.casefold() not in text:
                continue
            named = rf"(?<![\w./-]){re.escape(word.casefold())}(?![\w/-]|\.\w)"
            if not re.search(r"\w[-_.]\w", word):
                named = rf"{named}[`'\"]?\s+{_KIND_OF_THING}\b|\b{_KIND_OF_THING}\s+[`'\"]?{named}"
            with suppress(InvalidInput):
                if re.search(named, text) and (project := self.find(word)):
                    yield project

    def recognise(self, checkout: Checkout) -> tuple[str, dict[str, str | None] | None]:
        """Return the label of a folder's project and, if there is news in that, the record to keep."""
        known = self._seen_as(checkout)
        seen = {"folder": checkout.root, "remote": checkout.remote, "first_commit": checkout.first_commit}
        if known and (not checkout.readable or any(_holds(row, seen) for row in known.rows)):
            return known.label, None
        # Records may have been labelled by where the folder is, or by git under another folder's name.
        mark = checkout.label[len(name_in(checkout.label)) :]
        earlier = [checkout.place, *sorted(label for label in self.in_use if label.endswith(mark))]
        free = [label for label in (*earlier, checkout.label) if label not in self._recorded]
        if checkout.root in self.in_use - self._recorded:
            free.append(checkout.root)
        if known:
            label = known.label
            free += (row["label"] for row in known.rows)
        else:
            spare = (label_of(name_in(checkout.label), f"{checkout.root}\0{number}") for number in count())
            label = next(
                (label for label in free if label in self.in_use and label != checkout.root),
                checkout.label
                if checkout.label in free
                else next(it for it in spare if it not in self._by_label),
            )
        return label, {**seen, "label": label, "aliases": "\n".join(sorted({*free} - {label}))}

    def _seen_as(self, checkout: Checkout) -> KnownProject | None:
        """Copies of one template share a first commit, so differing remotes keep them apart."""
        remote, commit = checkout.remote, checkout.first_commit
        here = [row for row in self._rows if row["folder"] == checkout.root]
        related = [row for row in self._rows if commit and row["first_commit"] == commit]
        matches = [
            *(row for row in self._rows if remote and row["remote"] == remote),
            *(row for row in related if row["folder"] == checkout.root),
            *(row for row in related if not any(it["remote"] for it in self._by_label[row["label"]].rows)),
            *(row for row in here if not (checkout.readable and (row["remote"] or row["first_commit"]))),
        ]
        return self._by_label[matches[0]["label"]] if matches else None

    def _adopt_bare_names(self, unrecorded: Iterable[KnownProject]) -> None:
        """What was stored under a name before its folder was seen belongs to the one project of that name."""
        bare = [project.label for project in unrecorded if name_in(project.label) == project.label]
        if not bare:
            return
        named = defaultdict(list)
        for project in self:
            for name in () if project.label in bare else project.names:
                named[name].append(project.label)
        for label in bare:
            if len(owners := named[label.casefold()]) == 1:
                owner = self._by_label[owners[0]]
                grown = KnownProject(owner.label, owner.labels | {label}, owner.rows)
                self._by_label |= dict.fromkeys(grown.labels, grown)


def _holds(row: Row, seen: dict[str, str | None]) -> bool:
    return all(row[column] == value for column, value in seen.items())


def _joined(rows: list[Row]) -> Iterator[KnownProject]:
    """Yield a project for each set of records that are linked by a label or a repository."""
    groups: dict[str, list[Row]] = {}
    # A first commit ties nothing once a copy has a remote: it may be that of a template.
    published = {row["first_commit"] for row in rows if row["remote"]}
    ties = {row["key"]: _ties(row, published) for row in rows}
    for row in rows:
        linked = {id(groups[tie]): groups[tie] for tie in ties[row["key"]] if tie in groups}
        group = [row, *(member for members in linked.values() for member in members)]
        groups |= {tie: group for member in group for tie in ties[member["key"]]}
    for group in {id(group): group for group in groups.values()}.values():
        aliases = {alias for row in group for alias in row["aliases"].splitlines()}
        labels = {row["label"] for row in group}
        yield KnownProject(min(labels - aliases or labels), frozenset(labels | aliases), tuple(group))


def _ties(row: Row, published: set[str | None]) -> list[str]:
    repository = row["remote"] or (None if row["first_commit"] in published else row["first_commit"])
    return [row["label"], *row["aliases"].splitlines(), *([f"\n{repository}"] if repository else [])]


def resolve(session: Session, given: str, *, note: bool) -> str:
    """Return the label for a label, a name or an absolute folder. `note` keeps a folder that is new here."""
    if not os.path.isabs(given):
        if (name := clean_label(given, "project")) is None:
            return ""
        with session.read() as snapshot:
            project = KnownProjects(snapshot).find(name)
        return project.label if project else name
    if not session.caller.owner:
        raise Forbidden("A token's bearer cannot name a project by its folder.", "Give its name or label.")
    checkout = checkout_of(given)
    with session.read() as snapshot:
        label, news = KnownProjects(snapshot).recognise(checkout)
    if news and note:
        session.in_passing(lambda: note_folder(session, checkout))
    return label


def note_folder(session: Session, checkout: Checkout) -> None:
    with session.write() as transaction:
        known = KnownProjects(transaction)
        label, news = known.recognise(checkout)
        if news is None:
            return
        for row in known.with_label(label).rows:
            # A folder that has become a repository must no longer claim whatever is put in its place.
            if row["folder"] == checkout.root and not (row["remote"] or row["first_commit"]):
                aliases = "\n".join(f"{row['aliases']}\n{news['aliases']}".strip().splitlines())
                transaction.update(TABLE, row, news | {"label": row["label"], "aliases": aliases}, "project")
                return
        transaction.insert(TABLE, news, "project")


def labels_of(snapshot: Snapshot, project: str | None) -> frozenset[str]:
    """Return every label that the records of a project may have."""
    return KnownProjects(snapshot).with_label(normalise(project)).labels if project else frozenset()


def as_json(labels: Iterable[str]) -> str:
    """Return the value for `IN (SELECT value FROM json_each(?))`."""
    return json.dumps(sorted(labels))


@dataclass(frozen=True)
class Scope:
    """What an agent sees by default: records of `projects` or of none, in `namespaces`. None is all.

    `own` are the labels of its own project. An `inverted` scope masks all the rest instead.
    """

    own: frozenset[str]
    projects: frozenset[str] | None
    namespaces: frozenset[str] | None
    inverted: bool = False

    @classmethod
    def of(
        cls, snapshot: Snapshot, project: str | None, namespace: str | None = None, prompt: str = ""
    ) -> Scope:
        """A named namespace takes the place of the usual ones, and so do those that a token was granted."""
        known = KnownProjects(snapshot)
        own = known.with_label(project).labels if project else frozenset()
        shared = [*map(normalise, read_setting(snapshot, "shared_projects"))]
        others = [
            *(known.named_in(prompt) if prompt else ()),
            *(other for other in known if any(_stands_for(entry, other) for entry in shared)),
        ]
        namespaces = snapshot.namespaces if namespace is None else frozenset([namespace])
        if namespaces is None and EVERY not in (usual := read_setting(snapshot, "agent_namespaces")):
            namespaces = frozenset(map(normalise, usual))
        return cls(own, None if EVERY in shared else own.union(*(it.labels for it in others)), namespaces)

    def covers(self, project: str | None, namespace: str) -> bool:
        return self._has_project(project) and (self.namespaces is None or namespace in self.namespaces)

    def mask(self, catalogue: Catalogue) -> Mask:
        covered = catalogue.within(self.namespaces) & catalogue.where("project", self._has_project)
        return ~covered if self.inverted else covered

    @property
    def rules(self) -> Scope:
        """The scope of the guard's rules. Those of another project bind nobody here, shared or not."""
        return Scope(self.own, self.own, self.namespaces)

    @property
    def sql(self) -> tuple[str, list[str | None]]:
        """The condition that a record is covered, and its values."""
        among = "(? IS NULL OR {} IN (SELECT value FROM json_each(?)))"
        projects, namespaces = (
            None if it is None else as_json(it) for it in (self.projects, self.namespaces)
        )
        where = f"(project IS NULL OR {among.format('project')}) AND {among.format('namespace')}"
        return where, [projects, projects, namespaces, namespaces]

    def _has_project(self, project: str | None) -> bool:
        return project is None or self.projects is None or project in self.projects


def _stands_for(entry: str, project: KnownProject) -> bool:
    if os.path.isabs(folder := os.path.expanduser(entry)):
        return project_root(folder) in project.folders
    return entry in project.labels or entry.casefold() in project.names


def side_of_scope(session: Session, side: Side, project: str | None, namespace: str | None) -> Scope | None:
    if side == "all":
        return None
    with session.read() as snapshot:
        return replace(Scope.of(snapshot, project, namespace), inverted=side == "elsewhere")
