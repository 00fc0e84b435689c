import csv
import json
import stat
import sys
from pathlib import Path

import pytest

from compartment import Conflict, FileUnusable, Forbidden, FormatTooNew, NotFound, WrongPassphrase
from compartment_integrations.importers import import_file


@pytest.fixture
def export(vault, tmp_path, passphrase):
    return lambda name="export.jsonl", **options: (
        vault.transfer.export(tmp_path / name, passphrase, **options).path
    )


def rewrite(path, change):
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    path.write_text("\n".join(json.dumps(change(row)) for row in rows))
    return path


def test_an_export_needs_the_passphrase_again(vault, tmp_path):
    with pytest.raises(WrongPassphrase):
        vault.transfer.export(tmp_path / "export.jsonl", "a guess")

    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_only_its_owner_can_read_an_export_even_over_an_open_file(export, file):
    file("export.jsonl", "").chmod(0o644)

    assert stat.S_IMODE(export(overwrite=True).stat().st_mode) == 0o600


def test_an_export_replaces_no_file_unasked_and_never_the_vault(vault, export, file, path, tmp_path):
    taken = file("export.jsonl", "mine")
    with pytest.raises(Conflict):
        export()
    for unusable in (path, tmp_path):
        with pytest.raises(FileUnusable):
            export(unusable, overwrite=True)

    assert (taken.read_text("utf-8"), vault.store("Still whole.").status) == ("mine", "stored")


def test_a_stopped_export_or_a_dry_run_leaves_no_plain_text(vault, export, tmp_path):
    def interrupt(done, total):
        raise KeyboardInterrupt

    vault.store("The gate code is 0417.")
    with pytest.raises(KeyboardInterrupt):
        export(progress=interrupt)
    export(dry_run=True)

    assert list(tmp_path.iterdir()) == []


def test_one_namespace_can_be_exported_alone(vault, other, export):
    vault.store_many(["At home.", {"text": "At work.", "namespace": "work"}])
    vault.graph.link("Ines", "lives in", "Porto")

    assert import_file(other, export(namespace="work")).added == {"memories": 1}
    with pytest.raises(NotFound):
        export("typo.jsonl", namespace="wrok")


def test_a_spreadsheet_can_run_no_cell_and_importing_gives_the_memories_back(vault, other, export):
    risky = [
        '=HYPERLINK("x")',
        "+1 from Ines",
        "-5 degrees",
        "@ines said so",
        "'=quoted",
        "'tis plain",
        "a;=1",
    ]
    vault.store_many(
        {"text": text, "source": "=1+1", "tags": ["@home", "b"], "expires": "2w"} for text in risky
    )
    vault.forget(vault.store("In the bin.").memory.id)
    with export("export.csv").open(encoding="utf-8-sig", newline="") as table:
        assert not [
            cell for row in csv.reader(table) for cell in row if cell.startswith(("=", "+", "-", "@"))
        ]
    assert ";=" not in Path(table.name).read_text("utf-8")
    import_file(other, table.name)

    assert set(other.list()) == set(vault.list())


def test_markdown_shows_stored_text_as_text(vault, export):
    vault.store("See ![a](http://b) and <script> in user_id.", source="*web*", discovered="2024-05-20")

    assert (
        "## 2024-05-20\n\n- See !\\[a\\](http://b) and \\<script\\> in user_id.  \n  *source: \\*web\\*"
        in export("export.md").read_text("utf-8")
    )


def test_an_old_export_undoes_nothing_that_came_after(vault, export):
    forgotten, shredded, edited = (stored.memory for stored in vault.store_many(["One.", "Two.", "Three."]))
    old = export()
    vault.forget(forgotten.id)
    vault.forget(shredded.id, shred=True)
    vault.edit(edited.id, "Four.")
    report = import_file(vault, old)

    assert (report.added, report.updated, [memory.text for memory in vault.list()]) == ({}, 0, ["Four."])


