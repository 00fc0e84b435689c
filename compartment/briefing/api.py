"""`vault.briefing`: the operations behind the hooks. A hook makes one call, and the keeper does the rest."""

from __future__ import annotations

from collections.abc import Iterable

from compartment.briefing.records import Mirrored, Profile
from compartment.core.operations import Capability, operation
from compartment.transfer.records import ImportedMemory


class Briefing(Capability, name="briefing"):
    @operation("read")
    def _profile(self, *, project: str | None = None, namespace: str | None = None) -> Profile:
        from compartment.briefing.profile import profile_of

        return profile_of(self._session, project, namespace)

    @operation("read")
    def brief(
        self,
        *,
        conversation: str | None = None,
        project: str | None = None,
        namespace: str | None = None,
        resumed: bool = False,
    ) -> str:
        """Return the text that opens a conversation, or "". A `resumed` one is told only what is new.

        It draws on `project` and on what has no project, in `namespace` or else in `agent_namespaces`.
        """
        from compartment.briefing import context

        return context.brief(self._session, conversation, project, namespace, resumed)

    @operation("read", bulk="prompt")
    def recall(
        self,
        prompt: str,
        *,
        conversation: str | None = None,
        project: str | None = None,
        namespace: str | None = None,
        folder: str | None = None,
    ) -> str:
        """Return the text to go with a prompt, or "". Nothing is told twice in one `conversation`.

        It draws on the same as `brief`, and on any project that the prompt names.
        """
        from compartment.briefing import context

        return context.recall(self._session, prompt, conversation, project, namespace, folder)

    @operation("owner", bulk="memories")
    def mirror(self, file: str, memories: Iterable[ImportedMemory], *, dry_run: bool = False) -> Mirrored:
        """Follow an agent's memory file, given all that it holds now. What it dropped goes into history."""
        from compartment.briefing import memory_files

        return memory_files.mirror(self._session, file, list(memories), dry_run)

    @operation("owner", bulk="memories")
    def _withhold(self, file: str, memories: Iterable[ImportedMemory]) -> None:
        """Pass over what a memory file has gained, now and whenever it is mirrored later."""
        from compartment.briefing import memory_files

        memory_files.withhold(self._session, file, list(memories))

    @operation("owner")
    def _bookmark(self, conversation: str, offset: int | None = None) -> int:
        """Return how far a transcript is captured, after moving that to `offset`. A lock resets it to 0."""
        from compartment.briefing.recall import dialogue

        state = dialogue(self._session, conversation)
        if offset is not None:
            state.captured = offset
        return state.captured
