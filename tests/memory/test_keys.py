import pytest

from compartment import Conflict, InvalidInput, TooLarge, Vault
from compartment_integrations.importers import import_file

METADATA = {"z": [1, 2.5, None, True], "$": {"é": "\0\ud800"}, "a": ""}


def test_a_key_names_one_slot_with_a_history(either):
    first = either.store("The theme is dark.", key="theme").memory
    stored = either.store("The theme is light.", key="theme")
    assert [old.id for old in stored.replaced] == [first.id]
    assert either.store("The theme is light.", key="theme").status == "duplicate"
    either.store("The theme is dark.", key="theme")
    (now,) = either.list(key="theme")
    assert [it.text[13:] for it in either.history(now.id)] == ["dark.", "light.", "dark."]
    with pytest.raises(Conflict, match="key holds"):
        either.restore(stored.memory.id)


def test_two_keys_hold_one_text_and_no_guess_touches_them(either):
    ids = {either.store("The office is in Graz.", key=key).memory.id for key in ("a", "b", None)}
    either.store("We moved the office from Graz to Linz.", key="c")
    assert len(ids) == 3
    either.store("We moved the office to Wels.")
    assert [(it.key, it.outdated_by) for it in either.list(key_prefix="")] == [
        ("c", None),
        ("b", None),
        ("a", None),
    ]


def test_metadata_comes_back_as_given_and_filters(vault):
    memory = vault.store("Lunch is at noon.", metadata=METADATA).memory
    vault.store("Dinner is at eight.", metadata={"a": "", "on": 1})
    assert list(vault.get(memory.id).metadata.items()) == list(METADATA.items())
    assert len(vault.list(metadata={"a": ""})) == 2
    assert vault.list(metadata={"on": True}) == []
    assert [
        hit.memory.id for hit in vault.search("meals", metadata={"z": METADATA["z"]}, min_relevance=0)
    ] == [memory.id]


@pytest.mark.parametrize("metadata", [{1: 2}, {"a": float("nan")}, {"a": (1,)}, {"a": b""}, [1]])
def test_what_is_not_json_is_refused(vault, metadata):
    with pytest.raises(InvalidInput, match="metadata"):
        vault.store("Lunch is at noon.", metadata=metadata)


def test_both_survive_export_merge_and_sync(vault, another, passphrase, tmp_path):
    laptop = another("laptop")
    laptop.store("The theme is dark.", key="theme")
    vault.store_many(
        {"text": "The theme is light.", "key": key, "metadata": {"v": key}} for key in ("theme", "b")
    )
    vault.transfer.export(tmp_path / "all.jsonl", passphrase)
    import_file(imported := another("imported"), tmp_path / "all.jsonl")
    laptop.merge(vault.status().path, passphrase)
    vault.sync(tmp_path / "carried")
    with Vault.join(tmp_path / "carried", tmp_path / "joined.vault", passphrase) as joined:
        for copy in (imported, laptop, joined):
            assert {it.key: it.metadata for it in copy.list()} == {"theme": {"v": "theme"}, "b": {"v": "b"}}
    assert [it.text for it in laptop.list(state="superseded")] == ["The theme is dark."]


def test_the_command_line(unlocked, cli):
    id = cli("store", "The theme is dark.", "--key", "theme", "--metadata", '{"v": 1}', "--json")["memory"][
        "id"
    ]
    assert '{"v": 1}' in cli("get", id)
    assert "key theme" in cli("list", "--metadata", '{"v": 1}')
    assert "JSON object" in cli("list", "--metadata", "v=1", status=2)


