"""`vault.projects`."""

from __future__ import annotations

from collections.abc import Iterable

from compartment.core.operations import Capability, operation
from compartment.paths import StrPath
from compartment.projects.records import Project
from compartment.records import Page
from compartment.repositories import absolute_if_folder


class Projects(Capability, name="projects"):
    """Wherever a `project` is asked for, give its label, its name or its folder."""

    @operation("owner")
    def resolve(self, project: str, *, dry_run: bool = False) -> Project:
        """Return the project that a label, a name or a folder stands for. It need hold nothing yet.

        A folder that is new to the vault is remembered, unless this is a `dry_run`.
        """
        from compartment.projects import labels

        return labels.describe(self._session, project)

    def relabel(self, old: StrPath, new: StrPath) -> Project:
        """Give a project another label. If `new` is another project or a folder, the two become one.

        The old label goes on meaning it, so that nothing is split off by a merge or an older program.
        """
        return self._relabel(str(old), absolute_if_folder(old), absolute_if_folder(new))

    @operation("owner")
    def _relabel(self, typed: str, old: str, new: str) -> Project:
        from compartment.projects import labels

        return labels.relabel(self._session, typed, old, new)

    @operation("owner")
    def forget(self, project: str) -> Project:
        """Erase the labels, folders and remotes of a project that holds no records."""
        from compartment.projects import labels

        return labels.forget(self._session, project)

    @operation("owner", folder=absolute_if_folder)
    def is_excluded(self, folder: str) -> bool:
        """Say whether `capture_excluded_projects` covers a folder, which need not exist any more."""
        from compartment.projects.labels import is_excluded

        with self._session.read() as snapshot:
            return is_excluded(snapshot, folder)

    @operation("read", bulk="texts")
    def are_personal(self, texts: Iterable[str]) -> list[bool]:
        """Say of each text whether it is surely about the user or their life, and so needs no project."""
        from compartment.projects.personal import are_personal

        return are_personal(self._session.engine.embedder(), [*texts])

    # Last, because from here on `list` in this class's annotations would mean the method.
    @operation("owner")
    def list(self) -> Page[Project]:
        """Return the projects that hold records or whose folder was seen, by label."""
        from compartment.projects import labels

        projects = labels.list_projects(self._session)
        return Page(projects, len(projects))
