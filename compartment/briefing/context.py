"""The two texts that an agent is given: the brief, and what is recalled for a prompt."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from compartment.briefing import told
from compartment.briefing.profile import read_profile
from compartment.briefing.recall import answering_turns, dialogue, memories_for
from compartment.conversations.table import Filter
from compartment.conversations.transcripts import list_conversations, read
from compartment.core.prompts import Prompt, has_subject, read_prompt
from compartment.core.scope import Scope
from compartment.core.session import Session
from compartment.core.settings import read_setting
from compartment.guard.alerts import get_ready, reminder
from compartment.handoffs.audit import count_elsewhere, waiting_for
from compartment.handoffs.records import notes_on
from compartment.memory.hops import asks_about_the_user
from compartment.records import Memory
from compartment.reindex.vectors import advice_once
from compartment.text.dates import local_day, local_time
from compartment.text.display import origin_notes
from compartment.text.sections import Section, compose, excerpt, memory_line

_MOST_HANDOFFS = 5
_LAST_TURNS = 40
_AGES = (
    (7, "Learned in the last week"),
    (31, "Learned in the last month"),
    (366, "Learned in the last year"),
)
_OLDEST = "Learned over a year ago"
#: How many lines of each part of the profile go before the turns of the rest.
_LEADS = {"pinned": 6, "identity": 3, "constraints": 4, "instructions": 3}


@dataclass
class Hearer:
    """Who is told, and where. A `preview` leaves no trace."""

    session: Session
    conversation: str | None
    project: str | None
    namespace: str | None
    preview: bool = False
    _ids: dict[str, list[str]] = field(default_factory=dict)

    def brief(self, *, resumed: bool) -> str:
        state = dialogue(self.session, None if self.preview else self.conversation)
        if not resumed:
            state.told.clear()
        state.briefed = True
        if not self._wants("auto_recall"):
            return ""
        with self.session.read() as snapshot:
            scope = Scope.of(snapshot, self.project, self.namespace)
        get_ready(self.session, scope)
        sections = [*self._handoffs(scope), *self._profile(scope), *self._last_conversation(scope)]
        if self.session.caller.owner and not self.preview and (advice := advice_once(self.session, "brief")):
            sections.append(Section("Worth mentioning to the user", [advice], lead=1))
        return self._tell(sections, "brief")

    def recall(self, text: str, folder: str | None) -> str:
        if not self._wants("auto_recall"):
            return ""
        prompt = read_prompt(self.session, text, self.project, self.namespace, folder)
        if asks_about_the_user(prompt.text):
            return self._tell(self._profile(prompt.scope), "prompt")
        rules = reminder(self.session, prompt, record=not self.preview)
        return self._tell([*rules, *self._memories(prompt), *self._turns(prompt)], "prompt")

    def _wants(self, setting: str) -> bool:
        with self.session.read() as snapshot:
            return bool(read_setting(snapshot, setting))

    def _tell(self, sections: Iterable[Section], occasion: Literal["brief", "prompt"]) -> str:
        text = compose(sections, dialogue(self.session, None if self.preview else self.conversation).told)
        if not self.preview:
            ids = [id for line, ids in self._ids.items() if f"\n{line[:10]}" in text for id in ids]
            told.record(self.session, [*dict.fromkeys(ids)], occasion, self.conversation)
        self._ids.clear()
        return text

    def _line(self, memory: Memory, scope: Scope, passage: str | None = None) -> str:
        line = memory_line(memory, scope.own, passage)
        # The line of an outdated memory tells the newer one too.
        self._ids[line] = [id for id in (memory.id, memory.outdated_by) if id]
        return line

    def _handoffs(self, scope: Scope) -> Iterator[Section]:
        waiting = waiting_for(self.session, scope, _MOST_HANDOFFS)
        lines = []
        for handoff in waiting:
            notes = dict.fromkeys(
                [*origin_notes(handoff.project, handoff.namespace, scope.own), *notes_on(handoff)]
            )
            lines.append(
                f"[{handoff.id[:8]}] {excerpt(handoff.title, 160)} ({excerpt('; '.join(notes), 160)})"
            )
        if elsewhere := count_elsewhere(self.session, scope):
            lines.append(f"For this agent in other projects: {elsewhere:,}.")
        more = f" ({len(waiting)} of {waiting.total:,})" if waiting.total > len(waiting) else ""
        yield Section(f"Unfinished handoffs for this agent or for anyone{more}", lines, lead=1)

    def _profile(self, scope: Scope) -> Iterator[Section]:
        for name, title, memories in read_profile(self.session, self.project, scope).parts():
            yield Section(title, [self._line(memory, scope) for memory in memories], _LEADS.get(name, 0))

    def _last_conversation(self, scope: Scope) -> Iterator[Section]:
        """The last words seldom say what the work was, so the user's last real request goes with them."""
        chosen = Filter(project=self.project, scope=scope)
        for last in list_conversations(self.session, chosen, 1, None) if self.project else ():
            final = last.last_turn
            turns = read(self.session, last.id, last.namespace, final.id, _LAST_TURNS, None)
            asked = [
                it
                for it in turns
                if it.speaker == "user" and it != final and scope.covers(it.project, it.namespace)
            ]
            requests = [it for it in asked if len(it.text.split()) > 4 and has_subject(it.text[:400])][
                -1:
            ] or asked[:1]
            said = [f"{excerpt(turn.speaker, 40)}: {excerpt(turn.text, 180)}" for turn in (*requests, final)]
            notes = [last.title, f"{local_time(last.ended):%Y-%m-%d %H:%M}", f"id {last.id}"]
            notes += origin_notes(final.project, final.namespace, scope.own)
            line = f"{' … '.join(said)} ({'; '.join(excerpt(note, 83) for note in notes if note)})"
            yield Section("Where the last conversation in this project left off", [line])

    def _memories(self, prompt: Prompt) -> Iterator[Section]:
        today = local_day(self.session.now())
        groups: dict[str, list[str]] = {title: [] for _, title in _AGES} | {_OLDEST: []}
        for memory, passage in memories_for(self.session, prompt):
            age = (today - memory.discovered).days
            title = next((title for days, title in _AGES if age < days), _OLDEST)
            groups[title].append(self._line(memory, prompt.scope, passage))
        return (Section(title, lines) for title, lines in groups.items())

    def _turns(self, prompt: Prompt) -> Iterator[Section]:
        if not self._wants("capture_conversations"):
            return
        lines = []
        for turns in answering_turns(self.session, prompt, self.conversation):
            said = " … ".join(
                f"{excerpt(turn.speaker, 40)}: {excerpt(turn.text, 280, passage)}" for turn, passage in turns
            )
            turn = turns[0][0]
            notes = [f"{local_time(turn.at):%Y-%m-%d}", f"conversation {turn.conversation}"]
            notes += origin_notes(turn.project, turn.namespace, prompt.scope.own)
            lines.append(f"{said} ({'; '.join(excerpt(note, 90) for note in notes)})")
        yield Section("Said in an earlier conversation", lines)
