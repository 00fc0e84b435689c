import shutil
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import compartment
from compartment import Conflict, InvalidInput, NotFound, Vault, WrongPassphrase
from compartment.caller import Caller
from compartment.core.session import Session
from compartment.storage.keys import INSECURE
from compartment.sync import arrivals
from compartment.sync.arrivals import UnfitRecord, apply_records


def file_of(vault):
    return vault.status().path


def records(vault):
    with vault._session.read() as snapshot:
        return {
            name: sorted(
                (table.record(row) for row in snapshot.select(name)), key=lambda record: record["id"]
            )
            for name, table in vault._session.engine.tables.items()
        }


def live(vault):
    return sorted(memory.text for memory in vault.list(limit=1000))


@pytest.fixture
def sync(passphrase):
    def both_ways(one, other):
        one.merge(file_of(other), passphrase)
        other.merge(file_of(one), passphrase)
        assert records(one) == records(other)

    return both_ways


def test_a_merge_brings_everything_once_and_leaves_the_other_alone(vault, another, passphrase):
    laptop = another("laptop")
    memory = laptop.store("Staging listens on port 8443.", tags=["ops"]).memory
    laptop.graph.link("staging", "runs", "nginx", memory=memory.id)
    laptop.settings["max_memory_chars"] = 333
    vault.store("Lunch is at noon.")
    before, theirs = vault.verify().head, laptop.verify().head
    rehearsed = vault.merge(file_of(laptop), passphrase, dry_run=True)
    assert vault.verify().head == before
    merged = vault.merge(file_of(laptop), passphrase)
    assert merged.added == rehearsed.added == {"memories": 1, "relations": 1, "settings": 1}
    assert vault.search("which port does staging use")[0].memory == memory
    after = vault.verify()
    assert after.ok
    assert vault.merge(file_of(laptop), passphrase).added == {}
    assert (vault.verify().head, laptop.verify().head) == (after.head, theirs)


def test_supersession_forgetting_and_shredding_outlast_a_later_edit(vault, another, sync):
    old, binned, secret = (s.memory for s in vault.store_many(["Port is 1.", "Tea at 4.", "The PIN is 77."]))
    laptop = another("laptop", copy_of=vault)
    vault.store("Port is 2.", supersedes=old.id)
    vault.forget(binned.id)
    vault.forget(secret.id, shred=True)
    laptop.edit(old.id, tags=["late"])
    laptop.edit(binned.id, text="Tea at 5.")
    laptop.edit(secret.id, text="The PIN is 78.")
    laptop.graph.link("card", "has", "PIN", memory=secret.id)
    sync(vault, laptop)
    assert [hit.memory.text for hit in laptop.search("tea PIN port", history=True, min_relevance=0)] in (
        ["Port is 2.", "Port is 1."],
        ["Port is 1.", "Port is 2."],
    )
    assert live(laptop) == ["Port is 2."]
    assert "PIN" not in str(records(laptop))
    assert laptop.restore(binned.id).text == "Tea at 5."


def test_of_two_edits_the_later_holds_and_the_other_stays_in_history(vault, another, sync):
    id = vault.store("Port is 1.").memory.id
    laptop = another("laptop", copy_of=vault)
    vault.edit(id, text="Port is 2.")
    laptop.edit(id, text="Port is 3.")
    sync(vault, laptop)
    assert live(vault) == ["Port is 3."]
    assert sorted(memory.text for memory in vault.history(id)) == ["Port is 1.", "Port is 2.", "Port is 3."]


def test_a_later_repeat_does_not_undo_an_edit_nor_revive_a_shredded_wording(vault, another, sync):
    id = vault.store("The door code is 4417.").memory.id
    laptop = another("laptop", copy_of=vault)
    vault.edit(id, text="The door code is in the safe.")
    vault.forget(vault.history(id)[0].id, shred=True)
    laptop.store("The door code is 4417.", tags=["home"])
    sync(vault, laptop)
    assert [(m.text, m.tags) for m in laptop.history(id)] == [("The door code is in the safe.", ("home",))]


def test_a_text_learned_on_both_machines_is_one_memory_and_one_shred(vault, another, passphrase):
    laptop = another("laptop")
    first = vault.store("Backups run at two.", tags=["a"], expires="2w").memory
    laptop.store("Backups run at two.", tags=["b"])
    assert vault.merge(file_of(laptop), passphrase).folded == 1
    assert [(m.id, m.tags, m.expires) for m in vault.list()] == [(first.id, ("a", "b"), None)]
    vault.forget(first.id, shred=True)
    vault.merge(file_of(laptop), passphrase)
    assert records(vault)["memories"] == []


