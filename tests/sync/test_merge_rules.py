"""What holds when two copies of a vault have each done something to one memory, or to one text."""

from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compartment import ImportedMemory, NotFound, Vault
from compartment.artifacts import versions
from compartment.storage.stamps import AtLeast, Stamps, join
from compartment_integrations.importers import import_file
from storage.pages import decrypted

TEXT = "Backups run at two."


def live(vault):
    return sorted(memory.text for memory in vault.list())


@pytest.fixture
def sync(passphrase):
    def both_ways(one, other):
        one.merge(other.status().path, passphrase)
        other.merge(one.status().path, passphrase)
        assert set(one.list()) == set(other.list())

    return both_ways


@pytest.fixture
def sweep(clock):
    def after_its_time(vault):
        vault.expire()
        clock.advance(days=31)
        assert vault.expire().erased

    return after_its_time


def test_reading_a_backup_does_not_change_it(vault, clock, passphrase, tmp_path):
    vault.store(TEXT, expires="7d")
    vault.forget(vault.store("It rains.").memory.id)
    backup = vault.backup(tmp_path / "backup.vault").path
    content = backup.read_bytes()
    clock.advance(days=45)
    with Vault.open(backup, passphrase, clock=clock) as opened:
        assert opened.verify().ok
        assert opened.search("backups") == opened.list() == []
    vault.merge(backup, passphrase)
    assert backup.read_bytes() == content


@pytest.mark.parametrize("by_repeat", [False, True])
def test_a_sweep_loses_to_an_extension_that_it_had_not_seen(vault, another, sync, sweep, clock, by_repeat):
    id = vault.store(TEXT, expires="7d").memory.id
    vault.graph.link("backups", "run at", "two", memory=id)
    backup = another("backup", copy_of=vault)
    extended = vault.store(TEXT, expires="5y").memory if by_repeat else vault.edit(id, expires="5y")
    clock.advance(days=9)
    sweep(backup)
    sync(vault, backup)
    assert backup.list() == [extended]
    assert len(backup.graph.relations()) == len(vault.graph.relations()) == 1


def test_a_sweep_holds_against_all_that_it_had_seen(vault, another, sync, sweep):
    id = vault.edit(vault.store("Backups run at one.").memory.id, TEXT).id
    laptop = another("laptop", copy_of=vault)
    vault.forget(id)
    sweep(vault)
    sync(vault, laptop)
    assert vault.list(state="bin") == laptop.list(state="bin") == laptop.list() == []


def test_a_rewording_that_a_sweep_had_not_seen_gets_its_own_time_in_the_bin(vault, another, sync, sweep):
    id = vault.store(TEXT).memory.id
    laptop = another("laptop", copy_of=vault)
    vault.forget(id)
    laptop.edit(id, "Backups run at three.")
    sweep(vault)
    sync(vault, laptop)
    assert (vault.expire().erased, live(vault)) == (0, [])
    assert vault.restore(id).text == "Backups run at three."


def test_a_sweep_by_a_wrong_clock_erases_nothing_elsewhere(vault, another, sync, sweep, clock):
    memory = vault.store(TEXT, expires="90d").memory
    laptop = another("laptop", copy_of=vault)
    clock.advance(days=365)
    sweep(laptop)
    clock.now = None
    sync(vault, laptop)
    assert laptop.list() == [memory]


def test_turns_and_artifacts_that_a_backup_let_lapse_stay_in_the_vault(vault, another, passphrase, clock):
    vault.settings["conversation_retention_days"] = 7
    vault.conversations.add("chat", [{"speaker": "Ingrid", "text": "I took up the cello."}])
    ref = vault.artifacts.put("42", expires="7d").ref
    backup = another("backup", copy_of=vault)
    vault.settings["conversation_retention_days"] = 0
    vault.artifacts.put("42")
    for _ in range(2):
        clock.advance(days=20)
        versions.sweep(backup._session)
    assert backup.conversations.expire() == 1
    assert backup.namespaces() == []
    vault.merge(backup.status().path, passphrase)
    assert (vault.conversations.read("chat").total, vault.artifacts.load(ref)) == (1, "42")


