import subprocess
import sys

import pytest

import compartment
from compartment import Conflict, InvalidInput, ModelMismatch, ModelUnavailable, Vault
from compartment.embedding.embedder import Embedder
from compartment.reindex import rebuild, vectors
from compartment.storage import migrations

FACTS = [
    "The staging API listens on port 8443.",
    "Dana is allergic to peanuts.",
    "Backups are kept for ninety days.",
    "The office moves in January.",
    "周五把缓存迁到新机房。",
    "Invoices go out on the first of the month.",
    "The cat is called Miso.",
]
ALLERGY = "which food makes somebody ill?"


class Stop(Exception):
    pass


@pytest.fixture
def filled(vault, monkeypatch):
    monkeypatch.setattr(vectors, "_BATCH_PASSAGES", 2)
    monkeypatch.setattr(rebuild, "_BATCH_RECORDS", 3)
    vault.store_many(FACTS)
    return vault


def sql(vault, statement, *values):
    with vault._session.engine.database.write() as db:
        return [tuple(row) for row in db.execute(statement, values)]


def vector_sizes(vault):
    return [size for (size,) in sql(vault, "SELECT length(vector) FROM memories_vectors")]


def first(vault, query):
    return vault.search(query, min_relevance=0)[0]


def after_first_batch(action):
    """Return a `progress` that acts once, when the first vectors have been written."""
    pending = [action]
    return lambda done, total: done > len(FACTS) and pending and pending.pop()()


def stop():
    raise Stop


def cut_short(vault, **arguments):
    with pytest.raises(Stop):
        vault.reindex(**arguments, progress=after_first_batch(stop))


def test_a_healthy_vault_needs_nothing(filled):
    done = filled.reindex()
    assert (done.passages, done.rekeyed, done.embedded, done.model) == (len(FACTS), 0, 0, "english")


def test_an_empty_vault_can_change_its_model(vault, installed):
    assert vault.reindex(model="multilingual").embedded == 0
    assert vault.status().model == "multilingual"


def test_lost_keywords_passages_and_vectors_are_made_again(filled):
    assert first(filled, ALLERGY).memory.text == FACTS[1]
    before = [sql(filled, f"SELECT * FROM memories_{part}") for part in ("passages", "postings")]
    sql(filled, "UPDATE memories_passages SET terms = 'outdated' WHERE terms LIKE '%8443%'")
    sql(filled, "DELETE FROM memories_passages WHERE terms LIKE '%miso%'")
    sql(filled, "DELETE FROM memories_vectors WHERE key % (1 << 52) = 2 << 12")
    sql(filled, "INSERT INTO memories_words (memories_words) VALUES ('delete-all')")
    done = filled.reindex()
    assert (done.rekeyed, done.embedded) == (2, 2)
    assert [sql(filled, f"SELECT * FROM memories_{part}") for part in ("passages", "postings")] == before
    assert first(filled, ALLERGY).memory.text == FACTS[1]


def test_a_model_change_covers_every_window_and_drops_the_old_vectors(filled, installed):
    filled.settings["max_memory_chars"] = 0
    filled.store("the long report goes on and on " * 50)
    count = len(vector_sizes(filled))
    done = filled.reindex(re_embed=True, model="multilingual")
    assert (done.previous_model, done.model, done.embedded) == ("english", "multilingual", count)
    assert count > len(FACTS) + 1
    assert vector_sizes(filled) == [installed.dimensions] * count
    assert first(filled, FACTS[4]).why["meaning"] > 0


def test_any_searchable_table_is_covered_with_its_headings(path, passphrase, installed):
    schema = (
        "CREATE TABLE letters (key INTEGER PRIMARY KEY, id, changed, who, text, heading AS (who || ': '));\n"
        + (migrations.SCHEMA / "searchable.sql").read_text().format(table="letters")
    )
    with Vault.open(path, passphrase) as vault:
        for statement in schema.split(";\n"):
            sql(vault, statement)
        sql(vault, "INSERT INTO letters VALUES (1, 'a', 0, 'Dana', 'See you at noon.')")
    with Vault.open(path, passphrase) as vault:
        vault.reindex(model="multilingual")
        [[due]] = vault._session.engine.passages(["See you at noon."], ["Dana: "])
        assert sql(vault, "SELECT terms, vector FROM letters_passages, letters_vectors") == [
            (due.terms, due.vector)
        ]


def test_a_dry_run_counts_and_changes_nothing(filled, installed):
    before = filled.status()
    assert filled.reindex(model="multilingual", dry_run=True).embedded == len(FACTS)
    assert filled.status() == before
    assert filled._model_advice() is None


def test_a_run_that_is_cut_short_leaves_the_old_model_working_and_is_resumed(filled, installed):
    cut_short(filled, model="multilingual")
    assert filled.status().model == "english"
    assert first(filled, ALLERGY).memory.text == FACTS[1]
    assert "--model multilingual" in filled._model_advice()
    done = filled.reindex(model="multilingual")
    assert (done.resumed, done.embedded) == (2, len(FACTS) - 2)
    assert filled._model_advice() is None


