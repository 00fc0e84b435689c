import pytest

from compartment import Conflict, InvalidInput, NotFound, Vault


def assert_gone(vault, memory):
    assert vault.search(memory.text, min_relevance=0, history=True, namespace=memory.namespace) == []
    assert vault.list(namespace=memory.namespace) == vault.recent(namespace=memory.namespace) == []
    assert memory.namespace not in vault.stats().namespaces
    for read in (vault.get, vault.history):
        with pytest.raises(NotFound):
            read(memory.id)


def test_a_forgotten_memory_waits_in_the_bin_and_can_be_restored(either):
    memory = either.store("The door code is 4471.").memory
    assert either.forget(memory.id).forgotten
    assert_gone(either, memory)
    assert [binned.id for binned in either.list(state="bin")] == [memory.id]
    assert either.restore(memory.id) == memory
    assert either.search("door code")[0].memory == memory
    with pytest.raises(Conflict):
        either.restore(memory.id)


def test_an_expired_memory_leaves_at_once_and_comes_back_without_its_expiry(vault, clock):
    memory = vault.store("The door code is 4471.", expires="1h").memory
    assert vault.search("door code")
    clock.now = memory.expires
    assert_gone(vault, memory)
    assert vault.restore(memory.id).expires is None


def test_the_bin_is_erased_thirty_days_after_the_vault_first_saw_a_memory_there(vault, clock):
    expired = vault.store("The door code is 4471.", expires="1h").memory
    forgotten = vault.forget(vault.store("The key is under the mat.").memory.id)
    clock.advance(days=29)
    assert (vault.expire().erased, vault.expire().in_bin) == (0, 2)
    clock.advance(days=1, minutes=1)
    assert (vault.expire().erased, vault.status().in_bin) == (1, 1)
    clock.advance(days=29)
    assert vault.expire().erased == 1
    for memory in (expired, forgotten):
        with pytest.raises(NotFound):
            vault.restore(memory.id)


def test_a_program_that_writes_sweeps_the_bin_as_it_closes(vault, clock, path, passphrase):
    vault.forget(vault.store("The key is under the mat.").memory.id)
    for week in range(5):
        assert vault.status().in_bin == 1
        clock.advance(days=7)
        with Vault.open(path, passphrase, clock=clock) as again:
            again.store(f"It is week {week}.")
    assert vault.status().in_bin == 0


def test_a_clock_that_is_once_a_year_ahead_erases_nothing(vault, clock, path, passphrase):
    expiring = vault.store("The door code is 4471.", expires="90d").memory
    forgotten = vault.forget(vault.store("The key is under the mat.").memory.id)
    clock.advance(days=365)
    for hour in range(3):
        clock.advance(hours=1)
        with Vault.open(path, passphrase, clock=clock) as again:
            again.store(f"It is {hour} o'clock.")
    clock.advance(days=-365)
    assert vault.expire().erased == 0
    assert vault.get(expiring.id) == expiring
    assert vault.restore(forgotten.id)


def test_earlier_wordings_follow_their_memory_into_the_bin_and_out_and_are_shredded_with_it(either):
    memory = either.edit(either.store("The safe code is 1111.").memory.id, "The safe code is 2222.")
    either.forget(memory.id)
    assert_gone(either, memory)
    either.restore(memory.id)
    assert len(either.history(memory.id)) == 2
    either.forget(memory.id, shred=True)
    assert_gone(either, memory)
    assert either.list(state="bin") == either.list(state="superseded") == []


def test_a_replaced_memory_can_be_made_live_again(either):
    old = either.store("Prefers tabs over spaces.", kind="opinion").memory
    either.store("Prefers spaces over tabs.", kind="opinion")
    assert either.restore(old.id) == old
    assert either.list().total == 2


def test_restoring_never_makes_a_twin(either):
    old = either.forget(either.store("It rains.").memory.id)
    either.store("It rains.")
    with pytest.raises(Conflict):
        either.restore(old.id)


@pytest.mark.parametrize("shred", [False, True])
def test_a_whole_namespace_is_forgotten_and_the_others_stay(either, shred):
    kept = either.store("Note 0 stays.").memory
    doomed = either.store_many({"text": f"Note {number}.", "namespace": "old"} for number in range(150))
    assert either.forget_many(namespace="old", dry_run=True) == either.list(namespace="old").total == 150
    assert either.forget_many(namespace="old", shred=shred) == 150
    assert_gone(either, doomed[7].memory)
    assert either.list() == [kept]
    assert either.status().in_bin == (0 if shred else 150)


@pytest.mark.parametrize("empty", [{}, {"tags": []}, {"tags": [" "]}])
def test_an_empty_filter_forgets_nothing(either, empty):
    either.store("It rains.")
    with pytest.raises(InvalidInput):
        either.forget_many(**empty)
    assert either.list().total == 1
