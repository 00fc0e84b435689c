import json
from contextlib import suppress

import pytest

from compartment_integrations.importers import import_file

FILES = [
    "compartment4.jsonl",
    "compartment4-relations.json",
    "mem0.json",
    "mcp-memory.jsonl",
    "note.md",
    "table.csv",
]


def rows_4x(*rows):
    """Each row is a text, the day of 1975 on which it was stored, and the row that replaced it."""
    return "\n".join(
        json.dumps(
            {
                "id": f"{number:032x}",
                "text": text,
                "created": 157_766_400 + day * 86_400,
                "superseded_by": successor and f"{successor:032x}",
                "provenance": {},
            }
        )
        for number, (text, day, successor) in enumerate(rows, 1)
    )


@pytest.mark.parametrize("name", FILES)
def test_a_dry_run_foretells_an_import_and_a_second_one_changes_nothing(vault, samples, name):
    foretold = import_file(vault, samples / name, dry_run=True)
    assert vault.status().revision == 0
    first = import_file(vault, samples / name)
    revision = vault.status().revision
    second = import_file(vault, samples / name)

    assert foretold.added == first.added != {}
    assert (second.added, second.known, vault.status().revision) == ({}, sum(first.added.values()), revision)


def test_a_dry_run_counts_a_repeated_line_once(vault, file):
    report = import_file(vault, file("notes.txt", "The wheel squeaks.\n" * 450), dry_run=True)

    assert (report.added, report.known) == ({"memories": 1}, 449)


@pytest.mark.parametrize("name", ["mem0.json", "claims.txt"])
@pytest.mark.parametrize("fate", ["forget", "shred", "sweep", "supersede", "edit"])
def test_an_import_revives_nothing(vault, samples, clock, name, fate):
    import_file(vault, samples / name)
    for number, memory in enumerate(vault.list()):
        if fate == "supersede":
            vault.store(f"Correction {number}.", supersedes=[memory.id])
        elif fate == "edit":
            vault.edit(memory.id, f"Correction {number}.")
        else:
            vault.forget(memory.id, shred=fate == "shred")
    if fate == "sweep":
        clock.advance(days=31)
        vault.expire()

    assert import_file(vault, samples / name).added == {}
    assert all(memory.text.startswith("Correction") for memory in vault.list())


def test_an_import_neither_refreshes_nor_outdates_the_users_own_memories(vault, file):
    mine = vault.store("Prefers spaces over tabs.", kind="opinion", quarantined=True).memory
    table = "text,kind,tags\nPrefers spaces over tabs.,opinion,style\nPrefers tabs over spaces.,opinion"
    report = import_file(vault, file("opinions.csv", table))

    assert (report.added, report.known, vault.get(mine.id)) == ({"memories": 1}, 1, mine)


def test_a_lasting_text_does_not_expire_with_the_memory_that_stands_for_it(vault, file, clock):
    notes = file("notes.txt", "The gate code is 0417.\nThe wheel squeaks.")
    vault.store("The gate code is 0417.", expires="1d")
    wheel = vault.store("The wheel squeaks.", expires="1w").memory
    vault.edit(wheel.id, expires="1d")

    assert [import_file(vault, notes, dry_run=dry).updated for dry in (True, False, False)] == [1, 1, 0]
    clock.advance(days=3)
    assert [memory.text for memory in vault.list()] == ["The gate code is 0417."]


def test_what_the_user_has_replaced_does_not_come_back_under_another_id(vault, file):
    old = vault.store("The port is 8443.").memory
    vault.store("The port is 9443.", supersedes=[old.id])
    import_file(vault, file("old.jsonl", rows_4x(("The port is 8443.", 1, None))))

    assert [memory.text for memory in vault.list()] == ["The port is 9443."]


def test_a_history_that_returns_to_its_first_wording_is_kept_whole(vault, file):
    import_file(
        vault, file("flag.jsonl", rows_4x(("It is on.", 1, 2), ("It is off.", 2, 3), ("It is on.", 3, None)))
    )

    (live,) = vault.list()
    assert [memory.text for memory in vault.history(live.id)] == ["It is on.", "It is off.", "It is on."]


def test_history_joins_a_memory_that_the_vault_holds_under_its_own_id(vault, file):
    mine = vault.store("It is off.").memory
    import_file(vault, file("flag.jsonl", rows_4x(("It is on.", 1, 2), ("It is off.", 2, None))))

    assert [memory.text for memory in vault.history(mine.id)] == ["It is on.", "It is off."]


def test_an_expired_memory_arrives_in_the_bin(vault, samples):
    report = import_file(vault, samples / "compartment4.jsonl")

    assert (report.expired, vault.list(namespace="home")) == (1, [])


def test_a_memory_reworded_under_its_old_id_is_not_lost(vault, file):
    for text in ("Lives in Porto", "Lives in Braga", "Lives in Braga"):
        import_file(
            vault, file("mem0.json", [{"id": "0b9f6c1e-52a4-4f0e-9d57-1c2d3e4f5a6b", "memory": text}])
        )

    assert sorted(memory.text for memory in vault.list()) == ["Lives in Braga", "Lives in Porto"]


def test_row_numbers_of_different_files_do_not_collide(vault, file):
    import_file(vault, file("a.csv", "id,text\n1,The wheel squeaks."))
    vault.forget(vault.list()[0].id, shred=True)

    assert import_file(vault, file("b.csv", "id,text\n1,The kiln is hot.")).added == {"memories": 1}


def test_one_file_can_go_into_two_namespaces_with_its_history(vault, samples):
    for namespace in ("first", "second"):
        import_file(vault, samples / "compartment4.jsonl", namespace=namespace, project="pottery")

    (opinion,) = vault.list(namespace="second", kind="opinion", project="pottery")
    assert [memory.namespace for memory in vault.history(opinion.id)] == ["second", "second"]


def test_a_relation_that_was_taken_back_stays_so(vault, samples):
    import_file(vault, samples / "mcp-memory.jsonl")
    vault.graph.unlink(vault.graph.relations(derived=False)[0].id)
    import_file(vault, samples / "mcp-memory.jsonl")

    assert vault.graph.relations(derived=False) == []


def test_others_write_during_an_import_and_a_stopped_one_goes_on_when_run_again(vault, file):
    notes = file("notes.txt", "".join(f"Mug {number}.\n" for number in range(250)))

    def interrupt(done, total):
        if done and total:
            vault.store(f"An agent saw {done} of {total}.")
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        import_file(vault, notes, progress=interrupt)
    assert vault.recent(1)[0].text == "An agent saw 200 of 250."
    report = import_file(vault, notes)
    assert (report.added, report.known) == ({"memories": 50}, 200)
