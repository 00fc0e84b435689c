def test_a_neighbourhood_reaches_two_steps_and_spells_each_name_one_way(vault):
    for subject, object in [("Ann", "Bo"), ("BO", "Cy"), ("Cy", "Di"), ("Ed", "Flo")]:
        vault.graph.link(subject, "knows", object)
    near = vault.graph.neighbourhood("ann")
    assert [(entity.name, entity.relations) for entity in near.entities] == [("Ann", 1), ("Bo", 2), ("Cy", 2)]
    assert [(r.subject, r.object) for r in near.relations] == [("Bo", "Cy"), ("Ann", "Bo")]
    assert (near.total_entities, near.total_relations) == (6, 4)
    assert len(vault.graph.neighbourhood().entities) == 6
    assert [entity.name for entity in vault.graph.neighbourhood(limit=2).entities] == ["Bo", "Cy"]
    assert vault.graph.neighbourhood("nobody").entities == []
    assert [entity.name for entity in vault.graph.entities(containing="O")] == ["Bo", "Flo"]


def test_the_map_of_tags_counts_the_live_memories_that_share_a_pair(vault):
    vault.store("Staging uses port 7200.", tags=["deploy", "staging"])
    vault.store("Deploys go out on Tuesdays.", tags=["deploy", "staging", "calendar"])
    vault.store("Dana is allergic to peanuts.", tags=["people"])
    vault.forget(vault.store("Dana runs the deploys.", tags=["people", "deploy"]).memory.id)
    assert vault.graph.tags().pairs[0] == ("deploy", "staging", 2)
    beside = vault.graph.tags("calendar")
    assert list(beside.tags.items()) == [("calendar", 1), ("deploy", 2), ("staging", 2)]
    assert vault.graph.tags("people").pairs == []