def test_both_survive_a_csv_export_whose_import_replaces_nothing(vault, another, passphrase, tmp_path):
    keys = ["theme", " theme", "007", '"', "=a\r\nb", "n/a", None]
    vault.store_many({"text": "The theme is dark.", "key": key, "metadata": METADATA} for key in keys)
    vault.store("- The lift is slow.\n- The stairs are steep.", key="list")
    vault.transfer.export(file := tmp_path / "all.csv", passphrase)
    imported = another("imported")
    assert import_file(imported, file, dry_run=True).added == {"memories": 8}
    import_file(imported, file)
    assert {it.key: (it.text, it.metadata) for it in imported.list()} == {
        it.key: (it.text, it.metadata) for it in vault.list()
    }
    assert import_file(imported, file).known == 8
    (light := another("light")).store("The theme is light.", key="theme")
    assert "key holds another value" in import_file(light, file).skipped[0].reason
    assert [it.text for it in light.list(key="theme")] == ["The theme is light."]


@pytest.mark.parametrize("name", ["all.csv", "all.jsonl"])
def test_a_keys_value_may_be_any_text_in_an_edited_export_too(vault, passphrase, tmp_path, name):
    vault.edit(vault.store("- The lift is slow.\n- The stairs are steep.", key="list").memory.id, pinned=True)
    vault.transfer.export(file := tmp_path / name, passphrase)
    file.write_bytes(file.read_bytes().replace(b"slow", b"fast"))
    assert import_file(vault, file).updated == 1
    assert "fast" in vault.list(key="list")[0].text


@pytest.mark.parametrize("keep_newer", [True, False])
@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("text", ["The theme is light.", "The theme is dark."])
def test_values_stored_apart_wait_for_review(vault, another, passphrase, text, shared, keep_newer):
    if shared:
        vault.store("The theme is plain.", key="theme")
    laptop = another("laptop", copy_of=vault)
    older = vault.store("The theme is dark.", key="theme", metadata={"v": 1}, expires="2w").memory
    newer = laptop.store(text, key="theme", metadata={"v": 2}).memory
    (rehearsed,) = vault.merge(laptop.status().path, passphrase, dry_run=True).rivals
    assert not vault.review.list()
    (question,) = vault.merge(laptop.status().path, passphrase).rivals
    assert (question.id, question.older.id, question.newer.id) == (rehearsed.id, older.id, newer.id)
    assert [it.id for it in vault.list(key="theme")] == [newer.id]
    assert [it.id for it in laptop.merge(vault.status().path, passphrase).rivals] == [question.id]

    vault.review.answer(question.id, keep_newer)
    assert not laptop.merge(vault.status().path, passphrase).rivals
    chosen = newer if keep_newer else older
    for copy in (vault, laptop):
        (held,) = copy.list(key="theme")
        assert (held.text, held.metadata, held.expires) == (chosen.text, chosen.metadata, chosen.expires)
        assert not copy.review.list()


def test_a_sync_names_rival_values_until_a_new_one_is_stored(vault, passphrase, tmp_path):
    vault.sync(tmp_path / "carried")
    with Vault.join(tmp_path / "carried", tmp_path / "joined.vault", passphrase) as laptop:
        vault.store("The theme is dark.", key="theme")
        laptop.store("The theme is light.", key="theme")
        vault.sync()
        assert laptop.sync(dry_run=True).received.rivals
        assert laptop.sync().received.rivals
        assert vault.sync().received.rivals
        for editor in (vault, laptop, vault):
            editor.store(f"The theme is number {len(editor.list(state='superseded'))}.", key="theme")
            assert not any(it.sync().received.rivals for it in (editor, vault, laptop))
            assert not vault.review.list() + laptop.review.list()


def test_a_key_beyond_its_limit_is_too_large(vault):
    with pytest.raises(TooLarge, match="2,000"):
        vault.store("The theme is dark.", key="k" * 2001)


def test_an_answer_closes_a_question_whose_newer_value_is_gone(vault, another, passphrase):
    laptop = another("laptop")
    vault.store("The theme is dark.", key="theme")
    laptop.store("The theme is light.", key="theme")
    (question,) = vault.merge(laptop.status().path, passphrase).rivals
    laptop.store("The theme is sepia.", key="theme")
    vault.merge(laptop.status().path, passphrase)
    vault.review.answer(question.id, False)
    assert ([it.text for it in vault.list()], vault.review.list()) == (["The theme is dark."], [])
