"""What models send to other memory servers is taken as meant."""

from datetime import datetime, timedelta

import pytest

from mcp_server.client import first_id


def test_a_memory_is_stored_under_other_servers_words(agent, owner):
    agent.call("memory_store", content="Prefers tea.", type="Preference", importance="high", tag="food")
    agent.call("memory_store_many", memories=[{"content": "We chose Postgres.", "kind": "decision"}])
    decision, preference = owner.recent()
    assert (preference.kind, preference.importance, preference.tags) == ("opinion", 0.9, ("food",))
    assert (decision.text, decision.kind) == ("We chose Postgres.", "fact")
    agent.call("memory_edit", memoryId=f"[{decision.id[:8]}]", content="We chose SQLite.", importance="low")
    assert (owner.get(decision.id).text, owner.get(decision.id).importance) == ("We chose SQLite.", 0.3)
    assert "tea" in agent.call("memory_list", kind="preference")


def test_two_different_texts_are_refused_and_neither_is_dropped(agent, owner):
    assert "Send only one" in agent.refused("memory_store", text="Ann leads.", content="Bo leads.")
    assert owner.status().memories == 0


@pytest.mark.parametrize("name", ["limit", "top_k", "topK", "max_results"])
def test_each_word_for_a_limit_limits(agent, owner, name):
    owner.store_many({"text": f"Server {number} is in Oslo."} for number in range(3))
    for tool, arguments in {"memory_search": {"q": "Oslo"}, "memory_list": {}, "memory_recent": {}}.items():
        assert agent.call(tool, **arguments, **{name: 2}).count("is in Oslo") == 2


def test_no_reading_tool_refuses_limit_or_top_k(agent):
    for tool in agent.tools().values():
        for name in ("limit", "top_k") if tool.annotations.read_only_hint else ():
            assert "no parameter" not in agent.result(tool.name, **{name: 3}).content[0].text, tool.name


def test_since_takes_an_age(agent, owner):
    owner.store("Old servers are in Oslo.", discovered=datetime.now().astimezone().date() - timedelta(days=9))
    owner.store("New servers are in Bergen.")
    for tool in ("memory_search", "memory_list"):
        found = agent.call(tool, since="7d")
        assert "Bergen" in found
        assert "Oslo" not in found
    agent.call("conversation_search", query="servers", since="last week")


def test_a_forgotten_memory_is_found_in_the_bin_and_restored(agent, owner):
    id = first_id(agent.call("memory_store", text="Backups run at 02:00."))
    assert "memory_restore" in agent.call("memory_forget", memory_id=id)
    assert id in agent.call("memory_list", state="trash")
    assert "Backups run" in agent.call("memory_restore", id=id)
    assert owner.status().memories == 1
    assert "nothing to restore" in agent.refused("memory_restore", id=id)


def test_the_questions_are_listed_without_arguments_or_with_a_limit(agent):
    assert agent.call("memory_review") == agent.call("memory_review", top_k=5)


def test_all_kinds_is_no_filter_and_an_entity_is_a_name(agent, owner):
    owner.store("Dana lives in Oslo.")
    assert "Oslo" in agent.call("memory_search", query="Dana", kind="all")
    assert "Oslo" in agent.call("memory_list", type="Any")
    assert "`kind`" in agent.refused("memory_store", text="Bo leads.", kind="all")
    owner.graph.link("Dana", "works at", "Acme")
    assert "Acme" in agent.call("memory_about", entity="Dana")
