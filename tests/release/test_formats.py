"""The second promise: what users stored opens whole in every later release."""

import hashlib
import json
import shutil
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

import compartment
from compartment import ImportedMemory, Value, Vault
from compartment.storage.database import Database
from compartment.storage.migrations import FORMAT, SCHEMA
from compartment_integrations.importers import import_file
from release.contents import narrowed, own_of, records_of


class Frozen:
    """A scratch copy of the vault that was frozen in one format."""

    def __init__(self, number, scratch):
        self.folder = Path(__file__).with_name(f"format_{number}")
        assert self.folder.exists(), f"Format {number} needs a frozen vault: see docs/architecture.md."
        self.expected = json.loads((self.folder / "expected.json").read_text(encoding="utf-8"))
        self.path = Path(shutil.copyfile(self.folder / "frozen.vault", scratch / "frozen.vault"))
        self.passphrase, self.keyfile = self.expected["passphrase"], self.folder / "keyfile"
        self.now = datetime.fromisoformat(self.expected["now"])

    def open(self):
        return Vault.open(self.path, self.passphrase, keyfile=self.keyfile, clock=lambda: self.now)

    def assert_held_by(self, vault):
        found, expected = records_of(vault), self.expected["records"]
        assert narrowed(found, expected) == expected
        # Fields and settings may be added, but no record may appear.
        assert [part for part in expected if len(found[part]) > len(expected[part])] in ([], ["settings"])


@pytest.fixture(params=range(1, FORMAT + 1), ids="format {}".format)
def frozen(request, tmp_path):
    return Frozen(request.param, tmp_path)


@pytest.fixture
def old(frozen):
    with frozen.open() as vault:
        yield vault


def test_a_released_step_of_the_schema_is_never_altered(frozen):
    pinned = frozen.expected["schema"]
    files = [SCHEMA / "searchable.sql", *(SCHEMA / frozen.folder.name.removeprefix("format_")).glob("*.sql")]
    found = {it.relative_to(SCHEMA).as_posix(): hashlib.sha256(it.read_bytes()).hexdigest() for it in files}
    assert found == pinned, "Users' vaults were made by these files. Add a step: see docs/architecture.md."


def test_the_newest_frozen_vault_uses_every_table_and_column(tmp_path):
    frozen = Frozen(FORMAT, tmp_path)
    with (
        closing(Database.open(frozen.path, frozen.passphrase, frozen.keyfile)) as database,
        database.read() as db,
    ):
        columns = db.execute(
            "SELECT it.name, part.name FROM pragma_table_list AS it, pragma_table_info(it.name) AS part"
            " WHERE it.schema = 'main' AND it.type = 'table'"
            # These are queues, which a vault at rest has worked off.
            " AND it.name NOT IN ('unread', 'unjudged', 'rival_successors')"
        ).fetchall()
        assert ("memories", "text") in map(tuple, columns)
        assert [
            f"{table}.{column}"
            for table, column in columns
            if not db.execute(f'SELECT count("{column}") FROM "{table}"').fetchone()[0]
        ] == []


def test_once_opened_it_has_the_tables_and_indexes_of_a_new_vault(frozen, path, passphrase):
    def schema(*access):
        with closing(Database.open(*access)) as database, database.read() as db:
            return dict(map(tuple, db.execute("SELECT name, sql FROM sqlite_schema")))

    assert schema(frozen.path, frozen.passphrase, frozen.keyfile) == schema(path, passphrase)


def test_it_opens_whole_and_verifies(frozen, old):
    frozen.assert_held_by(old)
    assert narrowed(own_of(old), frozen.expected["own"]) == frozen.expected["own"]
    assert old.verify(head=frozen.expected["head"]).problems == ()


def test_its_stored_vectors_find_things_by_meaning(old):
    assert old.reindex(dry_run=True).embedded == 0
    assert old.search("who handles invoices and payments?")[0].memory.text.startswith("Marek Novak")
    assert "behind the mural" in old.search("where is the safe?")[0].passage
    assert "puppy" in old.conversations.search("who got a dog?")[0].turn.text
    assert "nightly build" in old.artifacts.search("compilation logs")[0].summary
    assert "without running" in old.guard.check("Report a green test suite unchecked.").rules[0].anchor.text


def test_its_stored_terms_find_things_by_wording(old):
    for query, part in {"OPS-417": "outage", "缓存": "机房", "копия": "ночью", "tracking": "OPS-417"}.items():
        hit = old.search(query)[0]
        assert part in hit.memory.text
        assert hit.why["wording"] > 0


def test_what_it_holds_is_recognised_when_it_comes_again(frozen, old):
    """Digests and derived ids are part of the format."""
    assert old.store("The door code is 4471.").status == "duplicate"
    turn = {"speaker": "Dana", "text": "Biscuit.", "at": "2026-11-02T09:02:00Z"}
    named = {**turn, "id": "2", "speaker": "assistant", "text": "What is its name?"}
    assert old.conversations.add("chat-1", [named, turn], overwrite=False).added == 0
    assert old.artifacts.reuse("count", pytest.fail, params={"of": "rows"}, depends_on=[Value(2)]) == {
        "total": 43
    }
    assert old.transfer.add([ImportedMemory(text="The spare key is under the mat.")])[0].added == ()
    assert old.briefing.mirror("/notes/MEMORY.md", []).superseded == 1
    assert old.graph.link("Marek", "owns", "search").created < frozen.now


def test_its_rules_packs_and_tokens_still_hold(frozen):
    with frozen.open() as old:
        assert old.guard.check("git push --force", tool="Bash", project="shop").action == "deny"
        old.settings["reference_facts"] = True
        assert old.search("how long is a furlong?")[0].memory.pack == "units"
    compartment.unlock(frozen.passphrase, frozen.path, keyfile=frozen.keyfile)
    try:
        bearer = compartment.connect(frozen.path, token=frozen.expected["token"])
        assert [memory.text for memory in bearer.list()] == ["Ticket OPS-417 tracks the outage."]
    finally:
        compartment.lock(frozen.path)


def test_it_takes_a_write_and_a_merge(frozen, vault, clock, path, passphrase):
    clock.now = frozen.now
    vault.store("The ferry leaves at noon.")
    with frozen.open() as old:
        old.store("The kettle is descaled monthly.")
        assert old.merge(path, passphrase, own_passphrase=frozen.passphrase).added == {"memories": 1}
    with frozen.open() as old:
        assert "kettle" in old.search("how often is the kettle cleaned?")[0].memory.text
        assert "ferry" in old.search("when does the boat go?")[0].memory.text
        assert old.verify(head=frozen.expected["head"]).problems == ()


def test_it_merges_whole_into_a_new_vault(frozen, vault, clock, passphrase):
    clock.now = frozen.now
    vault.merge(frozen.path, frozen.passphrase, keyfile=frozen.keyfile, own_passphrase=passphrase)
    frozen.assert_held_by(vault)


def test_its_export_imports_whole_into_a_new_vault(frozen, vault, clock, passphrase):
    clock.now = frozen.now
    assert import_file(vault, frozen.folder / "export.jsonl", passphrase=passphrase).skipped == []
    frozen.assert_held_by(vault)