def test_an_artifact_keeps_the_longer_of_two_lives(vault, another, sync):
    vault.artifacts.put("42", expires="1d")
    laptop = another("laptop", copy_of=vault)
    vault.artifacts.put("42")
    laptop.artifacts.put("42", summary="The answer.", expires="2d")
    sync(vault, laptop)
    assert [(it.summary, it.expires) for it in vault.artifacts.list()] == [("The answer.", None)]


def test_fields_merge_one_by_one_and_tags_as_a_set(vault, another, sync):
    id = vault.store(TEXT, tags=["old", "kept"], expires="1d").memory.id
    laptop = another("laptop", copy_of=vault)
    edited = vault.edit(id, tags=["kept", "here"], expires="5y")
    vault.edit(id, quarantined=True)
    laptop.store(TEXT, tags=["there"], expires="2w", importance=0.1)
    sync(vault, laptop)
    merged = laptop.get(id)
    assert (merged.tags, merged.expires) == (("kept", "here", "there"), edited.expires)
    assert (merged.quarantined, merged.importance) == (True, 0.1)
    laptop.store(TEXT)
    sync(vault, laptop)
    assert not vault.get(id).quarantined


@pytest.mark.parametrize("edit_is_last", [False, True])
def test_an_edit_shortens_a_life_unless_a_repeat_follows_it(vault, another, sync, edit_is_last):
    id = vault.store(TEXT).memory.id
    laptop = another("laptop", copy_of=vault)
    steps = [lambda: vault.edit(id, expires="1d"), lambda: laptop.store(TEXT)]
    for step in reversed(steps) if edit_is_last else steps:
        step()
    sync(vault, laptop)
    assert (vault.get(id).expires is not None) == edit_is_last


@pytest.fixture(params=["first", "second"])
def apart(request, vault, another):
    """Two vaults that each learned the text, with its id in each. The one named first acts."""
    sides = [(each, each.store(TEXT).memory.id) for each in (vault, another("laptop"))]
    return (*sides[0], *sides[1]) if request.param == "first" else (*sides[1], *sides[0])


def test_a_shred_takes_a_twin_that_was_learned_apart(apart, sync, passphrase):
    one, id, other, twin = apart
    other.graph.link("backups", "run at", "two", memory=twin)
    one.forget(id, shred=True)
    sync(one, other)
    for each in (one, other):
        assert not any(b"ackups" in page for page in decrypted(each.status().path, passphrase))
    other.store(TEXT)
    sync(one, other)
    assert live(one) == [TEXT]


def test_a_supersession_takes_a_twin_that_was_learned_apart(apart, sync):
    one, id, other, _ = apart
    one.store("Backups run at three.", supersedes=[id])
    sync(one, other)
    assert live(one) == ["Backups run at three."]
    other.store(TEXT)
    sync(one, other)
    assert TEXT in live(one)


@pytest.mark.parametrize("swept", [False, True])
def test_forgetting_takes_a_twin_that_was_learned_apart(apart, sync, sweep, swept):
    one, id, other, _ = apart
    one.forget(id)
    if swept:
        sweep(one)
    sync(one, other)
    assert one.search("backups", history=True) == other.list() == []


@pytest.mark.parametrize("shred", [False, True])
def test_erasing_one_twin_leaves_the_others_rewording(apart, sync, passphrase, shred):
    one, _, other, twin = apart
    one.merge(other.status().path, passphrase)
    (kept,) = one.list()
    other.edit(twin, "Backups run at three.")
    one.forget(kept.id, shred=shred)
    sync(one, other)
    # Where the memory that was kept is the reworded one itself, it is that which the user erased.
    assert live(one) == ([] if kept.id == twin else ["Backups run at three."])


def test_a_quarantine_takes_a_twin_that_was_learned_apart(apart, sync):
    one, id, other, _ = apart
    one.edit(id, quarantined=True)
    sync(one, other)
    assert [memory.quarantined for memory in one.list()] == [True]


def test_a_repeat_of_a_folded_twin_revives_a_memory_that_has_expired(vault, another, sync, passphrase, clock):
    laptop = another("laptop")
    for each in (vault, laptop):
        each.store(TEXT, expires="1d")
    vault.merge(laptop.status().path, passphrase)
    laptop.store(TEXT)
    clock.advance(days=3)
    sync(vault, laptop)
    assert live(vault) == [TEXT]


