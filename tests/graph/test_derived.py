from datetime import date

import pytest

from compartment import NotFound

OWNER = "Marek Novak owns the billing service."


def names(vault, **where):
    return {entity.name for entity in vault.graph.entities(**where)}


def claims(relations):
    return [(it.subject, it.predicate, it.object) for it in relations]


def test_plain_memories_fill_the_graph(either):
    either.store_many([OWNER, "The billing service depends on pgbouncer.", "Marek lives in Brno."])
    assert names(either) == {"Marek Novak", "billing service", "pgbouncer", "Brno"}
    about = either.graph.about("marek")
    assert (about.entity.kind, about.spellings, len(about.timeline)) == (
        "person",
        ["Marek", "Marek Novak"],
        2,
    )
    assert ("Marek Novak", "owns", "billing service") in claims(about.relations)
    assert either.list(entity="billing service").total == 2
    assert either.graph.relations(derived=False) == []


def test_spellings_are_joined_only_where_one_fits(vault):
    vault.store_many([OWNER, "Marek Svoboda works at Siemens.", "Marek lives in Brno."])
    vault.store_many(["Postgres runs on db-1.", "Redis runs on db-2."])
    assert {"Marek", "Marek Novak", "Marek Svoboda", "db-1", "db-2"} <= names(vault)


def test_corrections_stand_through_new_memories_and_a_merge(vault, another, passphrase):
    vault.store_many([OWNER, "Marek lives in Brno.", "Ruth Adler uses Figma."])
    vault.graph.split("Marek")
    vault.graph.rename("billing service", "Billing")
    vault.graph.dismiss("Figma")
    vault.store("Dana uses Figma.")
    other = another("other")
    other.merge(vault.status().path, passphrase)
    assert names(vault) == names(other) == {"Marek", "Marek Novak", "Billing", "Brno", "Ruth Adler", "Dana"}
    vault.graph.merge("Marek", "Marek Novak")
    assert len(vault.graph.about("Marek Novak").timeline) == 2


def test_a_replaced_memory_closes_its_relations_on_that_day(vault):
    old = vault.store(OWNER, discovered="2024-01-10").memory
    vault.store("Priya Raman owns the billing service.", discovered="2025-03-01", supersedes=[old.id])
    owners = [
        claims(vault.graph.relations("billing service", as_of=day))[0][0] for day in ("2024-06-01", "today")
    ]
    assert owners == ["Marek Novak", "Priya Raman"]
    assert vault.graph.relations("Marek Novak")[0].valid_to == date(2025, 3, 1)


@pytest.mark.parametrize("how", ["forget", "shred", "quarantine"])
def test_no_name_outlasts_its_memory(vault, how):
    id = vault.store(OWNER).memory.id
    assert "Marek Novak" in names(vault)
    if how == "quarantine":
        vault.edit(id, quarantined=True)
    else:
        vault.forget(id, shred=how == "shred")
    assert names(vault) == set()
    with pytest.raises(NotFound):
        vault.graph.about("Marek Novak")


def test_names_stay_within_their_namespace(vault):
    vault.store(OWNER, namespace="work")
    vault.store("Marek lives in Brno.")
    assert names(vault, namespace="main") == names(vault.scoped("main")) == {"Marek", "Brno"}


def test_search_follows_one_hop(vault):
    vault.store_many(f"The printer on floor {number} needs toner." for number in range(8))
    vault.store_many(["Ledgerly is the service that sends invoices.", "Priya Raman owns Ledgerly."])
    hits = vault.search("who should I ask about the service that sends invoices?", top_k=3)
    assert "Priya Raman owns Ledgerly." in [hit.memory.text for hit in hits]


def test_the_commands_tell_all_about_a_name_and_correct_it(path, cli):
    cli("store", OWNER)
    assert "Marek Novak" in cli("about")
    assert OWNER in cli("about", "marek novak")
    cli("entity", "rename", "billing service", "Billing")
    assert "Billing" in cli("about", "Marek Novak")


def test_a_name_is_merged_into_the_thing_that_a_short_name_means(vault):
    vault.store_many([OWNER, "Ruth Adler uses Figma."])
    vault.graph.merge("Ruth Adler", "Marek")
    assert names(vault) == {"Marek Novak", "billing service", "Figma"}


def test_a_split_by_the_shown_name_undoes_a_renaming(vault):
    vault.store_many([OWNER, "Marek lives in Brno."])
    before = names(vault)
    vault.graph.rename("Marek Novak", "Mac")
    vault.graph.split("Mac")
    assert names(vault) == before


def test_a_name_has_as_many_memories_on_its_page_as_in_the_list(vault):
    old = vault.store(OWNER).memory
    vault.store("Priya Raman owns the billing service.", supersedes=[old.id])
    [listed] = vault.graph.entities(containing="billing")
    assert listed.memories == vault.graph.about("billing service").entity.memories == 2


def test_a_name_that_was_linked_by_hand_keeps_its_spelling(vault):
    vault.store("Marek Novak owns the billing service.")
    vault.graph.link("Billing Service", "runs on", "Postgres")
    assert {it.name for it in vault.graph.entities()} == {"Marek Novak", "Billing Service", "Postgres"}