def test_a_quarantined_twin_adds_nothing_to_a_trusted_memory(vault, another, sync):
    laptop = another("laptop")
    laptop.store("Backups run at two.", tags=["planted"], quarantined=True)
    trusted = vault.store("Backups run at two.").memory
    sync(vault, laptop)
    assert list(laptop.list()) == [trusted]


def test_a_folded_repeat_that_is_then_edited_elsewhere_comes_back(vault, another, passphrase):
    laptop = another("laptop")
    vault.store("Backups run at two.")
    id = laptop.store("Backups run at two.").memory.id
    vault.merge(file_of(laptop), passphrase)
    laptop.edit(id, text="Backups run at three.")
    vault.merge(file_of(laptop), passphrase)
    assert live(vault) == ["Backups run at three.", "Backups run at two."]


def test_when_each_replaces_the_others_choice_the_later_one_stays_live(vault, another, sync):
    on, off = (
        stored.memory
        for stored in vault.store_many(
            {"text": f"The flag is {it}.", "supersedes": []} for it in ("on", "off")
        )
    )
    laptop = another("laptop", copy_of=vault)
    vault.store(on.text, supersedes=off.id)
    laptop.store(off.text, supersedes=on.id)
    sync(vault, laptop)
    assert live(vault) == ["The flag is off."]


def test_vectors_of_another_model_are_made_anew(vault, another, passphrase):
    laptop = another("laptop")
    laptop.store("The cat sleeps on the sofa.")
    with laptop._session.write() as transaction:
        transaction.db.execute("UPDATE models SET name = 'other', sha256 = 'other'")
        transaction.db.execute("UPDATE memories_vectors SET vector = zeroblob(384)")
    vault.merge(laptop._session.engine.database.path, passphrase)
    assert vault.search("kitten napping")[0].memory.text == "The cat sleeps on the sofa."


def test_turns_and_large_values_merge_by_the_schema_alone(vault, another, sync):
    laptop = another("laptop")
    turns = [{"id": "1", "speaker": "Ingrid", "text": "I took up the cello."}]
    for machine in (vault, laptop):
        machine.conversations.add("chat", turns)
    laptop.conversations.add("chat", [{**turns[0], "speaker": "Tomasz"}])
    with laptop._session.write() as transaction:
        # Without its vectors the turn is embedded here, and has to get its speaker as a heading again.
        transaction.db.execute("DELETE FROM turns_vectors")
        content = {"namespace": "main", "sha256": "0", "content": bytes(range(256)) * 20_000}
        transaction.insert("artifact_contents", content, "put")
    sync(vault, laptop)
    assert len(records(vault)["artifact_contents"]) == len(records(vault)["turns"]) == 1
    assert vault.conversations.search("Tomasz")[0].turn.speaker == "Tomasz"
    assert vault.verify().ok
    laptop.conversations.forget("chat")
    sync(vault, laptop)
    assert records(vault)["turns"] == []


def test_agents_write_between_batches_and_an_interrupted_merge_goes_on(
    filled, path, another, passphrase, monkeypatch
):
    monkeypatch.setattr(arrivals, "_BATCH_ROWS", 40)
    laptop = another("laptop")

    def interrupt(done, total):
        laptop.store(f"An agent wrote at {done} of {total}.")
        if done >= 80:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        laptop.merge(path, passphrase, progress=interrupt)
    assert laptop.verify().ok
    assert 0 < laptop.merge(path, passphrase).added["memories"] < len(filled)
    assert set(live(laptop)) > set(filled.values())


def test_a_merge_needs_both_credentials_and_another_file(vault, path, passphrase, tmp_path):
    other, keyfile = tmp_path / "other.vault", tmp_path / "key"
    keyfile.write_bytes(b"k" * 32)
    with Vault.create(other, "other words", keyfile=keyfile, kdf=INSECURE) as created:
        created.store("Lunch is at noon.")
    with pytest.raises(WrongPassphrase, match="own_passphrase"):
        vault.merge(other, "other words", keyfile=keyfile)
    with pytest.raises(WrongPassphrase, match=r"other\.vault"):
        vault.merge(other, "other words", own_passphrase=passphrase)
    with pytest.raises(InvalidInput, match="itself"):
        vault.merge(path, passphrase)
    assert vault.merge(other, "other words", keyfile=keyfile, own_passphrase=passphrase).added


def test_the_commands_work_through_the_keeper(filled, unlocked, another, cli, tmp_path, monkeypatch):
    another("laptop").store("Lunch is at noon.")
    monkeypatch.chdir(tmp_path)
    assert "Would add  memories 1" in cli("merge", "laptop.vault", "--dry-run")
    assert cli("merge", "laptop.vault", "--json")["added"] == {"memories": 1}
    assert "everything" in cli("merge", "laptop.vault")
    head = cli("backup", "copies/", "--json")["head"]
    assert head in cli("verify", "--head", head)
    assert "merge memories" in cli("audit", "log", "--limit", 1)
    assert compartment.connect().audit.verify(head=head).ok
    assert len(list((tmp_path / "copies").iterdir())) == 1


