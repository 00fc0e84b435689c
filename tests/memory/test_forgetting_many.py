"""Forgetting several memories at once: seen beforehand, and undone in one step."""

import pytest

from compartment import Conflict, InvalidInput, NotFound


def stored(vault, count, **fields):
    items = [{"text": f"Shelf {number} holds the blue folders.", **fields} for number in range(count)]
    return [result.memory for result in vault.store_many(items)]


def test_several_ids_go_together_or_not_at_all(either):
    first, second, third = stored(either, 3)
    with pytest.raises(NotFound):
        either.forget_many([first.id, "no such id"])
    with pytest.raises(InvalidInput):
        either.forget_many([first.id], namespace="main")
    assert either.would_forget([first.id, second.id[:8], first.id]) == [first, second]
    assert either.list().total == 3
    assert either.forget_many([first.id, second.id[:8], first.id]) == 2
    assert either.list() == [third]


def test_one_step_undoes_a_bulk_forget_and_no_other(either):
    earlier, edited, again, replaced = stored(either, 4, namespace="old")
    either.edit(edited.id, "Shelf 1 holds the red folders.")
    either.store("Shelf 3 is empty.", namespace="old", supersedes=[replaced.id])
    later = either.store("It rains.").memory
    either.forget(earlier.id)
    before = {state: either.list(namespace="old", state=state) for state in ("live", "superseded", "bin")}
    assert len(either.would_forget(namespace="old")) == either.forget_many(namespace="old") == 4
    either.forget(later.id)
    assert len(either.undo_forget(again.id)) == 4
    assert {state: either.list(namespace="old", state=state) for state in before} == before
    assert either.undo_forget() == [later]
    with pytest.raises(Conflict):
        either.undo_forget(later.id)


def test_undoing_does_not_double_what_was_stored_again_meanwhile(vault):
    memories = stored(vault, 2)
    vault.forget_many(namespace="main")
    vault.store(memories[0].text)
    assert vault.undo_forget(memories[1].id) == [memories[1]]
    assert sorted(memory.text for memory in vault.list()) == [memory.text for memory in memories]


def test_the_command_lists_what_it_takes_and_names_the_way_back(vault, cli):
    memories = stored(vault, 25, tags=["shelves"])
    planned = cli("forget", "--tag", "shelves", "--dry-run")
    assert all(memory.text in planned for memory in memories)
    done = cli("forget", "--tag", "shelves")
    assert "and 5 more" in done
    assert vault.list() == []
    assert "Restored 25 memories" in cli(*done.split("`")[1].split()[1:])
    shredded = cli("forget", memories[0].id[:8], memories[1].id[:8], "--shred")
    assert shredded == "Shredded 2 memories.\n"
    assert (vault.list().total, vault.status().in_bin) == (23, 0)
    cli("restore", "--together", status=NotFound.exit_status)
