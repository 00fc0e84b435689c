"""`vault.guard`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from compartment.core.operations import Capability, operation
from compartment.guard.records import Action, Anchor, AnchorKind, Feedback, Verdict
from compartment.records import Page


class Guard(Capability, name="guard"):
    @operation("write")
    def add(
        self,
        text: str,
        *,
        kind: AnchorKind = "avoid",
        pattern: str | None = None,
        action: Action = "warn",
        tool: str | None = None,
        project: str | None = None,
        namespace: str | None = None,
    ) -> Anchor:
        """Add a rule, a past mistake or an example of good conduct. Adding one again changes nothing.

        A `pattern` is a regular expression that is sought in tool calls, or in those of one `tool`.
        """
        from compartment.guard import anchors

        draft = anchors.draft(self._session, text, kind, pattern, action, tool, project)
        return anchors.add(self._session, [draft], namespace)[0]

    @operation("write")
    def add_starter(self, *, project: str | None = None, namespace: str | None = None) -> Page[Anchor]:
        """Add the shipped set of common mistakes and good habits. None of them blocks."""
        from compartment.guard import anchors

        added = anchors.add(self._session, anchors.starter_set(self._session, project), namespace)
        return Page(added, len(added))

    @operation("write")
    def remove(self, id: str, *, passphrase: str | None = None) -> Anchor:
        """Erase an anchor. One that blocks takes the passphrase."""
        from compartment.guard import anchors

        return anchors.remove(self._session, id, passphrase)

    @operation("write")
    def remove_starter(self, *, namespace: str | None = None) -> int:
        """Erase the anchors of the starter set, and return how many there were."""
        from compartment.guard import anchors

        return anchors.remove_starter(self._session, namespace)

    @operation("owner")
    def set_action(self, id: str, action: Action, *, passphrase: str | None = None) -> Anchor:
        """Change what a rule's pattern does. A milder action takes the passphrase."""
        from compartment.guard import anchors

        return anchors.set_action(self._session, id, action, passphrase)

    @operation("read")
    def check(
        self, text: str, *, tool: str | None = None, project: str | None = None, namespace: str | None = None
    ) -> Verdict:
        """Hold a prompt or a planned action against the global anchors and those of a `project`.

        The verdict goes into the history, if the caller may write there.
        """
        from compartment.guard import verdicts

        return verdicts.check(self._session, text, tool, project, namespace)

    @operation("owner", bulk="texts")
    def _screen(
        self,
        tool: str,
        texts: Iterable[str],
        *,
        project: str | None = None,
        folder: str | None = None,
        aliases: Iterable[str] = (),
    ) -> dict[str, str] | None:
        """For hooks: hold a tool call against the patterns, and return what to do, if anything.

        The result has an `action`, the `reason` for the agent and the `rule` for the user. `aliases` are
        what other hosts call the tool.
        """
        from compartment.guard import alerts

        return alerts.screen(self._session, tool, [*texts], project, folder, [*aliases])

    @operation("write")
    def feedback(self, id: str, feedback: Feedback | Literal["undo"]) -> Verdict:
        """Say that a verdict's text was drift ("confirmed"), was not ("dismissed"), or is "resolved".

        Like texts are judged accordingly from the next check on. A rule that blocks is never weakened by it.
        """
        from compartment.guard import anchors

        return anchors.give_feedback(self._session, id, None if feedback == "undo" else feedback)

    @operation("read")
    def history(
        self,
        *,
        alerts_only: bool = False,
        project: str | None = None,
        namespace: str | None = None,
        limit: int = 50,
        cursor: str | None = None,
    ) -> Page[Verdict]:
        """Return verdicts with their feedback, the newest first."""
        from compartment.guard import verdicts

        return verdicts.read(self._session, alerts_only, project, namespace, limit, cursor)

    @operation("read")
    def list(
        self,
        *,
        kind: AnchorKind | None = None,
        blocking: bool = False,
        project: str | None = None,
        namespace: str | None = None,
    ) -> Page[Anchor]:
        """Return anchors, the strictest first: all, or those that hold in a `project`, or that block."""
        from compartment.guard import anchors

        return anchors.list_anchors(self._session, kind, blocking, project, namespace)
