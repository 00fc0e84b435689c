import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compartment.text.claims import shape_fault, split_claims
from compartment.text.outline import read_outline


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
    ],
)
def test_one_claim_is_accepted(text):
    assert shape_fault(text, 200) is None


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("- a\n- b\n- c", "this is a list of 3 items"),
        ("Steps:\r\n1. build\r\n2) ship", "this is a list of 2 items"),
        ("x" * 340, "this is 340 characters long, over the limit of 200"),
        ("# Notes", "this is a heading"),
        ("# Notes\nThe port is 80.", "this has a heading"),
        ("Notes\n=====", "this has a heading"),
        ("One.\n\n \nTwo.", "this is 2 paragraphs"),
        ("a | b\n--|--\n1 | 2", "this is a table"),
        ("```\nls\n```", "this holds a block of code"),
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
            "Dr. Ng uses v1.2.3, e.g. on staging. J. Doe left.",
            ["Dr. Ng uses v1.2.3, e.g. on staging.", "J. Doe left."],
        ),
        ("We use pnpm. npm is banned.", ["We use pnpm.", "npm is banned."]),
        (
            "The build is slow. It takes an hour. Dana knows.",
            ["The build is slow. It takes an hour.", "Dana knows."],
        ),
        (
            "The cache moved to\r\nthe new rack.\r\n\r\nDana did it.",
            ["The cache moved to the new rack.", "Dana did it."],
        ),
        ("The port is\n443. Dana set it.", ["The port is 443.", "Dana set it."]),
        ("Uses zsh\nLives in Oslo", ["Uses zsh", "Lives in Oslo"]),
        (
            "# Atlas\n## Staging\n- port 80\n## Live\n- port 443",
            ["Atlas: Staging: port 80", "Atlas: Live: port 443"],
        ),
        ("# Empty\n# Full\ntext", ["Empty", "Full: text"]),
        ("Atlas\n=====\nUses Go.", ["Atlas: Uses Go."]),
        (
            "Hi. Dana likes:\n\n1. tea\n2. jazz\n\nOmar left.",
            ["Hi.", "Dana likes: tea", "Dana likes: jazz", "Omar left."],
        ),
        (
            "- Hosts:\n  - alpha\n  - beta is\n    down\n- Other",
            ["Hosts: alpha", "Hosts: beta is down", "Other"],
        ),
        ("- [x] build\n- [ ] ship", ["Done: build", "To do: ship"]),
        ("**Ports**\n* 80\n* 443", ["Ports: 80", "Ports: 443"]),
        ("> Quoted and\n> wrapped.\n\n---\nPlain.", ["Quoted and wrapped.", "Plain."]),
        ("Deploy with:\n```sh\nmake \\\n  all\nmake ship\n```", ["Deploy with: (sh) make all; make ship"]),
        ("```\n# build first\nmake\n```", ["build first", "make"]),
        ("| Host | Port |\n|---|---|\n| a | 80 |\n| b | |", ["Host: a; Port: 80", "Host: b"]),
        ("缓存在新\n机房。它很快。周五发布！", ["缓存在新机房。它很快。", "周五发布！"]),
        (
            "Офис в г. Москва, т.е. рядом. Копии делаются ночью.",
            ["Офис в г. Москва, т.е. рядом.", "Копии делаются ночью."],
        ),
    ],
)
def test_pieces_stand_alone(text, pieces):
    assert split_claims(text) == pieces


def test_a_long_sentence_is_cut_at_a_clause_before_a_word():
    text = "The cache moved to the new rack on Friday, but the queue stays where it is for now"
    assert split_claims(text, 60) == [
        "The cache moved to the new rack on Friday,",
        "but the queue stays where it is for now",
    ]


def test_every_piece_of_a_long_table_row_says_what_it_is_about():
    table = "| Id | Role | Note |\n|--|--|--|\n| a1 | runs the queue | moves on Friday |"
    assert split_claims(table, 36) == ["Id: a1; Role: runs the queue;", "Id: a1; Note: moves on Friday"]


def test_a_heading_that_fits_no_piece_is_a_piece_of_its_own():
    assert split_claims("# Staging hosts\n- alpha runs the queue", 25) == [
        "Staging hosts",
        "alpha runs the queue",
    ]


def test_blocks_know_the_line_on_which_they_start():
    blocks = read_outline("# Hosts\n\n- alpha is\n  down\n- beta")
    assert [(block.line, block.text) for block in blocks] == [(1, "Hosts"), (3, "alpha is down"), (5, "beta")]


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
