"""The shortcuts that only a large vault takes must find what the plain ways find."""

import itertools
import shutil
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from compartment import Vault
from compartment.memory.tags import retag_keys
from compartment.search import hnsw
from compartment.search.hnsw import Hnsw
from compartment.search.vectors import Vectors

pytestmark = pytest.mark.slow

PEOPLE = "Ana Boris Chen Dana Emil Farah Goran Hana Ivan Jo Kofi Lena Milo Nora Omar Pia Raj"
DEEDS = "bought sold painted repaired lost found borrowed cleaned hid photographed insured measured"
THINGS = "bicycle piano kayak laptop violin tractor camera tent sofa drone ladder kettle telescope"
CLAIMS = [
    f"{person} {deed} a {thing} in {city}."
    for person, deed, thing, city in itertools.product(*map(str.split, [PEOPLE, DEEDS, THINGS, "Oslo Lima"]))
]
QUESTIONS = [
    f"Who {deed} a {thing}?" for deed in ("fixed", "purchased") for thing in ("bike", "couch", "computer")
]

needs_hnsw = pytest.mark.skipif(not hnsw.is_installed(), reason="the hnsw extra is not installed")


def answers(vault, **options):
    return [[hit.memory.text for hit in vault.search(question, **options)] for question in QUESTIONS]


def overlap(ours, theirs):
    return np.mean([len({*one} & {*other}) / len(other) for one, other in zip(ours, theirs, strict=True)])


def wait_for_graph(vault):
    deadline = time.monotonic() + 120
    while vault.search("bicycle") and vault.status().index != "hnsw":
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def filled(tmp_path_factory, blank_vault, passphrase):
    """The file, and what it answered while its index grew a batch at a time."""
    path = shutil.copy(blank_vault, tmp_path_factory.mktemp("large"))
    with Vault.open(path, passphrase) as vault:
        for start in range(0, len(CLAIMS), 1000):
            vault.store_many(
                {"text": text, "tags": [text[-5:-1].lower()]} for text in CLAIMS[start : start + 1000]
            )
            grown = answers(vault)
    return path, grown


@pytest.fixture
def large(filled, tmp_path, passphrase):
    with Vault.open(shutil.copy(filled[0], tmp_path), passphrase) as vault:
        yield vault


@pytest.fixture
def bold_graph(monkeypatch):
    """These claims have so much in common that none stands out, and the graph would leave all to the scan."""
    monkeypatch.setattr(hnsw, "_LEAST_COSINE", -1)


@pytest.fixture
def many_spans(monkeypatch):
    """Have this vault read as one of a hundred thousand memories is: by several connections."""
    monkeypatch.setattr("compartment.search.index._RECORDS_AT_ONCE", 100)
    monkeypatch.setattr("compartment.search.arrays.usable_cores", lambda: 3)


def test_a_write_during_the_reading_of_an_index_is_not_half_seen(large, many_spans, monkeypatch, passphrase):
    database, doomed = large._session.engine.database, CLAIMS[4000:4300]
    alongside = database.alongside

    def after_a_write(db, count):
        monkeypatch.setattr(database, "alongside", alongside)
        with Vault.open(database.path, passphrase) as other, other._session.write() as transaction:
            for row in transaction.select("memories", "key > 4000 AND key <= 4300"):
                transaction.erase("memories", row)
        return alongside(db, count)

    monkeypatch.setattr(database, "alongside", after_a_write)
    assert large.status().memories == len(CLAIMS)
    assert large.status().memories == len(CLAIMS) - len(doomed)
    assert large.search(CLAIMS[4400])[0].memory.text == CLAIMS[4400]


