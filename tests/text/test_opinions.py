from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compartment.embedding.embedder import shared_embedder
from compartment.embedding.manifest import find_model
from compartment.text.opinions import same_matter


@pytest.fixture(scope="module")
def verdicts():
    """Each labelled pair with what `same_matter` makes of it, given the real model's cosine."""
    lines = Path(__file__).with_name("opinion_pairs.txt").read_text(encoding="utf-8").splitlines()
    pairs = [line.split("|") for line in lines if not line.startswith("#")]
    texts = sorted({text for _, old, new in pairs for text in (old, new)})
    vectors = dict(zip(texts, shared_embedder(find_model("english")).embed(texts), strict=True))

    def cosine(old, new):
        return None if vectors[old] is None or vectors[new] is None else float(vectors[old] @ vectors[new])

    return [(label == "y", same_matter(new, old, cosine(old, new)), old, new) for label, old, new in pairs]


def test_no_opinion_that_still_holds_is_replaced(verdicts):
    assert [(old, new) for expected, replaced, old, new in verdicts if replaced and not expected] == []


def test_most_changes_of_mind_are_seen(verdicts):
    seen = [replaced for expected, replaced, _, _ in verdicts if expected]
    assert sum(seen) / len(seen) >= 0.87


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Prefers tabs over spaces.", "Prefers spaces over tabs."),
        (
            "Dana prefers Poetry for Python dependencies.",
            "Dana prefers uv for Python dependencies: Poetry was slow.",
        ),
        ("Likes jazz.", "No longer likes jazz."),
        ("用户喜欢深色主题。", "用户现在喜欢浅色主题。"),
    ],
)
def test_a_plain_reversal_needs_no_model(old, new):
    assert same_matter(new, old, None)


@pytest.mark.parametrize(("similarity", "replaced"), [(0.7, True), (0.3, False), (None, False)])
def test_unknown_names_are_rivals_only_if_the_model_finds_them_close(similarity, replaced):
    assert same_matter("Prefers Bear for notes.", "Prefers Joplin for notes.", similarity) == replaced


WORDS = "prefers likes not tabs spaces over to for as a is the best favourite 2 , : _ 喜欢 не м dark theme"
opinions = st.lists(st.sampled_from(WORDS.split()), max_size=8).map(" ".join)


@settings(max_examples=100, deadline=None, database=None)
@given(opinions, opinions)
def test_one_person_never_replaces_the_opinion_of_another(ours, theirs):
    assert not same_matter(f"Dana prefers {ours}", f"Omar prefers {theirs}", 1.0)
