import json
from dataclasses import replace

import pytest

import compartment
from compartment import Conflict, Forbidden, InvalidInput, NotFound, NotOneClaim, Pack
from compartment.memory import tags

NOTES = "# Outage\n\n- Redis ran out of memory.\n- The replica was promoted with stale data."
PIECES = ("Outage: Redis ran out of memory.", "Outage: The replica was promoted with stale data.")


def added(vault):
    return {memory.text: memory.auto_tags for memory in vault.list() if memory.auto_tags}


@pytest.fixture
def notes(vault):
    vault.settings["max_memory_chars"] = 0
    return vault.store(NOTES, source="wiki", tags=["ops"], discovered="2024-01-01", expires="1y").memory


def test_retag_learns_from_phrases_neighbours_and_company(vault):
    foods = ["soup", "bread", "rice", "pasta", "stew"]
    vault.store_many(
        {"text": f"Cook the {food} slowly with a little salt.", "tags": "recipes"} for food in foods
    )
    vault.store_many({"text": f"Table {n} is partitioned.", "tags": ["pg", "database"]} for n in range(20))
    vault.store("Renewals are due in March.", tags=["car-insurance"])
    vault.store_many(
        [
            "The car insurance is with a broker.",
            "Cook the lentils slowly with a little salt.",
            {"text": "Vacuum runs nightly.", "tags": "pg"},
            "Dana is allergic to peanuts.",
            {"text": "The car insurance is elsewhere.", "namespace": "other"},
        ]
    )
    assert len(vault.retag(dry_run=True)) == 3
    assert added(vault) == {}
    before = vault.list()
    vault.retag()
    assert added(vault) == {
        "The car insurance is with a broker.": ("car-insurance",),
        "Cook the lentils slowly with a little salt.": ("recipes",),
        "Vacuum runs nightly.": ("database",),
    }
    assert [replace(memory, auto_tags=()) for memory in vault.list()] == before
    assert vault.retag() == []
    assert vault.list(tags=["recipes"]).total == 6
    assert vault.forget_many(tags=["recipes"], dry_run=True) == 5


def test_the_keepers_chore_tags_new_memories_and_leaves_pruned_ones_alone(vault):
    vault.store("Renewals are due in March.", tags=["insurance"])
    vault.store("A forum says so.", tags=["broker"], quarantined=True)
    vault.store("The insurance is with a broker.")
    tags.tag_new(vault._session)
    assert added(vault) == {"The insurance is with a broker.": ("insurance",)}
    assert [change.removed for change in vault.retag(prune=True)] == [("insurance",)]
    tags._reached.clear()
    vault.store("The insurance covers theft.")
    tags.tag_new(vault._session)
    assert list(added(vault)) == ["The insurance covers theft."]


def test_an_interrupted_retag_can_be_repeated_through_the_keeper(unlocked):
    vault = compartment.connect()
    vault.store("Renewals are due in March.", tags=["insurance"])
    vault.store_many(f"Insurance claim {number} is open." for number in range(250))

    def interrupt(done, total):
        assert (done, total) == (100, 251)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        vault.retag(progress=interrupt)
    vault.retag()
    assert len(added(vault)) == 250


def test_atomize_keeps_dates_and_source_and_replaces_the_original(vault, notes):
    assert [split.pieces for split in vault.atomize(dry_run=True)] == [PIECES]
    assert vault.list() == [notes]
    vault.atomize()
    assert [replace(piece, id=notes.id, text=NOTES) for piece in vault.list()] == [notes, notes]
    assert [memory.text for memory in vault.history(notes.id)] == [NOTES, PIECES[0]]
    assert vault.atomize() == []


def test_a_plan_is_applied_whole_or_not_at_all(vault, notes, cli):
    other = vault.store("It rained and it poured.").memory
    for pieces, error in (
        ([], InvalidInput),
        ([other.text], InvalidInput),
        (["Rain is wet. " * 20], NotOneClaim),
    ):
        with pytest.raises(error):
            vault.atomize({notes.id: ["Redis failed."], other.id: pieces})
    assert vault.list() == [other, notes]
    plan = cli("atomize", "--dry-run", "--json")
    plan[0]["pieces"] = ["Redis failed.", "The replica was stale."]
    assert "Split 1 memory." in cli("atomize", "--plan", "-", input=json.dumps(plan))
    assert {memory.text for memory in vault.list()} == {other.text, *plan[0]["pieces"]}
    assert "not a plan" in cli("atomize", "--plan", "-", input="[1]", status=2)


def test_the_audit_shows_overlapping_opinions_and_retires_only_what_the_user_chooses(vault, cli):
    texts = ["Prefers tabs over spaces.", "Likes jazz.", "Prefers spaces over tabs."]
    tabs, _, spaces = (vault.store(text, kind="opinion", supersedes=[]).memory for text in texts)
    vault.store("The repository uses tabs and spaces.")
    assert vault.opinions.audit() == [[spaces, tabs]]
    assert "opinions settle" in cli("opinions", "audit")
    assert vault.list().total == 4
    cli("opinions", "settle", tabs.id[:8], spaces.id[:8])
    assert [memory.id for memory in vault.history(tabs.id)] == [spaces.id, tabs.id]
    assert vault.opinions.audit() == []
    with pytest.raises(Conflict):
        vault.opinions.settle(spaces.id, [tabs.id])


def test_reference_facts_are_apart_read_only_opt_in_and_after_the_users_own(vault):
    vault.packs.add("ports", ["Postgres usually listens on port 5432."])
    own = vault.store("Our Postgres is on 6543.").memory
    question = "which port does Postgres usually listen on?"
    assert [hit.memory for hit in vault.search(question)] == vault.list() == [own]
    assert (vault.status().memories, vault.status().reference_facts, vault.stats().total) == (1, 1, 1)
    vault.settings["reference_facts"] = True
    first, fact = (hit.memory for hit in vault.search(question))
    assert (first, fact.pack) == (own, "ports")
    for change in (
        vault.forget,
        lambda id: vault.edit(id, "No."),
        lambda id: vault.store("No.", supersedes=[id]),
    ):
        with pytest.raises(Forbidden):
            change(fact.id)
    assert vault.store(fact.text).status == "stored"


def test_a_pack_is_updated_removed_and_added_again(vault, cli, tmp_path):
    file = tmp_path / "units.txt"
    for content in ("# Units\r\nA mile is 1,609 m.\r\nA foot is 30 cm.\r\n", "A mile is 1,609 m.\n"):
        file.write_text(content, encoding="utf-8-sig")
        cli("pack", "add", file)
    assert vault.packs.list()[0] == Pack("units", 1, installed=True)
    cli("pack", "remove", "units")
    with pytest.raises(NotFound):
        vault.packs.remove("units")
    assert cli("pack", "add", file, "--json")["facts"] == vault.status().reference_facts == 1


def test_the_shipped_pack_answers_questions(vault, cli):
    assert "not installed" in cli("pack", "list")
    assert "reference_facts on" in cli("pack", "add", "computing")
    vault.settings["reference_facts"] = True
    assert "Too Many Requests" in vault.search("what does HTTP 429 mean?")[0].memory.text
    assert "No such file" in vault.search("ENOENT")[0].memory.text
