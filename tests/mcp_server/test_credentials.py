"""An agent is shown a credential only when it asks."""


def test_a_store_masks_the_credential_of_a_related_memory_and_a_search_shows_it(agent, owner):
    owner.store("The staging db password is swordfish.")
    reply = agent.call("memory_store", text="The staging db password is rotated monthly.")
    assert "The staging db password is [masked]." in reply
    assert "swordfish" in agent.call("memory_search", query="staging db password")