def test_one_text_of_two_projects_stays_two_through_imports_and_merges(vault, another, sync):
    laptop = another("laptop")
    for each, project in ((vault, "shop"), (laptop, "blog")):
        each.briefing.mirror(f"{project}/MEMORY.md", [ImportedMemory(text=TEXT, project=project)])
    sync(vault, laptop)
    assert sorted(memory.project for memory in vault.list()) == ["blog", "shop"]
    assert vault.briefing.mirror("shop/MEMORY.md", []).superseded == 1
    assert [memory.project for memory in vault.list()] == ["blog"]


@pytest.mark.parametrize("fate", ["forget", "sweep", "shred"])
@pytest.mark.parametrize("way", ["import", "file", "export"])
def test_only_a_store_brings_back_an_erased_text(vault, another, sweep, passphrase, tmp_path, fate, way):
    laptop = another("laptop")
    laptop.store(TEXT)
    vault.forget(vault.store(TEXT).memory.id, shred=fate == "shred")
    if fate == "sweep":
        sweep(vault)
    if way == "import":
        vault.transfer.add([ImportedMemory(text=TEXT, id="7", project="shop")])
    elif way == "file":
        vault.briefing.mirror("MEMORY.md", [ImportedMemory(text=TEXT)])
    else:
        import_file(vault, laptop.transfer.export(tmp_path / "all.jsonl", passphrase).path)
    assert live(vault) == []
    assert vault.store(TEXT).status == "stored"
    vault.merge(laptop.status().path, passphrase)
    assert live(vault) == [TEXT]


def test_an_import_elsewhere_does_not_bring_back_a_shredded_text(vault, another, sync):
    laptop = another("laptop")
    vault.forget(vault.store(TEXT).memory.id, shred=True)
    laptop.transfer.add([ImportedMemory(text=TEXT, created=vault._session.now())])
    sync(vault, laptop)
    assert live(vault) == []


def test_a_shredded_piece_takes_the_memory_that_it_was_split_from(vault, another, sync, path, passphrase):
    vault.settings["max_memory_chars"] = 0
    whole = vault.store("# Office\n\n- The kettle is descaled monthly.\n- The safe code is xylophonq.").memory
    laptop = another("laptop", copy_of=vault)
    vault.atomize(max_chars=60)
    kept, secret = sorted(vault.list(), key=lambda memory: "xylophonq" in memory.text)
    vault.forget(secret.id, shred=True)
    sync(vault, laptop)
    assert vault.history(kept.id) == laptop.list() == [kept]
    assert not any(b"ylophonq" in page for page in decrypted(path, passphrase))
    with pytest.raises(NotFound):
        laptop.get(whole.id)


DECISIONS = st.tuples(
    st.integers(0, 9),
    st.fixed_dictionaries(
        {},
        optional={
            "tags": st.lists(st.sampled_from("abc"), unique=True).map(lambda it: str(it).replace("'", '"')),
            "expires": st.sampled_from([None, 1, 2, AtLeast(None), AtLeast(1), AtLeast(2), AtLeast(3)]),
            "source": st.sampled_from([None, "x", "y"]),
        },
    ),
)


def decided(base, decisions):
    record = {"id": "1", "tags": '["a"]', "expires": 2, "source": None, "changed": base, "stamps": "{}"}
    for at, values in decisions:
        stamps = Stamps(record)
        stamps.decide(values, at)
        record |= {**values, "changed": max(at, record["changed"] + 1)}
        record |= stamps.columns(record)
    return record


COPIES = st.builds(decided, st.integers(0, 2), st.lists(DECISIONS, max_size=4))


@given(copies=st.tuples(COPIES, COPIES, COPIES))
def test_joining_copies_of_a_record_is_commutative_associative_and_idempotent(copies):
    first, *others = (join(join(a, b), c) for a, b, c in permutations(copies))
    assert all(other == first for other in others)
    assert all(join(first, copy) == first and join(copy, copy) == copy for copy in copies)
