"""The two texts that an agent is given: the brief, and what is recalled for a prompt."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from compartment.briefing.profile import read_profile
from compartment.briefing.recall import dialogue, fitting_memories
from compartment.conversations.table import Filter
from compartment.conversations.transcripts import list_conversations
from compartment.core.prompts import Prompt, read_prompt
from compartment.core.scope import Scope
from compartment.core.session import Session
from compartment.core.settings import read_setting
from compartment.guard.alerts import get_ready, reminder
from compartment.handoffs.audit import count_elsewhere, waiting_for
from compartment.handoffs.records import notes_on
from compartment.text.dates import local_day, local_time
from compartment.text.display import origin_notes
from compartment.text.sections import Section, compose, excerpt, memory_line

_MOST_HANDOFFS = 5
_AGES = (
    (7, "Learned in the last week"),
    (31, "Learned in the last month"),
    (366, "Learned in the last year"),
)
_OLDEST = "Learned over a year ago"


def brief(
    session: Session, conversation: str | None, project: str | None, namespace: str | None, resumed: bool
) -> str:
    told = dialogue(session, conversation).told
    if not resumed:
        told.clear()
    if not _is_wanted(session):
        return ""
    with session.read() as snapshot:
        scope = Scope.of(snapshot, project, namespace)
    get_ready(session, scope)
    return compose((section for source in BRIEF for section in source(session, project, scope)), told)


def recall(
    session: Session,
    text: str,
    conversation: str | None,
    project: str | None,
    namespace: str | None,
    folder: str | None,
) -> str:
    if not _is_wanted(session):
        return ""
    prompt = read_prompt(session, text, project, namespace, folder)
    sections = (section for source in WITH_PROMPT for section in source(session, prompt))
    return compose(sections, dialogue(session, conversation).told)


def _is_wanted(session: Session) -> bool:
    with session.read() as snapshot:
        return bool(read_setting(snapshot, "auto_recall"))


def _handoffs(session: Session, _project: str | None, scope: Scope) -> Iterator[Section]:
    waiting = waiting_for(session, scope, _MOST_HANDOFFS)
    lines = []
    for handoff in waiting:
        notes = dict.fromkeys(
            [*origin_notes(handoff.project, handoff.namespace, scope.own), *notes_on(handoff)]
        )
        lines.append(f"[{handoff.id[:8]}] {excerpt(handoff.title, 160)} ({excerpt('; '.join(notes), 160)})")
    if elsewhere := count_elsewhere(session, scope):
        lines.append(f"For this agent in other projects: {elsewhere:,}.")
    more = f" ({len(waiting)} of {waiting.total:,})" if waiting.total > len(waiting) else ""
    yield Section(f"Unfinished handoffs for this agent or for anyone{more}", lines)


def _last_conversation(session: Session, project: str | None, scope: Scope) -> Iterator[Section]:
    for last in list_conversations(session, Filter(project=project, scope=scope), 1, None) if project else ():
        when, turn = f"{local_time(last.ended):%Y-%m-%d %H:%M}", last.last_turn
        notes = [when, f"id {last.id}", *origin_notes(turn.project, turn.namespace, scope.own)]
        said = f"{excerpt(turn.speaker, 40)}: {excerpt(turn.text, 400)}"
        line = f"{said} ({'; '.join(excerpt(note, 83) for note in notes)})"
        yield Section("Where the last conversation in this project left off", [line])


def _profile(session: Session, project: str | None, scope: Scope) -> Iterator[Section]:
    profile = read_profile(session, project, scope)
    yield Section("Standing preferences", [memory_line(memory, scope.own) for memory in profile.preferences])
    yield Section("Recent decisions", [memory_line(memory, scope.own) for memory in profile.decisions])


def _memories(session: Session, prompt: Prompt) -> Iterator[Section]:
    today = local_day(session.now())
    groups: dict[str, list[str]] = {title: [] for _, title in _AGES} | {_OLDEST: []}
    for hit in fitting_memories(session, prompt):
        age = (today - hit.memory.discovered).days
        title = next((title for days, title in _AGES if age < days), _OLDEST)
        groups[title].append(memory_line(hit.memory, prompt.scope.own, hit.passage))
    return (Section(title, lines) for title, lines in groups.items())


BRIEF: list[Callable[[Session, str | None, Scope], Iterable[Section]]] = [
    _handoffs,
    _last_conversation,
    _profile,
]
WITH_PROMPT: list[Callable[[Session, Prompt], Iterable[Section]]] = [reminder, _memories]
