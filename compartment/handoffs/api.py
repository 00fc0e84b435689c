"""`vault.handoffs`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal

from compartment.core.operations import Capability, operation
from compartment.dependencies.records import DependencyLike
from compartment.handoffs.records import Finding, Handoff, Scanned, State, Task
from compartment.handoffs.references import EvidenceLike, resolve_evidence, resolve_inputs
from compartment.paths import StrPath
from compartment.records import DateLike, Page


class Handoffs(Capability, name="handoffs"):
    @operation("write", inputs=resolve_inputs)
    def open(
        self,
        title: str,
        *,
        to: str | None = None,
        due: DateLike | timedelta | None = None,
        inputs: Iterable[DependencyLike] = (),
        after: Iterable[str] = (),
        details: str | None = None,
        project: str | None = None,
        namespace: str | None = None,
    ) -> Handoff:
        """Ask an agent for work; without `to`, anyone. It can be claimed once all of `after` are closed."""
        from compartment.handoffs import contracts

        columns = contracts.terms(
            self._session,
            title=title,
            details=details,
            to=to,
            due=due,
            inputs=[*map(str, inputs)],
            project=project,
        )
        return contracts.open_handoff(self._session, columns, [*after], namespace)

    @operation("write")
    def edit(
        self,
        id: str,
        title: str | None = None,
        *,
        to: str | None = None,
        due: DateLike | timedelta | None = None,
        after: Iterable[str] | None = None,
        details: str | None = None,
    ) -> Handoff:
        """Change the terms that are given. An empty text takes one away. A cycle is refused."""
        from compartment.handoffs import contracts

        columns = contracts.terms(self._session, title=title, details=details, to=to, due=due)
        return contracts.edit(self._session, id, columns, None if after is None else [*after])

    @operation("write")
    def claim(self, id: str) -> Handoff:
        """Take the work on. Of agents that race for it, one wins and the others get a `Conflict`."""
        from compartment.handoffs import contracts

        return contracts.claim(self._session, id)

    @operation("write")
    def release(self, id: str) -> Handoff:
        """Give up a claim, one's own or an abandoned one, so that the work can be claimed again."""
        from compartment.handoffs import contracts

        return contracts.release(self._session, id)

    @operation("write", evidence=resolve_evidence)
    def close(self, id: str, *, evidence: Iterable[EvidenceLike], note: str | None = None) -> Handoff:
        """Finish the work, naming files, patterns, artifacts, commits or memories that show it."""
        from compartment.handoffs import contracts

        resolved: Any = evidence
        return contracts.close(self._session, id, resolved, note)

    @operation("write")
    def cancel(self, id: str, *, note: str | None = None) -> Handoff:
        """Withdraw work that is no longer wanted."""
        from compartment.handoffs import contracts

        return contracts.cancel(self._session, id, note)

    @operation("write")
    def reopen(self, id: str) -> Handoff:
        """Undo a closure or a cancellation."""
        from compartment.handoffs import contracts

        return contracts.reopen(self._session, id)

    @operation("read")
    def get(self, id: str) -> Handoff:
        """Return a handoff by its id or the start of it."""
        from compartment.handoffs.table import TABLE, to_handoff

        with self._session.read() as snapshot:
            return to_handoff(snapshot, snapshot.find(TABLE, id, "handoff"))

    @operation("read")
    def audit(self, *, namespace: str | None = None) -> list[Finding]:
        """Find overdue work, and closures whose evidence does not hold or that were made during drift."""
        from compartment.handoffs import audit

        return audit.audit(self._session, namespace)

    def scan(self, folder: StrPath, *, namespace: str | None = None, dry_run: bool = False) -> Scanned:
        """Derive handoffs from a folder's Markdown files. A later scan applies only what changed in them."""
        from compartment.handoffs.markdown import read_folder

        tasks, skipped = read_folder(Path(folder))
        scanned = self._take_in(tasks, namespace, dry_run)
        return replace(scanned, skipped=(*skipped, *scanned.skipped))

    @operation("owner", bulk="tasks")
    def _take_in(self, tasks: list[Task], namespace: str | None, dry_run: bool) -> Scanned:
        from compartment.handoffs import contracts

        return contracts.take_in(self._session, tasks, namespace, dry_run)

    @operation("read")
    def list(
        self,
        *,
        state: State | Literal["unfinished"] | None = None,
        agent: str | None = None,
        namespace: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Page[Handoff]:
        """Return handoffs, unfinished ones first, by deadline. `agent` keeps its own and those for anyone."""
        from compartment.handoffs import audit

        return audit.list_handoffs(self._session, state, agent, namespace, limit, cursor)
