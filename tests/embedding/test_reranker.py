import shutil
import time

import pytest

from compartment import ModelUnavailable
from compartment.embedding import reranker
from compartment.embedding.reranker import Reranker, can_read, shared_reranker

QUERY = "How many people live in Berlin?"
ANSWER = "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers."
NEAR = "Berlin is well known for its museums."


def test_scores_are_those_of_the_publishers_float_model():
    assert shared_reranker().score(QUERY, [ANSWER, NEAR]) == pytest.approx([8.607, -4.320], abs=0.5)


def test_a_score_does_not_depend_on_the_other_passages():
    same_length = NEAR.replace("museums", "people")
    assert shared_reranker().score(QUERY, [same_length, NEAR])[1:] == shared_reranker().score(QUERY, [NEAR])


def test_a_long_query_and_a_long_passage_are_cut_to_fit():
    long, off = shared_reranker().score(f"{QUERY} " * 100, [f"{ANSWER} " * 100, ""])
    assert long > off


def test_it_loads_on_first_use_and_is_dropped_when_idle():
    model = Reranker(idle_seconds=0.05)
    assert model.score(QUERY, []) == []
    assert not model.loaded
    first = model.score(QUERY, [ANSWER])
    deadline = time.monotonic() + 30
    while model.loaded and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not model.loaded
    assert model.score(QUERY, [ANSWER]) == first


def test_a_damaged_file_is_refused(tmp_path, monkeypatch):
    shutil.copy(reranker.BUNDLED / "manifest.json", tmp_path)
    (tmp_path / "reranker").mkdir()
    shutil.copy(reranker.BUNDLED / "english" / "model.onnx", tmp_path / "reranker")
    monkeypatch.setattr("compartment.embedding.runtime.BUNDLED", tmp_path)
    with pytest.raises(ModelUnavailable, match="missing or damaged"):
        Reranker().score(QUERY, [ANSWER])


@pytest.mark.parametrize(
    "text",
    [
        "redis port",
        "Zoë moved from Los Angeles to São Paulo.",
        "café menu",
        "ls -la /usr/share/locale/de/el",
        "for y in range(w): total += y",
        "The de facto standard is UTF-8.",
        "The variable 缓存 holds the cached result of the query.",
    ],
)
def test_it_reads_english_keywords_and_code(text):
    assert can_read(text)


@pytest.mark.parametrize(
    "text",
    [
        "周五把redis缓存迁到新机房",
        "Где хранятся резервные копии?",
        "Wann ist die Inspektion der Stapler?",
        "La clínica cierra a las dos los viernes.",
        "Quand peut-on visiter sans payer ?",
        "Máy chủ được khởi động lại vào thứ Sáu.",
        "12345",
        "",
    ],
)
def test_it_does_not_read_other_languages(text):
    assert not can_read(text)
