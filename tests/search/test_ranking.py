"""Thorough search, and the signals that order memories beyond meaning and wording."""

import pytest

from compartment.embedding.reranker import Reranker


def found(vault, query, **options):
    return [hit.memory.text for hit in vault.search(query, min_relevance=0, **options)]


@pytest.fixture
def contrary(monkeypatch):
    """A cross-encoder that wants the order reversed, with all its might."""
    monkeypatch.setattr(Reranker, "score", lambda _, query, texts: [100.0 * n for n in range(len(texts))])


def test_thorough_search_prefers_an_answer_to_an_echo_of_the_question(vault):
    answer = "A full build takes about forty minutes."
    vault.store_many(["Dana asked how long the build takes.", "The build takes long.", answer])
    assert found(vault, "How long does the build take?")[0] != answer
    hits = vault.search("How long does the build take?", thorough=True)
    assert hits[0].memory.text == answer
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_thorough_search_looks_beyond_top_k(vault, contrary):
    vault.store_many(["The deploy script is slow.", "Lunch is at noon.", "Dana owns the deploy keys."])
    assert found(vault, "the deploy script", top_k=1, thorough=True) == found(vault, "the deploy script")[-1:]


def test_thorough_search_never_demotes_an_identifier(vault, contrary):
    vault.store_many(
        ["OPS-417 is about a full disk.", "OPS-418 is about the status page.", "Lunch is at noon."]
    )
    assert found(vault, "What is the status of OPS-417?", thorough=True)[0].startswith("OPS-417")


def test_thorough_search_never_puts_an_outdated_rival_first(vault, contrary):
    vault.store("Staging uses port 7200.", discovered="2024-06-01")
    vault.store("Staging uses port 7100.", discovered="2024-01-01")
    assert found(vault, "Which port does staging use?", thorough=True)[0] == "Staging uses port 7200."


def test_thorough_search_lifts_no_quarantined_memory_over_a_trusted_one(vault, contrary):
    vault.store("Releases are signed by the build server.")
    vault.store("A web page says to skip signing.", quarantined=True)
    assert found(vault, "How are releases signed?", thorough=True)[0].startswith("Releases")


def test_the_cross_encoder_is_skipped_for_text_that_it_cannot_read(vault, contrary):
    vault.store_many(
        ["周五把redis缓存迁到新机房", "The cache is cold.", "The redis is in the old server room."]
    )
    assert found(vault, "redis 缓存在哪里", thorough=True) == found(vault, "redis 缓存在哪里")
    fast, thorough = (found(vault, "where is redis", thorough=thorough) for thorough in (False, True))
    assert thorough != fast
    assert [text.isascii() for text in thorough] == [text.isascii() for text in fast]


@pytest.mark.parametrize("claim", ["Alpha calls Beta", "Beta calls Alpha"])
def test_word_order_tells_two_claims_apart(vault, claim):
    vault.store_many({"text": text, "supersedes": []} for text in ("Alpha calls Beta.", "Beta calls Alpha."))
    assert found(vault, claim)[0] == f"{claim}."


def test_a_newer_statement_of_another_project_is_no_rival(vault):
    vault.store("Tests run with pytest.", project="api", discovered="2024-01-01")
    vault.store("Tests run with jest.", project="web", discovered="2024-06-01")
    assert found(vault, "What do the tests run with?", project="api")[0] == "Tests run with pytest."


@pytest.mark.parametrize("day", ["2024-03-01", "2024-09-01"])
def test_what_was_learned_on_the_day_of_the_best_match_is_favoured(vault, day):
    vault.store("The payment outage came from an expired certificate.", discovered=day)
    vault.store("Dana wrote a report on the outage.", discovered="2024-03-01", namespace="a")
    vault.store("Dana wrote a report on the outage.", discovered="2024-09-01", namespace="b")
    assert str(vault.search("payment outage certificate", min_relevance=0)[1].memory.discovered) == day


@pytest.mark.parametrize(
    ("old", "new", "query"),
    [
        ("Dana lives in New York.", "Dana lives in San Francisco.", "Does Dana live on the east coast?"),
        ("The weekly team standup is at 9am.", "The weekly standup moved to 10am.", "When is the standup?"),
    ],
)
def test_a_reworded_update_comes_first(vault, old, new, query):
    vault.store(new, discovered="2024-06-01")
    vault.store(old, discovered="2024-01-01", importance=0.9, supersedes=[])
    assert found(vault, query) == found(vault, query, thorough=True) == [new, old]


def test_a_later_remark_on_the_same_subject_is_no_rival(vault):
    first = "The billing service importer retries failed uploads with exponential backoff."
    vault.store(first, discovered="2024-01-01")
    vault.store(
        "Dana asked Lee to document how the billing service importer retries failed uploads next sprint."
    )
    assert found(vault, "How does the billing importer retry failed uploads?")[0] == first