def test_an_index_read_in_bulk_answers_like_one_that_grew(filled, large, many_spans):
    assert answers(large) == filled[1]
    assert all("repaired a bicycle" in text for text in filled[1][0])
    assert large.stats().tags == {"lima": len(CLAIMS) // 2, "oslo": len(CLAIMS) // 2}


def test_common_words_together_find_their_one_memory(large):
    for claim in CLAIMS[::500]:
        assert large.search(claim.lower())[0].memory.text == claim


@pytest.mark.parametrize("share", [1, 0.3, 0.02])
@pytest.mark.parametrize("size", [9_000, 270_000])
def test_the_sign_scan_keeps_the_nearest_vectors(size, share):
    chance = np.random.default_rng(0)
    themes = chance.integers(-60, 60, (size // 20, 128), np.int8)
    rows = themes[chance.integers(len(themes), size=size)] + chance.integers(-40, 40, (size, 128), np.int8)
    vectors = Vectors(128)
    allowed = chance.random(size) < share
    allowed[-1] = True
    vectors.append(rows[:-10].tobytes())
    vectors.nearest(rows[0], allowed[:-10], 1)
    vectors.append(rows[-10:].tobytes())
    for row in allowed.nonzero()[0][-20:]:
        direction = rows[row].astype(np.float32)
        found = vectors.nearest(direction, allowed, 48)
        closest = vectors.nearest(direction, allowed, 10, by="exact")
        assert len(found) == 48
        assert allowed[found].all()
        assert np.isin(closest[vectors.unit(closest) @ vectors.unit([row])[0] > 0.6], found).all()


@pytest.mark.parametrize("graph", [False, pytest.param(True, marks=needs_hnsw)])
def test_the_nearest_vectors_are_found_where_none_stands_out(graph):
    chance = np.random.default_rng(0)
    vectors, allowed = Vectors(384), np.ones(6_000, np.bool_)
    vectors.append((20 * chance.standard_normal((len(allowed), 384))).astype(np.int8).tobytes())
    vectors.keep_graph(int(graph))
    while graph and not vectors.graph.ready:
        time.sleep(0.05)
    found = [
        np.isin(vectors.nearest(direction, allowed, 10, by="exact"), vectors.nearest(direction, allowed, 48))
        for direction in chance.standard_normal((100, 384), np.float32)
    ]
    assert np.mean(found) >= 0.98


def test_an_interrupt_while_signs_are_packed_hides_no_row(monkeypatch):
    def interrupt(*_arguments, **_options):
        raise KeyboardInterrupt

    rows = np.random.default_rng(0).integers(-100, 100, (9_100, 128), np.int8)
    vectors, allowed = Vectors(128), np.ones(len(rows), np.bool_)
    vectors.append(rows[:-100].tobytes())
    with monkeypatch.context() as patch:
        patch.setattr("compartment.search.vectors.BitIndex._pack", interrupt)
        with pytest.raises(KeyboardInterrupt):
            vectors.nearest(rows[0], allowed[:-100], 1)
    vectors.append(rows[-100:].tobytes())
    assert vectors.nearest(rows[5].astype(np.float32), allowed, 1).tolist() == [5]


def test_a_small_vault_is_scanned(large):
    large.search("bicycle")
    assert (large.status().index, large.status().index_progress) == ("scan", None)


@needs_hnsw
def test_the_graph_finds_what_the_scan_finds(large, bold_graph, tmp_path, monkeypatch):
    large.store_many({"text": text, "tags": ["oslo"]} for text in CLAIMS[1::6])
    scanned = answers(large), answers(large, tags=["oslo"])
    files = set(tmp_path.iterdir())
    large.settings["hnsw_from"] = 1000
    wait_for_graph(large)
    monkeypatch.delattr("compartment.search.vectors.BitIndex.closest")
    assert overlap(answers(large), scanned[0]) > 0.95
    assert overlap(answers(large, tags=["oslo"]), scanned[1]) > 0.95
    assert set(tmp_path.iterdir()) - files <= {tmp_path / "memory.vault-receipt"}
    large.settings["hnsw_from"] = 0
    monkeypatch.undo()
    assert answers(large) == scanned[0]
    assert large.status().index == "scan"


@needs_hnsw
def test_the_graph_follows_writes_and_narrow_filters(large, bold_graph):
    large.settings["hnsw_from"] = 1000
    wait_for_graph(large)
    new = large.store("The greenhouse tomatoes need water daily.", tags=["garden"]).memory
    assert large.search("vegetable irrigation", min_relevance=0)[0].memory.id == new.id
    assert [hit.memory.id for hit in large.search("bike", tags=["garden"], min_relevance=0)] == [new.id]

    large.store_many(f"Parcel {number} left the depot." for number in range(1100))
    wait_for_graph(large)
    assert large.search("vegetable irrigation", min_relevance=0)[0].memory.id == new.id

    large.forget(new.id, shred=True)
    wait_for_graph(large)
    assert new.id not in [hit.memory.id for hit in large.search("vegetable irrigation", min_relevance=0)]
    graph = large._session.engine._indexes["memories"][0].vectors.graph._graph
    assert graph.get_items([len(CLAIMS) - 1, len(CLAIMS)]).any(axis=1).tolist() == [True, False]


@needs_hnsw
@pytest.mark.parametrize("sound", [True, False])
def test_retag_leaves_the_scan_only_for_a_graph_that_agrees_with_it(large, bold_graph, monkeypatch, sound):
    monkeypatch.setattr("compartment.search.vectors._CHECKS", 10)
    untagged = large.store_many(claim.replace(" in ", " near ") for claim in CLAIMS[::8])
    keys = range(len(CLAIMS) + 1, len(CLAIMS) + len(untagged) + 1)
    scanned = retag_keys(large._session, keys, dry_run=True)
    large.settings["hnsw_from"] = 1000
    wait_for_graph(large)
    asked = []

    def shortlist(graph, direction, *rest, search=Hnsw.shortlist):
        asked.append(direction)
        return search(graph, direction if sound else -direction, *rest)

    monkeypatch.setattr(Hnsw, "shortlist", shortlist)
    retagged = retag_keys(large._session, keys, dry_run=True)
    assert (len(asked) > len(keys) / 2) == sound
    assert len({*retagged} & {*scanned}) / len(scanned) >= (0.98 if sound else 1)


@needs_hnsw
def test_the_graph_is_built_anew_after_much_is_erased(large, bold_graph):
    large.settings["hnsw_from"] = 1000
    wait_for_graph(large)
    large.forget_many(tags=["lima"], shred=True)
    assert (large.status().index, large.status().index_progress) == ("scan", None)
    wait_for_graph(large)
    assert all(text.endswith("Oslo.") for found in answers(large) for text in found)


@needs_hnsw
def test_closing_the_vault_ends_the_building(large):
    large.settings["hnsw_from"] = 1000
    assert large.search("bicycle")
    assert large.status().index == "scan"
    assert large.status().index_progress < 1
    large.close()
    assert "hnsw" not in [thread.name for thread in threading.enumerate()]


@needs_hnsw
def test_a_program_may_end_while_the_graph_is_built(filled, tmp_path, passphrase):
    program = (
        "import atexit, sys, compartment; vault = compartment.Vault.open(*sys.argv[1:]);"
        "vault.settings['hnsw_from'] = 1000; vault.search('bicycle');"
        "atexit.register(lambda: print(vault.status().index))"
    )
    command = [sys.executable, "-c", program, shutil.copy(filled[0], tmp_path), passphrase]
    assert subprocess.check_output(command, text=True, timeout=120).strip() == "scan"


@pytest.mark.parametrize(
    "later",
    [
        "atexit.register(work)",
        "threading.Thread(target=lambda: (threading.main_thread().join(), work())).start()",
    ],
)
def test_a_vault_serves_after_the_main_thread_has_returned(filled, tmp_path, passphrase, later):
    program = f"""
import atexit, sys, threading, compartment
def work():
    with compartment.Vault.open(*sys.argv[1:]) as vault:
        vault.settings["hnsw_from"] = 1000
        sys.modules["compartment.search.arrays"]._FEW = 1
        print(vault.search({CLAIMS[-1]!r})[0].memory.text)
{later}
"""
    command = [sys.executable, "-c", program, shutil.copy(filled[0], tmp_path), passphrase]
    assert subprocess.check_output(command, text=True, timeout=120).strip() == CLAIMS[-1]


def test_a_broken_hnswlib_leaves_the_scan(large, filled, monkeypatch):
    monkeypatch.setattr(hnsw, "is_installed", lambda: True)
    monkeypatch.setitem(sys.modules, "hnswlib", None)
    large.settings["hnsw_from"] = 1000
    assert answers(large) == filled[1]
    assert (large.status().index, large.status().index_progress) == ("scan", None)
