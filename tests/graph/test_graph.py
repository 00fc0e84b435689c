from datetime import date

import pytest

from compartment import Entity, InvalidInput, NotFound


def test_names_match_whatever_their_case_and_a_repeat_adds_nothing(either):
    first = either.graph.link("Дана", "works on", "Billing")
    assert either.graph.link("ДАНА", "Works  On", "billing") == first
    second = either.graph.link("billing", "runs on", "Postgres")
    assert either.graph.relations("дана") == either.graph.relations(predicate="WORKS ON") == [first]
    assert either.graph.relations("BILLING") == [second, first]
    assert either.graph.entities(limit=1) == [Entity("Billing", 2)]


def test_linking_again_closes_the_window_and_a_later_spell_is_new(either):
    graph = either.graph
    opened = graph.link("Dana", "reports to", "Priya", valid_from="2024-01-01")
    closed = graph.link("Dana", "reports to", "Priya", valid_to=date(2024, 6, 30))
    assert (closed.id, closed.valid_from, closed.valid_to) == (opened.id, date(2024, 1, 1), date(2024, 6, 30))
    again = graph.link("Dana", "reports to", "Priya", valid_from="2025-01-01")
    held = {"2023-12-31": [], "2024-06-30": [closed], "2024-07-01": [], "2025-01-01": [again]}
    assert {day: graph.relations("Dana", as_of=day) for day in held} == held


def test_a_window_cannot_end_before_it_begins_and_a_name_cannot_be_empty(either):
    either.graph.link("Dana", "owns", "billing", valid_from="2024-01-01")
    with pytest.raises(InvalidInput):
        either.graph.link("Dana", "owns", "billing", valid_to="2023-01-01")
    with pytest.raises(InvalidInput):
        either.graph.link("Dana", " ", "billing")
    assert [relation.valid_to for relation in either.graph.relations()] == [None]


def test_a_relation_shares_the_fate_of_its_memory(either):
    memory = either.store("Marek owns billing.", namespace="work").memory
    relation = either.graph.link("Marek", "owns", "billing", memory=memory.id[:8])
    assert (relation.memory, relation.namespace) == (memory.id, "work")
    either.forget(memory.id)
    assert either.graph.relations() == either.graph.entities() == []
    either.restore(memory.id)
    either.edit(memory.id, "Marek Novak owns billing.")
    assert either.graph.relations(memory=memory.id, derived=False) == [relation]
    either.forget(memory.id, shred=True)
    with pytest.raises(NotFound):
        either.graph.unlink(relation.id)


def test_an_untrusted_source_does_not_close_a_trusted_relation(either):
    trusted = either.graph.link("Marek", "owns", "billing")
    rumour = either.store("Marek has left.", quarantined=True).memory
    other = either.graph.link("Marek", "owns", "billing", valid_to="2024-01-01", memory=rumour.id)
    assert other.quarantined
    assert either.graph.relations() == [other, trusted]


def test_an_unlinked_relation_can_be_linked_back_until_it_is_swept(vault, clock):
    relation = vault.graph.link("Marek", "owns", "billing", valid_from="2024-01-01")
    vault.graph.unlink(relation.id)
    assert vault.graph.relations() == []
    assert vault.graph.link("Marek", "owns", "billing") == relation
    vault.graph.unlink(relation.id)
    clock.advance(days=31)
    vault.expire()
    assert vault.graph.link("Marek", "owns", "billing").id != relation.id


def test_relations_come_in_pages(either):
    linked = [either.graph.link("hub", "feeds", f"node {number}") for number in range(5)]
    first = either.graph.relations(limit=3)
    second = either.graph.relations(limit=3, cursor=first.cursor)
    assert (first.total, second.cursor, first + second) == (5, None, linked[::-1])


def test_a_predicate_is_the_same_with_underscores_or_spaces(vault):
    opened = vault.graph.link("Ann", "works_at", "Acme")
    assert vault.graph.link("Ann", "Works at", "Acme", valid_to="2020-01-01").id == opened.id
    assert len(vault.graph.relations(predicate="WORKS_AT")) == 1
