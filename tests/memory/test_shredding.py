import random
import re
import subprocess
import sys

import pytest

from compartment import Closed, Vault
from compartment.memory import chores
from compartment.memory.shred import finish_shred
from compartment.storage.database import Database
from compartment.storage.rewrite import owed_through
from compartment.storage.transactions import Passage
from storage.pages import decrypted


def holds(path, passphrase, word):
    return any(word.encode() in page.lower() for page in decrypted(path, passphrase))


def test_no_page_holds_a_shredded_word(filled, vault, path, passphrase):
    id = vault.store("The vault code is xylophonq.", tags=["quokkatag"], source="wombatmail").memory.id
    vault.edit(id, text="The vault code is zebraphonq.")
    vault.graph.link("Numbatcorp", "keeps", "zebraphonq", memory=id)
    assert vault.search("zebraphonq")
    words = ["ylophonq", "ebraphonq", "quokkatag", "wombatmail", "numbatcorp"]
    assert all(holds(path, passphrase, word) for word in words)
    vault.forget(id, shred=True)
    assert [word for word in words if holds(path, passphrase, word)] == []
    assert holds(path, passphrase, "server 42 listens")


def test_a_merge_carries_a_shred_to_the_other_files_pages(vault, another, path, passphrase):
    id = vault.store("The vault code is xylophonq.").memory.id
    laptop = another("laptop", copy_of=vault)
    laptop.forget(id, shred=True)
    assert vault.merge(laptop.status().path, passphrase).erased == {"memories": 1}
    assert not holds(path, passphrase, "ylophonq")


def scrubs(vault):
    return vault.audit.log(action="scrub").total


def cut_short(monkeypatch, shred):
    def locked(_database):
        raise Closed("The vault was locked.")

    with monkeypatch.context() as patch:
        patch.setattr(Database, "scrub", locked)
        with pytest.raises(Closed):
            shred()


@pytest.mark.parametrize("by_merge", [False, True])
def test_the_next_open_finishes_a_shred_that_was_cut_short(
    vault, another, path, passphrase, monkeypatch, by_merge
):
    id = vault.store("The vault code is xylophonq.").memory.id
    if by_merge:
        laptop = another("laptop", copy_of=vault)
        laptop.forget(id, shred=True)
        cut_short(monkeypatch, lambda: vault.merge(laptop.status().path, passphrase))
    else:
        cut_short(monkeypatch, lambda: vault.forget(id, shred=True))
    assert holds(path, passphrase, "ylophonq")
    for _ in range(2):
        with Vault.open(path, passphrase) as again:
            assert not holds(path, passphrase, "ylophonq")
            assert scrubs(again) == 1


def test_the_keeper_finishes_one_once_no_reader_is_in_the_way(vault, path, passphrase, monkeypatch):
    first, second = (vault.store(f"The code is {word}.").memory.id for word in ("wombatq", "xylophonq"))
    vault.forget(first, shred=True)
    with vault._session.read() as snapshot:
        snapshot.select("memories")
        cut_short(monkeypatch, lambda: vault.forget(second, shred=True))
        chores.look_after(vault._session)
        assert scrubs(vault) == 1
    chores.look_after(vault._session)
    assert scrubs(vault) == 2
    assert not holds(path, passphrase, "ylophonq")


def test_an_open_does_not_scan_the_log_for_shreds(vault):
    with vault._session.read() as snapshot:
        asked = []
        snapshot.db.set_trace_callback(asked.append)
        owed_through(snapshot.db)
        snapshot.db.set_trace_callback(None)
        (plan,) = snapshot.db.execute(f"EXPLAIN QUERY PLAN {asked[0]}")
    assert "changes_by_shredding" in plan["detail"]


def test_nor_does_a_vault_with_many_segments_and_much_churn(vault, path, passphrase):
    """Rows go in without the model, by the thousand: only about one word in 400 would leave a trace."""
    chance, session, words = random.Random(1), vault._session, {}
    fixed = {"namespace": "main", "created": 1}
    memory = {
        **fixed,
        "digest": 0,
        "kind": "fact",
        "importance": 0,
        "discovered": "2031-01-01",
        "confirmed": 1,
    }
    for _ in range(100):
        with session.write() as transaction:
            for _ in range(20):
                word = "zq" + "".join(chance.choices("bcdfghjklmnpqrtvwxz", k=10))
                text = f"{word} {'pad ' * chance.randrange(60)}"
                row = transaction.insert(
                    "memories", {**memory, "text": text}, "store", [Passage(0, 1, word, 1, b"")]
                )
                words[row["id"]] = word
    with session.read() as snapshot:
        assert snapshot.db.execute("SELECT count(DISTINCT segid) FROM memories_words_idx").fetchone()[0] > 3
    gone = set()
    for _ in range(10):
        with session.write() as transaction:
            for id in chance.sample(list(words), 100):
                row = transaction.find("memories", id, "memory")
                transaction.update("memories", row, {"source": "s" * chance.randrange(200)}, "edit")
            for id in chance.sample(list(words), 130):
                transaction.erase("memories", transaction.find("memories", id, "memory"))
                gone.add(words.pop(id))

    def traces():
        pages = b"".join(decrypted(path, passphrase)).decode("latin-1")
        tails = set(re.findall(r"(?=([b-z]{7}))", pages))
        with session.read() as snapshot:
            starts = [
                term[1:].decode() for (term,) in snapshot.db.execute("SELECT term FROM memories_words_idx")
            ]
        return (
            [word for word in gone if word[-7:] in tails],
            [start for start in starts if not any(word.startswith(start) for word in words.values())],
        )

    session.engine.database.checkpoint()
    assert any(traces())
    finish_shred(session)
    assert traces() == ([], [])
    assert vault.verify().ok


def test_a_vault_too_large_to_rewrite_in_memory_still_opens(vault, path, passphrase):
    for filler in "abcd":
        vault.artifacts.put(filler * (4 << 20))
    id = vault.store("The vault code is xylophonq.").memory.id
    vault.close()
    # SQLite's limit holds for a whole process, and cannot be lifted.
    program = """
import sys, sqlcipher3, compartment
sqlcipher3.connect(":memory:").execute("PRAGMA hard_heap_limit = 10000000")
try:
    compartment.Vault.open(*sys.argv[1:3]).forget(sys.argv[3], shred=True)
except compartment.VaultError as error:
    print(error.message[:12])
print(compartment.Vault.open(*sys.argv[1:3]).status().memories)
"""
    said = subprocess.check_output([sys.executable, "-c", program, path, passphrase, id], text=True)
    assert said.splitlines() == ["It is erased", "0"]
    with Vault.open(path, passphrase) as again:
        assert scrubs(again) == 1


def test_a_large_vault_opens_without_a_rewrite(vault, path, passphrase, monkeypatch):
    with vault._session.write() as transaction:
        transaction.log("shred")
    monkeypatch.setattr("compartment.memory.shred._MAX_BYTES_AT_OPENING", path.stat().st_size - 1)
    with Vault.open(path, passphrase) as opened:
        assert opened.audit.log(limit=1)[0].action == "shred"
        opened.expire()
        assert opened.audit.log(limit=1)[0].action == "scrub"
