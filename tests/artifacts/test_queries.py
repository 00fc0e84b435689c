import io
import pickle

import numpy as np
import pytest

from compartment import InvalidInput, NotFound, TooLarge
from compartment.artifacts.contents import MAX_BYTES
from compartment.artifacts.queries import compact

CSV = "\ufeffservice;ms;zip\r\napi;90;007\r\ndb;1200;010\r\napi;700;\r\nĐà Lạt;n/a;020\r\n"


@pytest.fixture
def ask(vault):
    def put(content, **options):
        ref = vault.artifacts.put(content, **options).ref
        return lambda **query: vault.artifacts.read(ref, **query)

    return put


def test_text_answers_by_range_and_literal(ask):
    read = ask("one\r\n  t.o\x0c\nthree t.o\ntwo\n")
    assert read(lines="2-3").value == {2: "  t.o\x0c", 3: "three t.o"}
    assert read(find="t.o", lines="3-").value == {3: "three t.o"}
    assert read(find="t.o", count=True).value == 2
    assert read(lines="9-").value == {}
    far = ask("x" * 5000 + "needle" + "y" * 5000)(find="needle")
    assert "needle" in far.value[1]
    assert far.cut


def test_json_answers_by_pointer(ask):
    read = ask({"a/b": [{"~": None}], "big": list(range(5000)), "z": 0})
    assert read(pointer="/a~1b/0/~0").value is None
    assert read().value == {"a/b": [{"~": None}], "big": "… a list of 5,000", "z": 0}
    assert read().cut
    page = read(pointer="/big", offset=10, limit=2)
    assert (page.value, page.total, page.next_offset) == ([10, 11], 5000, 12)
    with pytest.raises(NotFound):
        read(pointer="/big/-1")


def test_a_table_filters_sorts_and_counts(ask):
    read = ask(CSV, kind="table")
    assert read(where="ms > 100", sort="-ms", columns="ms").value == [{"ms": "1200"}, {"ms": "700"}]
    assert read(where=["service = api", "ms <= 90"]).value == [{"service": "api", "ms": "90", "zip": "007"}]
    assert read(where={"service": "Đà Lạt"}, count=True).value == 1
    assert read(where="service ~ b", count=True).value == 1
    assert read(count_by="service", limit=1).value == {"api": 2}
    assert [row["zip"] for row in read(sort="-zip").value] == ["020", "010", "007", ""]
    with pytest.raises(NotFound, match="service"):
        read(where="servce = api")
    for unclear in ("service = api and ms > 5", "ms => 100", "ms <> 90", "service =~ api"):
        with pytest.raises(InvalidInput):
            read(where=unclear)
    assert read(where="service != <none>", count=True).value == 4


def test_a_graph_is_walked_both_ways(ask):
    read = ask([["a", "b"], ["b", "c"], ["c", "b"], ["d", "a"]], kind="graph")
    assert read(node="a").value == ["b"]
    assert read(node="a", reachable=True).value == ["b", "c"]
    assert read(node="a", direction="both").value == ["b", "d"]
    assert read(node="c", direction="in", reachable=True).value == ["a", "b", "c", "d"]


def test_a_matrix_gives_cells_beyond_a_threshold_and_nearest_rows(ask):
    read = ask(",cpu,io\napi,0.1,0.9\ndb,1,9\nweb,0.2,0.5\nidle,0,0\n", kind="vectors")
    assert read(above=0.9).value == [
        {"row": "db", "column": "io", "value": 9},
        {"row": "db", "column": "cpu", "value": 1},
    ]
    assert read(near="api", limit=1).value == [{"row": "db", "cosine": 1}]
    assert read(near="api", metric="euclidean", limit=1).value[0]["row"] == "web"
    assert ask(np.eye(3))(near=np.float32([0, 1, 0]), above=0.5).value == [{"row": 1, "cosine": 1}]
    assert read(below=0, count=True).value == 0


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("\x01" * 50_000 + "\nshort", "text"),
        ({"k" * 9000: "v" * 9000, "other": 1}, "json"),
        ([{"a": "v" * 9000, "b": 1}] * 3, "table"),
        ({"hub": [f"n{number}" for number in range(3000)]}, "graph"),
        (np.ones((3, 4000)), "vectors"),
    ],
    ids=lambda given: given if str(given).isalpha() else "",
)
def test_an_answer_stays_within_its_bound_and_says_so(ask, content, kind):
    read = ask(content, kind=kind)
    for max_chars in (200, 1000):
        excerpt = read(max_chars=max_chars)
        assert excerpt.cut
        assert len(compact(excerpt.value)) <= max_chars


def test_a_query_for_another_kind_is_refused(ask):
    with pytest.raises(InvalidInput, match="lines, find"):
        ask("text")(above=0)


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


def test_bad_content_is_refused_and_nothing_is_unpickled(vault, project):
    objects = io.BytesIO()
    np.save(objects, np.array([[Trap()]]))
    bad = [
        (objects.getvalue(), "vectors"),
        (objects.getvalue()[:30], "vectors"),
        (pickle.dumps(Trap()), "vectors"),
        ([[1, 2], [3]], "vectors"),
        (np.array([[np.nan]]), None),
        ("[" * 5000 + "]" * 5000, "json"),
        ("NaN", "json"),
        ({1: "a key that is a number"}, None),
        ({"a set"}, None),
        ("\ud800", None),
        ("a,b\n1,2,3", "table"),
        ([["a", "b", "c"]], "graph"),
    ]
    for content, kind in bad:
        with pytest.raises(InvalidInput):
            vault.artifacts.put(content, kind=kind)
    with open("huge.txt", "wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(TooLarge):
        vault.artifacts.put(path="huge.txt")
    assert not (project / "sprung").exists()
    assert vault.artifacts.list() == []