def test_a_killed_process_is_resumed(path, passphrase):
    with Vault.open(path, passphrase) as vault:
        vault.store_many(f"Server {number} is in the basement." for number in range(140))
        program = (
            "import os, sys, compartment\n"
            "compartment.Vault.open(*sys.argv[1:])"
            ".reindex(re_embed=True, progress=lambda done, _: done > 140 and os._exit(9))"
        )
        assert subprocess.run([sys.executable, "-c", program, path, passphrase], check=False).returncode == 9
        assert first(vault, "cellar").why["meaning"] == 1
        done = vault.reindex(re_embed=True)
        assert (done.resumed, done.embedded) == (128, 12)
        assert len(vector_sizes(vault)) == 140


def test_naming_the_present_model_gives_up_an_unfinished_change(filled, installed):
    before = vector_sizes(filled)
    cut_short(filled, model="multilingual")
    assert filled.reindex(model="english").embedded == 0
    assert vector_sizes(filled) == before
    assert filled._model_advice() is None


def test_a_later_run_for_another_model_takes_over(filled, installed):
    with pytest.raises(Conflict, match="taken over"):
        filled.reindex(
            model="multilingual", progress=after_first_batch(lambda: filled.reindex(model="english"))
        )
    assert installed.dimensions not in vector_sizes(filled)


@pytest.mark.parametrize("arrivals", [1, 40])
def test_what_is_stored_just_before_the_switch_gets_a_vector(filled, installed, arrivals):
    pending = [f"Late arrival number {number}." for number in range(arrivals)]

    def store_after_the_last_batch(done, total):
        if done == 2 * len(FACTS) and pending:
            filled.store_many(pending)
            pending.clear()

    filled.reindex(model="multilingual", progress=store_after_the_last_batch)
    assert vector_sizes(filled) == [installed.dimensions] * (len(FACTS) + arrivals)


def once_after_embedding(monkeypatch, wanted, action):
    embed, pending = Embedder.embed, [action]

    def embed_then_act(self, texts):
        result = embed(self, texts)
        if wanted in texts and pending:
            pending.pop()()
        return result

    monkeypatch.setattr(Embedder, "embed", embed_then_act)


def test_what_is_shredded_meanwhile_leaves_no_vector(filled, installed, monkeypatch):
    ids = [first(filled, text).memory.id for text in (FACTS[0], FACTS[2])]
    once_after_embedding(monkeypatch, FACTS[2], lambda: [filled.forget(id, shred=True) for id in ids])
    filled.reindex(model="multilingual")
    assert len(vector_sizes(filled)) == len(FACTS) - 2


def test_a_search_and_a_store_that_straddle_the_switch_follow_it(
    filled, installed, path, passphrase, monkeypatch
):
    with Vault.open(path, passphrase) as other:
        once_after_embedding(monkeypatch, "cat Miso", lambda: other.reindex(model="multilingual"))
        assert first(filled, "cat Miso").memory.text == FACTS[6]
        once_after_embedding(monkeypatch, "Lunch is at noon.", lambda: other.reindex(model="english"))
        filled.store("Lunch is at noon.")
    assert first(filled, "midday meal").memory.text == "Lunch is at noon."


def test_old_vectors_left_by_a_kill_after_the_switch_are_cleared_by_the_keeper(
    filled, installed, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(vectors, "delete_retired", lambda session: None)
        filled.reindex(model="multilingual")
    assert len(vector_sizes(filled)) == 2 * len(FACTS)
    vectors.clear_up(filled._session)
    assert vector_sizes(filled) == [installed.dimensions] * len(FACTS)


def test_a_vault_of_other_weights_is_refused_until_it_is_embedded_again(filled):
    sql(filled, "UPDATE models SET sha256 = ?", "0" * 64)
    with pytest.raises(ModelMismatch, match="reindex --re-embed"):
        filled.search(ALLERGY)
    filled.reindex(re_embed=True)
    assert first(filled, ALLERGY).memory.text == FACTS[1]


def test_a_model_that_is_unknown_or_absent_changes_nothing(filled, tiny):
    before = filled.status()
    with pytest.raises(InvalidInput, match="Choose from"):
        filled.reindex(model="klingon")
    with pytest.raises(ModelUnavailable, match="models install multilingual"):
        filled.reindex(model="multilingual")
    assert filled.status() == before


def test_the_command_works_through_the_keeper(unlocked, cli):
    compartment.connect().store_many(FACTS)
    assert "Would embed 7 passages" in cli("reindex", "--re-embed", "--dry-run")
    assert cli("reindex", "--re-embed", "--json")["embedded"] == len(FACTS)
    assert first(compartment.connect(), ALLERGY).memory.text == FACTS[1]
