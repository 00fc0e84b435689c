"""Searching turns, from the library, the command line and MCP."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

from compartment import InvalidInput, Vault
from mcp_server.client import serve

FIX = "We stamped the head revision by hand and then ran the upgrade again, which went through."
NEEDLE = "The spare key to the server room hangs behind the fire extinguisher."
LONG = " ".join(f"Paragraph {n} of the report describes the quarterly figures." for n in range(330)) + NEEDLE
TALKS = {
    "migration": [
        ("user", "Good morning, let us get started."),
        ("user", "How do we get past the broken database migration?"),
        ("assistant", FIX),
        ("user", "Thanks, close OPS-417 then."),
    ],
    "pets": [
        ("Dana", "Lee, I adopted a greyhound from the shelter."),
        ("Lee", "Dana, I adopted a tortoise from the shelter."),
    ],
    "report": [
        ("user", "Read me the report."),
        ("assistant", LONG),
        ("user", "That is all \x1b[2J for now."),
    ],
    "cache": [("user", "周五把redis缓存迁到新机房"), ("assistant", "Резервные копии лежат в облаке.")],
}


@pytest.fixture(scope="module")
def filled(tmp_path_factory, blank_vault, passphrase):
    path = shutil.copy(blank_vault, tmp_path_factory.mktemp("talks") / "memory.vault")
    with Vault.open(path, passphrase) as vault:
        # Turn by turn across conversations, as when several agents talk at once.
        for at in range(4):
            for month, (name, turns) in enumerate(TALKS.items(), 1):
                when = datetime(2024, month, 10, 12, tzinfo=UTC)
                batch = [{"speaker": s, "text": t, "id": str(at), "at": when} for s, t in turns[at : at + 1]]
                vault.conversations.add(name, batch)
    return path


@pytest.fixture
def path(path, filled):
    shutil.copy(filled, path)
    return path


@pytest.fixture
def search(vault):
    return vault.conversations.search


@pytest.mark.parametrize("thorough", [False, True])
def test_an_answer_is_found_by_the_question_before_it(search, thorough):
    hit = search("how did we fix the database migration last time?", thorough=thorough)[0]
    assert (hit.turn.text, hit.strong) == (FIX, True)
    assert [(turn.conversation, turn.id) for turn in hit.context] == [("migration", n) for n in "123"]


def test_context_stops_at_the_edges_of_a_conversation(search):
    assert [turn.speaker for turn in search("greyhound")[0].context] == ["Dana", "Lee"]


@pytest.mark.parametrize("name", ["Dana", "Lee"])
def test_a_speaker_named_in_the_query_comes_before_one_who_addresses_them(search, name):
    assert search(f"What did {name} adopt?")[0].turn.speaker == name


def test_a_turn_that_names_the_thing_comes_before_one_that_talks_around_it(vault, search):
    said = [
        "The hotel for the offsite is booked, at long last.",
        "The offsite's hotel is the Adler in Bolzano.",
    ]
    for number, text in enumerate(said):
        vault.conversations.add(f"offsite {number}", [{"speaker": "user", "text": text}])
    assert [hit.turn.text for hit in search("offsite hotel", top_k=2)] == said[::-1]


def test_a_long_turn_comes_back_once_with_the_passage_that_matched(search):
    hits = search("where is the spare key kept?", min_relevance=0)
    assert NEEDLE in hits[0].passage
    assert len(hits[0].passage) <= 600
    assert [hit.turn.text for hit in hits].count(LONG) == 1


@pytest.mark.parametrize(("query", "part"), [("OPS-417", "OPS-417"), ("缓存", "缓存"), ("копия", "копии")])
def test_identifiers_and_other_scripts_are_found_by_wording(search, query, part):
    assert part in search(query, thorough=True)[0].turn.text


def test_an_off_subject_question_finds_nothing(search):
    assert search("how to bake sourdough") == []


def test_filters_apply_before_the_cut(search):
    def found(**filters):
        return {hit.turn.conversation for hit in search("report", top_k=2, min_relevance=0, **filters)}

    assert found(conversation="migration") == found(until="2024-01-31") == {"migration"}
    assert found(speaker="dana") == found(since="2024-02-01", until="2024-02-28") == {"pets"}
    assert found(namespace="other") == found(agent="nobody") == set()


def test_a_question_about_a_period_returns_that_periods_turns(search, clock):
    clock.now = datetime(2024, 2, 11, 12, tzinfo=UTC)
    assert {hit.turn.conversation for hit in search("what did we discuss yesterday?")} == {"pets"}
    assert {hit.turn.conversation for hit in search("what happened before February 2024?")} == {"migration"}


def test_the_named_month_and_the_own_project_are_favoured(vault, search):
    for name, days in (("api", 0), ("web", 90)):
        turn = {"speaker": "user", "text": "We froze releases.", "at": datetime(2023, 5, 9, tzinfo=UTC)}
        vault.conversations.add(name, [{**turn, "at": turn["at"] + timedelta(days)}], project=name)
    for name, month in (("api", "May"), ("web", "August")):
        assert search(f"release freeze in {month} 2023")[0].turn.conversation == name
        assert [hit.turn.project == name for hit in search("release freeze", project=name)] == [True, False]


@pytest.mark.parametrize("query", ['"', "AND", "*", "\0", "?" * 5000, "Dana"])
def test_odd_queries_get_an_answer_in_falling_order(search, query):
    scores = [hit.score for hit in search(query, min_relevance=0, thorough=True)]
    assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize("arguments", [{"query": " "}, {"query": "x", "top_k": 0}, {"query": "x" * 10**6}])
def test_bad_searches_are_refused(search, arguments):
    with pytest.raises(InvalidInput):
        search(**arguments)


def test_the_commands_list_search_show_and_forget(path, cli):
    assert cli("conversations", "list", "--json")["total"] == len(TALKS)
    assert "--cursor" in cli("conversations", "list", "--limit", 1)
    assert f"> assistant: {FIX}" in cli("conversations", "search", "--thorough", "broken migration")
    assert "\\x1b[2J" in cli("conversations", "show", "report", "--around", 2, "--limit", 1)
    assert "Would erase 2 turns" in cli("conversations", "forget", "pets", "--dry-run")
    assert "Erased 2 turns" in cli("conversations", "forget", "pets")
    assert "no conversation" in cli("conversations", "show", "pets", status=5)


def test_an_agent_finds_a_turn_and_reads_all_of_it_in_bounded_pages(vault, unlocked):
    vault.conversations.add("log", [{"speaker": "user", "text": "日志" * 13_000 + "THE END", "id": "t"}])
    with serve() as agent:
        found = agent.call("conversation_search", query="how did we fix the migration?")
        assert "[conversation migration, turn 2]" in found
        assert "[conversation log," in agent.call("conversation_search", conversation="log", thorough=False)
        assert FIX in agent.call("conversation_read", conversation_id="migration", around="2", limit=1)
        start = agent.call("conversation_read", conversation_id="log")
        assert "cut at offset 24000" in start
        assert "THE END" not in start
        assert "THE END" in agent.call("conversation_read", conversation_id="log", limit=1, offset=24_000)
        assert "no conversation" in agent.refused("conversation_read", conversation_id="nothing")
