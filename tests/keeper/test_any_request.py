"""Properties of the parsers of queries and of the keeper's frames."""

import json
import shutil
import socket
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from compartment import InvalidInput, KeeperOutdated, NotFound, Vault, VaultError, __version__
from compartment.keeper.codec import decode
from compartment.keeper.requests import dispatch
from compartment.keeper.transport import SocketChannel
from compartment.text.terms import query_terms, terms

pytestmark = pytest.mark.slow

SYNTAX = [
    *"\"'*^:()-+{}\\%_\0\u0301\u200b ",
    "AND",
    "NEAR(",
    "OPS-417",
    "7c41e0a",
    "缓存",
    "копия",
    "last week",
    "9999",
]
TAGS = [
    "tuple",
    "dict",
    "page",
    "datetime",
    "date",
    "timedelta",
    "path",
    "bytes",
    "compartment.records:Swept",
]
TAGS += ["compartment.dependencies.records:Value", "compartment.nothing.records:Such"]
ROWS = [{"name": name, "ms": ms} for name, ms in zip("abcde", (-3, 0, 7, 7, 900), strict=True)]

queries = st.lists(st.sampled_from(SYNTAX) | st.text(max_size=4), max_size=6).map("".join)
sent = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "a", "2031-01-01", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.fixed_dictionaries({"$": st.sampled_from(TAGS) | inner, "value": inner})
        | st.dictionaries(
            st.sampled_from(["text", "value", "tags", "expires", "depends_on", "$"]), inner, max_size=2
        )
    ),
    max_leaves=5,
)
thorough = settings(deadline=None)


@pytest.fixture(scope="module")
def shared(tmp_path_factory, blank_vault, passphrase):
    with Vault.open(
        shutil.copy(blank_vault, tmp_path_factory.mktemp("any") / "it.vault"), passphrase
    ) as vault:
        vault.store_many(["Ticket OPS-417 is about the cache.", "周五把redis缓存迁到新机房"])
        yield vault


@given(queries)
def test_a_query_has_the_words_that_the_same_text_is_indexed_by(text):
    assert set(query_terms(text).words) <= set(terms(text))


@thorough
@given(before=queries, after=queries)
def test_no_syntax_around_an_identifier_hides_its_memory(shared, before, after):
    hits = shared.search(f"{before} OPS-417 {after}", min_relevance=0)
    assert any("OPS-417" in hit.memory.text for hit in hits)


@thorough
@given(query=queries.filter(str.strip))
def test_any_query_gives_hits_in_order(shared, query):
    scores = [hit.score for hit in shared.search(query, min_relevance=0)]
    assert scores == sorted(scores, reverse=True)


@thorough
@given(
    sign=st.sampled_from(["=", "==", "!=", "<", "<=", ">", ">="]),
    number=st.integers(-4, 8),
    gap=st.sampled_from(["", " "]),
)
def test_a_condition_on_a_table_means_what_it_does_in_python(shared, sign, number, gap):
    ref = shared.artifacts.put(ROWS, kind="table").ref
    wanted = [row for row in ROWS if eval(f"{row['ms']} {'==' if sign == '=' else sign} {number}")]
    assert shared.artifacts.read(ref, where=[gap.join(["ms", sign, str(number)])]).value == wanted


@thorough
@given(
    asked=st.sampled_from([("table", "where"), ("table", "sort"), ("json", "pointer"), ("text", "lines")]),
    text=st.lists(st.sampled_from([*"/~01-:=<>!'\" ²", "ms", "nan", "1e999", "9" * 5000]), max_size=5).map(
        "".join
    ),
)
def test_any_query_of_an_artifact_is_answered_or_refused(shared, asked, text):
    kind, argument = asked
    ref = shared.artifacts.put(ROWS, kind=kind).ref
    with suppress(InvalidInput, NotFound):
        assert len(json.dumps(shared.artifacts.read(ref, **{argument: text}).value)) < 8000


@given(st.binary(max_size=20) | sent.map(json.dumps).map(str.encode), st.integers(-2, 2) | st.just(2**31))
def test_any_bytes_are_the_message_that_they_spell_or_a_broken_connection(content, miscount):
    sender, receiver = socket.socketpair()
    with SocketChannel(receiver, 5) as channel:
        with sender:
            sender.sendall((length := max(0, len(content) + miscount)).to_bytes(4) + content)
        with suppress(OSError, EOFError):
            message = channel.receive()
            assert length <= len(content)
            assert repr(message) == repr(dict(json.loads(content[:length])))


@settings(max_examples=500)
@given(tag=st.sampled_from(TAGS) | sent, value=sent)
@example("page", "")
@example("timedelta", [10**10, 0, 0])
@example("dict", [[[], 1]])
def test_any_tagged_value_is_decoded_or_refused(tag, value):
    with suppress(InvalidInput, KeeperOutdated):
        decode({"$": tag, "value": value})


@pytest.mark.parametrize(
    ("tag", "value"),
    [("tuple", "ab"), ("dict", ["ab"]), ("page", "abc"), ("bytes", "?"), ("timedelta", []), ("date", 1)],
)
def test_a_tagged_value_of_the_wrong_shape_is_not_guessed_at(tag, value):
    with pytest.raises(InvalidInput, match="malformed"):
        decode({"$": tag, "value": value})


@settings(deadline=None, max_examples=300)
@given(
    call=st.sampled_from(
        [
            ("memory.store", {"text": "It is so."}, ["tags", "expires", "discovered", "depends_on", "kind"]),
            ("memory.store_many", {}, ["items"]),
            ("memory.search", {"query": "so"}, ["since", "top_k", "min_relevance"]),
            ("conversations.add", {"conversation_id": "a"}, ["turns"]),
            ("artifacts.lookup", {"name": "a"}, ["params", "depends_on"]),
            ("transfer.restore", {}, ["rows"]),
            ("bulk.atomize", {}, ["plan"]),
        ]
    ),
    value=sent,
    data=st.data(),
)
def test_any_argument_in_a_frame_is_answered_or_refused(shared, call, value, data):
    name, arguments, others = call
    arguments = arguments | {data.draw(st.sampled_from(others)): value}
    with suppress(VaultError):
        request = {"version": __version__, "operation": name, "arguments": arguments}
        assert json.dumps(dispatch(shared._session.engine, request, None))