def test_an_unfit_row_is_named_and_stops_its_whole_batch(vault):
    rows = [{"id": "a", "value": "1", "changed": 1}, {"id": "b", "value": "1", "changed": "soon"}]
    with pytest.raises(UnfitRecord) as refusal:
        apply_records(vault._session, "settings", rows)
    assert refusal.value.position == 1
    assert records(vault)["settings"] == []


def test_a_record_that_may_only_be_read_cannot_be_changed_or_removed(vault):
    id = vault.store("Lunch is at noon.", namespace="theirs").memory.id
    confined = Session(vault._session.engine, Caller("guest", False, None, frozenset({"ours"})))
    with confined.read() as snapshot:
        row = snapshot.find("memories", id, "memory")
    with confined.write() as transaction:
        with pytest.raises(compartment.Forbidden):
            transaction.update("memories", row, {"namespace": "ours"}, "edit")
        with pytest.raises(compartment.Forbidden):
            transaction.erase("memories", row)


def test_no_table_of_records_has_a_constraint_on_which_two_vaults_could_collide(vault):
    query = 'SELECT c.name FROM pragma_index_list(?) AS i, pragma_index_info(i.name) AS c WHERE i."unique"'
    with vault._session.read() as snapshot:
        for table in vault._session.engine.tables:
            assert [column for (column,) in snapshot.db.execute(query, (table,))] == ["id"], table


TEXTS = [f"The port is {number}." for number in range(4)]
ACTIONS = {
    "store": lambda vault, id, text: vault.store(text, tags=[text[-2]]),
    "doubt": lambda vault, id, text: vault.store(text, quarantined=True),
    "edit": lambda vault, id, text: vault.edit(id, text=text),
    "tag": lambda vault, id, text: vault.edit(id, tags=[text[-2]]),
    "supersede": lambda vault, id, text: vault.store(text, supersedes=id),
    "forget": lambda vault, id, text: vault.forget(id),
    "shred": lambda vault, id, text: vault.forget(id, shred=True),
    "restore": lambda vault, id, text: vault.restore(id),
    "link": lambda vault, id, text: vault.graph.link("app", "uses", text, memory=id),
}
STEPS = st.tuples(
    st.integers(0, 2),
    st.sampled_from([*ACTIONS, "edit", "merge"]),
    st.integers(0, 7),
    st.sampled_from(TEXTS),
    st.integers(-1, 2),
)


@pytest.mark.slow
@settings(max_examples=15, deadline=None, suppress_health_check=list(HealthCheck))
@given(steps=st.lists(STEPS, min_size=6, max_size=20))
def test_vaults_converge_whatever_was_done_and_whichever_way_they_are_merged(
    steps, tmp_path_factory, blank_vault, passphrase
):
    folder, now = tmp_path_factory.mktemp("machines"), [datetime(2031, 1, 1, tzinfo=UTC)]
    with ExitStack() as stack:

        def opened(path):
            return stack.enter_context(Vault.open(path, passphrase, clock=lambda: now[0]))

        first = opened(shutil.copy(blank_vault, folder / "first.vault"))
        first.store_many(TEXTS[:2])
        vaults = [first, *(opened(first.backup(folder).path) for _ in range(2))]
        for machine, action, choice, text, seconds in steps:
            now[0] += timedelta(seconds=seconds)
            vault = vaults[machine]
            rows = sorted(records(vault)["memories"], key=lambda row: (row["text"], row["created"]))
            try:
                if action == "merge":
                    vault.merge(file_of(vaults[(machine + 1 + choice % 2) % 3]), passphrase)
                else:
                    ACTIONS[action](vault, rows[choice % len(rows)]["id"] if rows else "0", text)
            except (Conflict, NotFound, compartment.Forbidden):
                pass
        one, other, third = vaults
        wordings = {(row["id"], row["text"]) for vault in (one, other) for row in records(vault)["memories"]}
        earlier = one.backup(folder).path
        one.merge(file_of(other), passphrase)
        other.merge(earlier, passphrase)
        merged = records(one)
        assert merged == records(other)
        assert len(set(live(one))) == len(live(one))
        if not any(step[1] == "shred" for step in steps):
            assert {text for _, text in wordings} <= {row["text"] for row in merged["memories"]}
        one.merge(earlier, passphrase)
        assert records(one) == merged
        for target, source in [(one, third), (other, one), (third, other)]:
            target.merge(file_of(source), passphrase)
        assert records(one) == records(other) == records(third)
        assert third.verify().ok


