from datetime import date

import pytest

from compartment import InvalidInput


def test_pages_neither_repeat_nor_skip_while_others_write(either):
    stored = [item.memory.id for item in either.store_many(f"Fact {number}." for number in range(25))]
    page = either.list(limit=10)
    assert (len(page), page.total) == (10, 25)
    seen = list(page)
    while page.cursor:
        either.store(f"Meanwhile {len(seen)}.")
        page = either.list(limit=10, cursor=page.cursor)
        seen += page
    assert [memory.id for memory in seen] == stored[::-1]
    with pytest.raises(InvalidInput):
        either.list(cursor="nonsense")


def test_what_expires_soonest_is_listed_first(either):
    for text, expires in (("Tea.", "2w"), ("Rain.", None), ("Jazz.", "1d")):
        either.store(text, expires=expires)
    assert [memory.text for memory in either.list(order="expiring")] == ["Jazz.", "Tea."]
    assert [memory.text for memory in either.recent(2)] == ["Jazz.", "Rain."]


def test_stats_count_the_live_memories(either):
    either.store("One.", tags=["a", "b"], discovered="2024-01-02", project="api")
    either.store(
        "Likes two.", tags=["b"], discovered="2024-01-01", kind="opinion", namespace="x", quarantined=True
    )
    either.forget(either.store("Three.", tags=["c"]).memory.id)
    stats = either.stats()
    assert (stats.total, stats.quarantined, stats.agents, stats.projects) == (2, 1, {"tester": 2}, {"api": 1})
    assert list(stats.tags.items()) == [("b", 2), ("a", 1)]
    assert stats.days == [(date(2024, 1, 1), 1), (date(2024, 1, 2), 1)]
    assert either.stats(namespace="x").kinds == {"opinion": 1}
    assert (either.status().memories, either.status().in_bin) == (2, 1)


def test_an_id_is_taken_in_the_brackets_that_agents_see_it_in(vault):
    memory = vault.store("It rains.").memory
    assert vault.get(f"[{memory.id[:8]}]") == memory


def test_a_namespace_is_found_as_it_was_typed(vault):
    typed = " Zoe\u0308's  work "
    vault.handoffs.open("Renew the lease", namespace=typed)
    vault.artifacts.put("The lease runs until May.", name="lease", namespace=typed)
    assert len(vault.handoffs.list(namespace=typed)) == len(vault.artifacts.list(namespace=typed)) == 1
