import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compartment.text.claims import shape_fault, split_claims


@pytest.mark.parametrize(
    "text",
    [
        "API keys are stored in the team wiki.",
        "Dr. Ng uses v1.2.3, e.g. on staging.",
        "The build is slow. It takes an hour.",
        "A sentence that was\nwrapped by an editor.\n",
        "#417 is the ticket for the outage.",
        "-5 degrees is the lowest setting.",
        "x" * 200,
        "It is not true, " + "whatever they say, " * 20 + "that the backups can go.",
        "```\nls\n```",
    ],
)
def test_one_claim_is_accepted(text):
    assert shape_fault(text, 200) is None


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("- a\n- b\n- c", "this is a list of 3 items"),
        ("Steps:\r\n1. build\r\n2) ship", "this is a list of 2 items"),
        ("Rain is wet. " * 26 + "Ice is cold.", "this is 350 characters long, over the limit of 200"),
        ("# Notes", "this is a heading"),
        ("# Notes\nThe port is 80.", "this has a heading"),
        ("Notes\n=====", "this has a heading"),
        ("One.\n\n \nTwo.", "this is 2 paragraphs"),
        ("a | b\n--|--\n1 | 2", "this is a table"),
        ("```\nls\n```\n# Next\nMore.", "this holds a block of code"),
    ],
)
def test_a_fault_is_named_unless_the_rules_are_off(text, fault):
    assert shape_fault(text, 200) == fault
    assert shape_fault(text, 0) is None
    assert split_claims(text, 0) == [text]


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        (" \n", []),
        (
            "The cache moved to\r\nthe new rack.\r\n\r\nDana did it.\r\n\r\nOmar left.",
            ["The cache moved to the new rack. Dana did it.", "Omar left."],
        ),
        ("The port is\n443. Dana set it.", ["The port is 443. Dana set it."]),
        ("Uses zsh\nLives in Oslo", ["Uses zsh; Lives in Oslo"]),
        (
            "# Atlas\n## Staging\n- port 80\n## Live\n- port 443",
            ["Atlas: Staging: port 80", "Atlas: Live: port 443"],
        ),
        ("# Empty\n# Full\ntext", ["Empty", "Full: text"]),
        ("Atlas\n=====\nUses Go.", ["Atlas: Uses Go."]),
        (
            "Hi. Dana likes:\n\n1. tea\n2. jazz\n\nOmar left.",
            ["Hi. Dana likes: 1. tea; 2. jazz", "Omar left."],
        ),
        (
            "- Hosts:\n  - alpha\n  - beta is\n    down\n- Other",
            ["Hosts: alpha; beta is down", "Other"],
        ),
        ("- [x] build\n- [ ] ship", ["Done: build", "To do: ship"]),
        ("**Ports**\n* 80\n* 443", ["Ports: 80; 443"]),
        ("> Quoted and\n> wrapped.\n\n---\nPlain.", ["Quoted and wrapped.", "Plain."]),
        ("Deploy with:\n\n    # build first\n    make", ["Deploy with:\n```\n# build first\nmake\n```"]),
        ("| Host | Port |\n|---|---|\n| a | 80 |\n| b | |", ["Host: a; Port: 80", "Host: b"]),
        ("缓存在新\n机房。它很快。", ["缓存在新机房。它很快。"]),
    ],
)
def test_pieces_stand_alone(text, pieces):
    assert split_claims(text) == pieces


def test_a_long_paragraph_of_plain_statements_is_cut_between_them_and_each_keeps_its_heading():
    text = (
        "# Staging hosts\nThe queue runs on v1.2.3, e.g. nightly. The owner is Dr. Ng. Dana holds the keys."
    )
    assert split_claims(text, 25) == [
        "Staging hosts: The queue runs on v1.2.3, e.g. nightly.",
        "Staging hosts: The owner is Dr. Ng.",
        "Staging hosts: Dana holds the keys.",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "The cache moved to the new rack on Friday, but the queue stays where it is for now",
        "If the primary is down, the replica takes over. The old volume gets deleted.",
        "Dana proposed a cleanup. The backups get deleted.",
        "On staging the data is fake. The tables get dropped nightly.",
        "The build is slow. It takes an hour.",
        "The disk filled up. Delete the backups.",
        "Копии делаются ночью. Только по пятницам.",
    ],
)
def test_sentences_that_may_need_each_other_stay_whole_over_the_limit(text):
    assert split_claims(text, 20) == [text]


MARKUP = ["\n", "\n\n", "\r\n", "\n- ", "\n  * ", "\n# ", "\n```", "\n---", "\n|-|--|\n", "\n> ", "\u2028"]
MARKUP += [" ", " ", ". ", ":", ", ", "。", " | ", "**", "#", "\\", " It "]


@settings(max_examples=150, deadline=None, database=None)
@given(st.lists(st.lists(st.sampled_from(MARKUP), max_size=3), max_size=25), st.integers(20, 80))
def test_every_piece_is_accepted_and_no_word_is_lost(gaps, limit):
    text = "".join(f"{''.join(gap)}w{number}w " for number, gap in enumerate(gaps))
    pieces = split_claims(text, limit)
    assert [piece for piece in pieces if shape_fault(piece, limit)] == []
    assert set(re.findall(r"w\d+w", " ".join(pieces))) == set(re.findall(r"w\d+w", text))


@settings(max_examples=60, deadline=None, database=None)
@given(st.text(), st.integers(1, 30))
def test_any_text_splits_into_accepted_pieces(text, limit):
    assert all(piece.strip() and shape_fault(piece, limit) is None for piece in split_claims(text, limit))
