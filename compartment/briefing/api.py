"""`vault.briefing`: the operations behind the hooks. A hook makes one call, and the keeper does the rest."""

from __future__ import annotations

import time
from collections.abc import Iterable

from compartment.briefing.records import Learned, Mirrored, Profile, Told
from compartment.core.operations import Capability, operation
from compartment.records import DateLike, Page
from compartment.text.display import one_line
from compartment.transfer.records import ImportedMemory

# Recall waits for half of this, and so has time left however slow learning is.
_LEARNING_SECONDS = 0.9


def _notice(learned: Learned) -> str:
    return " ".join(filter(None, (_what_was_kept(learned), _what_was_not(learned))))


def _what_was_not(learned: Learned) -> str:
    if not learned.refused:
        return ""
    what = "the rest" if learned.kept else "that"
    why = ", or ".join(learned.refused)
    return f"Compartment did not remember {what}: it {why}. To keep it anyway, use `compartment store`."


def _what_was_kept(learned: Learned) -> str:
    from compartment.text.secrets import mask_secrets

    if not learned.kept:
        return ""
    said, replaced = (
        " ".join(f"“{one_line(mask_secrets(it.text))}”" for it in memories)
        for memories in (learned.kept, learned.replaced)
    )
    ids = " ".join(it.id[:8] for it in learned.kept)
    instead = f" It replaces: {replaced}" if replaced else ""
    return f"Compartment remembers: {said}{instead} To undo: compartment forget {ids}"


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
        preview: bool = False,
    ) -> str:
        """Return the text that opens a conversation, or "". A `resumed` one is told only what is new.

        It draws on `project` and on what has no project, in `namespace` or else in `agent_namespaces`.
        What is told is recorded, unless this is a `preview`.
        """
        from compartment.briefing.context import Hearer

        return Hearer(self._session, conversation, project, namespace, preview).brief(resumed=resumed)

    @operation("read", bulk="prompt")
    def recall(
        self,
        prompt: str,
        *,
        conversation: str | None = None,
        project: str | None = None,
        namespace: str | None = None,
        folder: str | None = None,
        preview: bool = False,
    ) -> str:
        """Return the text to go with a prompt, or "". Nothing is told twice in one `conversation`.

        It draws on the same as `brief`, and on any project that the prompt names.
        """
        from compartment.briefing.context import Hearer

        return Hearer(self._session, conversation, project, namespace, preview).recall(prompt, folder)

    @operation("write", bulk="prompt")
    def learn(
        self,
        prompt: str,
        *,
        conversation: str | None = None,
        project: str | None = None,
        namespace: str | None = None,
        folder: str | None = None,
    ) -> Learned:
        """Keep the standing rules in a user's prompt, and what it asks to have remembered.

        Where conversations are captured, likely decisions and personal facts become suggestions.
        """
        from compartment.briefing.learning import learn

        return learn(self._session, prompt, conversation, project, namespace, folder)

    @operation("read")
    def told(
        self,
        memory: str | None = None,
        *,
        agent: str | None = None,
        since: DateLike | None = None,
        limit: int = 50,
        cursor: str | None = None,
    ) -> Page[Told]:
        """Return which memories were told to which agent, the latest first. The last 20,000 are kept."""
        from compartment.briefing.told import told

        return told(self._session, memory, agent, since, limit, cursor)

    @operation("owner", bulk="prompt")
    def _on_prompt(
        self, prompt: str, *, conversation: str | None, project: str, folder: str, learns: bool, briefs: bool
    ) -> dict[str, str]:
        """For hooks: return the `context` for the agent, and a `notice` of what was learned for the user.

        With `briefs`, a conversation's first prompt brings the brief too.
        """
        from compartment.briefing.recall import dialogue

        state, deadline = dialogue(self._session, conversation), time.monotonic() + _LEARNING_SECONDS

        def learn() -> None:
            learned = self.learn(prompt, conversation=conversation, project=project, folder=folder)
            state.notices.append(_notice(learned))

        # First, so that what the prompt replaces is not told as current.
        learning = self._session.in_passing(learn, _LEARNING_SECONDS / 2) if learns else None
        is_first = briefs and not state.briefed
        texts = [self.brief(conversation=conversation, project=project, resumed=True)] if is_first else []
        texts.append(self.recall(prompt, conversation=conversation, project=project, folder=folder))
        notices = []
        if learning:
            learning.join(deadline - time.monotonic())
            while state.notices:
                notices.append(state.notices.pop(0))
        return {"context": "\n".join(filter(None, texts)), "notice": " ".join(filter(None, notices))}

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