def test_a_later_export_brings_its_changes_but_erases_nothing(vault, other, export):
    old, shredded = (stored.memory for stored in vault.store_many(["The port is 8443.", "Two."]))
    import_file(other, export())
    vault.store("The port is 9443.", supersedes=[old.id])
    vault.forget(shredded.id, shred=True)
    report = import_file(other, export("later.jsonl"))

    assert sorted(memory.text for memory in other.list()) == ["The port is 9443.", "Two."]
    assert "erases nothing" in report.skipped[0].reason


def test_every_capability_can_use_its_restored_records(vault, other, export):
    ref = vault.artifacts.put({"cones": [6, 10]}, name="firings").ref
    vault.guard.add("Never wipe the disk.", pattern="mkfs", action="deny")
    vault.guard.check("mkfs /dev/sda")
    handoff = vault.handoffs.open("Glaze the mugs.")
    vault.conversations.add("chat", [{"speaker": "Ines", "text": "Order feldspar."}])
    assert import_file(other, export()).skipped == []

    assert other.artifacts.read(ref) == vault.artifacts.read(ref)
    assert other.artifacts.lookup("firings").ref == ref
    assert other.guard.check("mkfs /dev/sdb").alert
    assert list(other.handoffs.list()) == [handoff]
    assert other.conversations.search("feldspar")[0].turn.speaker == "Ines"


def test_a_text_that_both_vaults_hold_is_live_once(vault, other, export):
    for each in (vault, other):
        each.store("The kiln is hot.")
    import_file(other, export())

    assert len(other.list()) == 1


def test_changing_a_setting_by_import_needs_the_passphrase(vault, other, export, passphrase):
    other.settings["auto_lock_minutes"] = 5
    vault.settings["auto_lock_minutes"] = 500
    exported = export()
    with pytest.raises(Forbidden):
        import_file(other, exported)
    with pytest.raises(WrongPassphrase):
        import_file(other, exported, passphrase="a guess")
    assert other.settings["auto_lock_minutes"] == 5

    import_file(other, exported, passphrase=lambda: passphrase)
    assert other.settings["auto_lock_minutes"] == 500


def test_a_memory_may_be_edited_in_the_file_but_no_other_record(vault, other, export):
    vault.store("Ines lives in Porto.")
    vault.graph.link("Ines", "lives in", "Porto")
    report = import_file(
        other, rewrite(export(), lambda row: json.loads(json.dumps(row).replace("Porto", "Braga")))
    )

    assert other.store("Ines lives in Braga.").status == "duplicate"
    assert ["changed after the export" in row.reason for row in report.skipped] == [True]


@pytest.mark.parametrize(
    "damage",
    [
        {"tags": "a,b"},
        {"tags": "[1]"},
        {"discovered": "soon"},
        {"created": 2**62},
        {"kind": "rumour"},
        {"text": 5},
        {"id": None},
        {"source": [1]},
        {"table": "sqlite_schema"},
    ],
    ids=str,
)
def test_a_record_that_the_vault_could_not_read_is_skipped(vault, other, export, damage):
    vault.store_many(["Damaged.", "Whole."])
    report = import_file(
        other, rewrite(export(), lambda row: row | damage if row.get("text") == "Damaged." else row)
    )

    assert ([row.line for row in report.skipped], [memory.text for memory in other.list()]) == (
        [2],
        ["Whole."],
    )


def test_an_export_that_was_cut_short_is_noticed(vault, other, export):
    vault.store_many(["One.", "Two."])
    exported = export()
    exported.write_bytes(b"".join(exported.read_bytes().splitlines(keepends=True)[:-1]))

    assert "only 1" in import_file(other, exported).notices[0]


def test_an_export_of_a_later_version_is_refused(vault, export):
    with pytest.raises(FormatTooNew):
        import_file(vault, rewrite(export(), lambda row: row | {"version": 2}))
