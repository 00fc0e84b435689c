from compartment import Forbidden, InvalidInput, UnknownFormat


def test_import_reports_counts_and_each_skipped_row(cli, path, samples):
    assert cli("import", samples / "note.md", "--dry-run").splitlines()[-1].startswith("Would add 5 memories")
    assert cli("import", samples / "note.md").splitlines() == [
        "Skipped note.md, line 15: It is a link, not a fact: [Supplier](https://example.com/feldspar)",
        "Added 5 memories, 1 relation (Markdown). 1 row skipped.",
    ]
    again = cli("import", samples / "note.md", "--json")
    assert (again["added"], again["known"], again["skipped"][0]["line"]) == ({}, 6, 15)


def test_import_reads_standard_input(cli, path):
    assert cli("import", "-", "--json", input="One.\nTwo.\n")["added"] == {"memories": 2}


def test_an_unknown_format_has_its_own_exit_status(cli, path, file):
    assert "odd.json" in cli("import", file("odd.json", {"a": 1}), status=UnknownFormat.exit_status)


def test_export_must_be_told_that_plain_text_is_meant(cli, path, tmp_path):
    assert "--plaintext" in cli("export", tmp_path / "out.jsonl", status=InvalidInput.exit_status)
    assert list(tmp_path.iterdir()) == []


def test_both_ways_work_through_the_keeper_and_only_export_asks_again(
    cli, unlocked, samples, tmp_path, monkeypatch, passphrase
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COMPARTMENT_PASSPHRASE")
    cli("import", samples / "compartment4.jsonl")
    cli("import", samples / "compartment4-relations.json")
    cli("export", "out.jsonl", "--plaintext", status=Forbidden.exit_status)
    monkeypatch.setenv("COMPARTMENT_PASSPHRASE", passphrase)

    assert cli("export", "out.jsonl", "--plaintext", "--json")["counts"] == {"memories": 4, "relations": 2}
    assert cli("import", "out.jsonl", "--json")["known"] == 6
