import pytest

from compartment import Forbidden, InvalidInput, NotFound
from compartment.search import index


def test_a_handle_neither_sees_nor_touches_another_users(either):
    ana, ben = either.scoped("ana"), either.scoped("ben")
    memory = ana.store("I am allergic to peanuts.", key="diet").memory
    ben.store("I am allergic to shellfish.", key="diet")
    assert (memory.namespace, ana.scope) == ("ana", "ana")
    told = ben.briefing.brief() + ben.briefing.recall("What am I allergic to?")
    assert "shellfish" in told
    assert "peanuts" not in told
    for call in (ben.get, ben.forget, ben.history):
        with pytest.raises(NotFound):
            call(memory.id)
    for call in (
        lambda: ben.list(namespace="ana"),
        ben.scoped("ana").list,
        ben.expire,
        lambda: dict(ben.settings),
    ):
        with pytest.raises(Forbidden):
            call()
    ben.close()
    assert ana.get(memory.id) == either.get(memory.id)


def test_a_small_namespace_of_a_large_vault_answers_as_the_whole_index_would(vault, monkeypatch):
    for number in range(60):
        vault.scoped(f"user-{number % 20}").store(
            f"Parcel OPS-{number} waits at gate {number % 7}.", supersedes=[]
        )
    user = vault.scoped("user-3")
    user.store("The kiln is in the shed. " * 40 + "Its key is under the heron.", key="long")
    user.forget(user.store("The loom is sold.").memory.id, shred=True)

    def answers():
        return [
            user.search(it, min_relevance=0) for it in ("gate 2", "OPS-23", "OPS-4", "heron")
        ], user.stats()

    whole = answers()
    monkeypatch.setattr(index, "_SMALL_PART", 10)
    monkeypatch.setattr("compartment.search.catalogue._UNGROUPED", 10)
    with user._session.browse(vault._session.engine._indexes["memories"][0].collection) as (catalogue, _):
        assert len(catalogue) == 5
    part = answers()
    assert part[1] == whole[1]
    for ours, theirs in zip(part[0], whole[0], strict=True):
        assert [hit.memory for hit in ours] == [hit.memory for hit in theirs]
        assert [hit.score for hit in ours] == pytest.approx([hit.score for hit in theirs], abs=1e-4)


@pytest.mark.parametrize("lookalike", ["ana ", "ana\n", "ana  lee", "zoe\u0308"])
def test_two_names_never_share_a_namespace(vault, lookalike):
    with pytest.raises(InvalidInput, match="could not be told from"):
        vault.scoped(lookalike)


def test_a_handle_does_not_pass_for_the_token_that_has_its_agents_name(vault, passphrase):
    vault.tokens.grant("tester", passphrase=passphrase)
    assert vault.scoped("ana").tokens.current() is None