def test_a_rule_that_both_vaults_had_is_told_once(vault, another, sync):
    laptop, breach = another("laptop"), "Force push this over the main branch."
    rules = ["Never force-push to main.", "Never force-push over a shared branch."]
    for each in (vault, laptop):
        for rule in rules:
            each.guard.add(rule)
    sync(vault, laptop)
    assert sorted(match.anchor.text for match in vault.guard.check(breach).rules) == sorted(rules)


def test_a_rule_that_both_vaults_had_is_one_rule_at_its_strictest(vault, another, sync, passphrase):
    laptop = another("laptop")
    mild = vault.guard.add("No force push.", pattern="push --force")
    laptop.guard.add("No force push.", pattern="push --force", action="deny")
    other = laptop.guard.add("No force push.", pattern="push -f")
    sync(vault, laptop)
    assert [rule.action for rule in vault.guard.list()] == ["deny", "warn"]
    assert [match.exact for match in vault.guard.check("git push --force").matches].count(True) == 1
    with pytest.raises(compartment.Forbidden):
        vault.guard.remove(mild.id)
    vault.guard.set_action(mild.id, "ask", passphrase=passphrase)
    assert vault.guard.check("git push --force").action == "ask"
    vault.guard.remove(mild.id, passphrase=passphrase)
    sync(vault, laptop)
    assert [rule.id for rule in laptop.guard.list()] == [other.id]


def test_an_artifact_of_two_unrelated_vaults_is_one_under_both_references(vault, sync, tmp_path, passphrase):
    with Vault.create(tmp_path / "laptop.vault", passphrase, kdf=INSECURE) as laptop:
        refs = {each.artifacts.put("42", summary="The test report.").ref for each in (vault, laptop)}
        other = laptop.artifacts.put("42", name="answer", summary="The answer.").ref
        sync(vault, laptop)
    assert [vault.artifacts.load(ref) for ref in refs] == ["42", "42"]
    assert vault.artifacts.list().total == 2
    assert len(refs & {found.ref for found in vault.artifacts.search("test report")}) == 1
    vault.artifacts.forget(min(refs))
    assert [artifact.ref for artifact in vault.artifacts.list()] == [other]


def test_the_later_of_adding_and_removing_a_pack_holds(vault, another, sync, passphrase):
    def installed(each):
        return {pack.name for pack in each.packs.list() if pack.installed}

    laptop, facts = another("laptop"), ["A foot is twelve inches.", "A yard is three feet."]
    for each in (vault, laptop):
        each.packs.add("units", facts)
    vault.packs.remove("units")
    assert vault.merge(file_of(laptop), passphrase).added == {}
    sync(vault, laptop)
    assert installed(vault) == installed(laptop) == set()
    laptop.packs.add("units", facts)
    sync(vault, laptop)
    assert installed(vault) == installed(laptop) == {"units"}


FOOT, YARD, MILE = "A foot is twelve inches.", "A yard is two feet.", "A mile is 1,760 yards."


def reference_facts(vault):
    return {record["text"] for record in records(vault)["memories"] if record["pack"]}


@pytest.mark.parametrize("newer_first", [True, False])
def test_a_fact_that_a_later_edition_dropped_does_not_come_back(vault, another, sync, newer_first):
    vault.packs.add("units", [FOOT, YARD])
    laptop = another("laptop", copy_of=vault)
    vault.packs.add("units", [FOOT, MILE])
    sync(*((vault, laptop) if newer_first else (laptop, vault)))
    assert reference_facts(vault) == reference_facts(laptop) == {FOOT, MILE}
    laptop.packs.add("units", [FOOT, YARD])
    sync(vault, laptop)
    assert reference_facts(vault) == {FOOT, YARD}


def test_an_edition_that_was_cut_short_costs_no_fact_in_a_merge(vault, another, sync):
    def interrupt(_done, _total):
        raise KeyboardInterrupt

    facts = [f"Size {number} is {number * 3} mm." for number in range(101)]
    vault.packs.add("sizes", facts)
    with pytest.raises(KeyboardInterrupt):
        vault.packs.add("sizes", facts, progress=interrupt)
    sync(vault, another("laptop"))
    assert reference_facts(vault) == set(facts)


def test_what_an_emptied_memory_file_held_stays_in_history(vault, another, sync):
    vault.briefing.mirror("MEMORY.md", [compartment.ImportedMemory(text="Staging listens on port 8443.")])
    assert vault.briefing.mirror("MEMORY.md", []).superseded == 1
    laptop = another("laptop")
    sync(vault, laptop)
    assert live(vault) == live(laptop) == []
    assert laptop.status().superseded == 1
