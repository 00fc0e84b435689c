"""The small parsers, on whatever may come: each answers or refuses, and never faults."""

import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compartment import InvalidInput
from compartment.packs.signatures import verified
from compartment.sync.cipher import Header, Unreadable
from compartment.text.own_words import own_sentences
from compartment.text.sentences import standing_out
from compartment_integrations.hooks import protocols

PARTS = [
    "Remember",
    "that",
    "always use tabs",
    *"\n\"'`:.?",
    "```",
    "<private>",
    "</private>",
    "- ",
    "> ",
    " ",
    "\r\n",
]
TEXTS = st.lists(st.sampled_from(PARTS) | st.text(max_size=8), max_size=60).map("".join)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.text(max_size=8)
    | st.sampled_from(["{", "00" * 32, "compartment-pack 1"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=6,
)


def objects(names):
    return st.fixed_dictionaries({}, optional=dict.fromkeys(names.split(), VALUES))


@given(TEXTS)
def test_nothing_after_an_unclosed_private_tag_is_the_users_to_learn(text):
    prompt = f"<private>{text.replace('</private>', '')} canary"
    assert all(it.flaw and it.text == "X" for it in own_sentences(prompt, lambda _: True))
    assert all(len(it.text) <= 200 for it in own_sentences(text, lambda _: True))


@given(TEXTS)
def test_what_stands_out_lies_within_the_text(text):
    text = "All is as usual. " * 60 + text
    assert all(0 <= start < stop <= len(text) for start, stop in standing_out(text))


@given(objects("format name facts key signature").map(json.dumps) | VALUES.map(json.dumps) | TEXTS)
def test_no_pack_passes_without_its_signature(document):
    with pytest.raises(InvalidInput):
        verified(document)


@given(st.binary(max_size=80), st.integers(0, 63))
def test_a_changed_header_of_a_sync_file_is_unreadable(noise, kept):
    whole = bytes(Header.new(b"s" * 16, 1, b"k" * 32))
    if not (changed := whole[:kept] + noise).startswith(whole):
        with pytest.raises(Unreadable):
            Header.read(io.BytesIO(changed))


@given(
    st.sampled_from(["copilot", "cursor", "gemini"]),
    objects("toolArgs toolName sessionId workspace_roots prompt text prompt_response timestamp mcp_context"),
)
def test_any_input_of_a_host_is_translated(host, fields):
    assert protocols.read(host, fields).keys() > fields.keys()
    assert "bash" in protocols.other_names(host, "Shell", fields)
