"""An export that the user edited comes back as edits."""

import csv
import json

import pytest

from compartment_integrations.importers import import_file

PORTO, BRAGA = "Ines lives in Porto.", "Ines lives in Braga."


class Export:
    def __init__(self, path):
        self.path, self.is_csv = path, path.suffix == ".csv"

    def rewrite(self, change):
        """Give `change` each memory's row, and put the fields that it returns in their place."""
        with self.path.open(encoding="utf-8-sig", newline="") as lines:
            rows = list(csv.DictReader(lines) if self.is_csv else map(json.loads, lines))
        rows = [row | change(row) if self.is_csv or row.get("table") == "memories" else row for row in rows]
        with self.path.open("w", encoding="utf-8", newline="") as lines:
            if self.is_csv:
                csv.writer(lines).writerows([rows[0].keys(), *(row.values() for row in rows)])
            else:
                lines.writelines(json.dumps(row) + "\n" for row in rows)
        return self.path

    def setting(self, **fields):
        return self.rewrite(lambda row: {} if row.get("revision_of") else fields)


@pytest.fixture(params=["export.jsonl", "export.csv"])
def export(request, vault, tmp_path, passphrase):
    return lambda: Export(vault.transfer.export(tmp_path / request.param, passphrase, overwrite=True).path)


def texts(memories):
    return sorted(memory.text for memory in memories)


def test_every_edited_text_keeps_its_id_and_its_history(vault, export):
    before = [each.memory for each in vault.store_many(f"Rack {number} is in use." for number in range(20))]
    file = export().rewrite(lambda row: {"text": row["text"].replace("in use", "empty")})

    assert import_file(vault, file, dry_run=True).updated == 20
    assert texts(vault.list(limit=50)) == texts(before)
    report = import_file(vault, file)

    assert (report.updated, report.added, report.skipped, report.left_out) == (20, {}, [], {})
    for memory in before:
        assert vault.get(memory.id).text == (new := memory.text.replace("in use", "empty"))
        assert texts(vault.history(memory.id)) == [new, memory.text]
    assert vault.search("Rack 7 empty")[0].memory.text == "Rack 7 is empty."
    again = import_file(vault, file)
    assert (again.updated, again.added, again.skipped) == (0, {}, [])


def test_only_the_fields_that_were_edited_in_the_file_change(vault, export):
    id = vault.store(PORTO, tags=["people"], expires="1y", source="chat").memory.id
    file = export().setting(tags='["friends"]', expires=None, discovered="2020-02-03")
    vault.edit(id, text=BRAGA, source="letter")

    assert import_file(vault, file).updated == 1
    memory = vault.get(id)
    assert (memory.tags, memory.expires, str(memory.discovered)) == (("friends",), None, "2020-02-03")
    assert (memory.text, memory.source) == (BRAGA, "letter")


def test_a_file_may_be_edited_again_but_does_not_undo_a_later_edit(vault, export):
    id = vault.store(PORTO).memory.id
    exported = export()
    import_file(vault, exported.setting(text="Ines lives in Brag."))
    import_file(vault, exported.setting(text=BRAGA))
    vault.edit(id, text="Ines lives in Faro.")

    (skipped,) = import_file(vault, exported.path).skipped
    assert "was edited since" in skipped.reason
    assert vault.get(id).text == "Ines lives in Faro."
    assert len(vault.history(id)) == 4


def test_an_edit_that_cannot_be_made_is_named(vault, export):
    vault.forget(vault.store(BRAGA).memory.id, shred=True)
    kept, gone = (each.memory for each in vault.store_many([PORTO, "Tea at four."]))
    file = export().rewrite(lambda row: {"text": BRAGA if row["id"] == kept.id else "Tea at five."})
    vault.forget(gone.id)

    reasons = " ".join(row.reason for row in import_file(vault, file).skipped)
    assert "You erased" in reasons
    assert "is in the bin" in reasons
    assert texts(vault.list()) == [PORTO]


def test_an_edit_that_went_into_another_vault_wins_the_merge(vault, other, export, passphrase, tmp_path):
    id = vault.store(PORTO, source="web").memory.id
    import_file(other, export().setting(text=BRAGA, source="chat"))
    vault.merge(tmp_path / "other.vault", passphrase)

    assert (vault.get(id).text, vault.get(id).source) == (BRAGA, "chat")
    assert texts(vault.history(id)) == [BRAGA, PORTO]


def test_an_edit_reaches_a_vault_that_holds_an_earlier_wording(vault, other, export):
    id = vault.store(PORTO).memory.id
    import_file(other, export().path)
    vault.edit(id, text="Ines lives in Faro.")
    import_file(other, export().setting(text=BRAGA))

    assert texts(other.list()) == [BRAGA]
    assert texts(other.history(id)) == [BRAGA, PORTO]


def test_an_export_of_an_earlier_release_takes_edits_of_its_texts(vault, export):
    edited, left = (each.memory.id for each in vault.store_many([PORTO, "Tea at four."]))
    file = export().rewrite(
        lambda row: (
            {"check": row["check"].partition(".")[0] if "table" in row else ""}
            | ({"text": BRAGA} if row["id"] == edited else {})
        )
    )
    vault.edit(left, text="Tea at five.")

    assert import_file(vault, file).skipped == []
    assert texts(vault.list()) == [BRAGA, "Tea at five."]


def test_a_round_trip_keeps_odd_tags_labels_and_dependencies(vault, other, export, file):
    source = file("settings.toml", "port = 80")
    text = "Write <private>a</private>\xa0to hide a."
    tags = ("lisbon, portugal", "a;b", "#1", "none", "[x]")
    stored = vault.store(text, tags=tags, source="n/a", depends_on=[source], expires="3d").memory
    path = export().path

    assert import_file(other, path).added["memories"] == 1
    assert other.get(stored.id) == vault.get(stored.id)
    assert import_file(vault, path).updated == 0
    source.write_text("port = 8080")
    assert other.get(stored.id).stale


def test_a_row_that_was_copied_in_a_spreadsheet_is_a_new_memory(vault, tmp_path, passphrase):
    vault.store(PORTO)
    path = vault.transfer.export(tmp_path / "export.csv", passphrase).path
    content = path.read_text("utf-8")
    path.write_text(content + content.splitlines()[-1].replace(PORTO, "Rui lives in Faro."), "utf-8")

    import_file(vault, path)
    assert texts(vault.list()) == [PORTO, "Rui lives in Faro."]
