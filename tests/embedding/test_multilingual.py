import pytest

from compartment.embedding.embedder import shared_embedder
from compartment.embedding.manifest import find_model

RUSSIAN = ["Резервные копии делаются каждую ночь.", "Собаку зовут Граф.", "Офис переезжает в январе."]
CHINESE = ["用户对花生严重过敏。", "女儿每周三上钢琴课。", "周五下午不允许上线。"]


def test_the_shipped_english_model_is_the_pinned_one():
    assert find_model("english").state() == "bundled"


@pytest.mark.parametrize(
    ("locale", "suggested"),
    [("ru_RU.UTF-8", True), ("cs_CZ", True), ("en_GB.UTF-8", False), ("C.UTF-8", False), ("POSIX", False)],
)
def test_init_suggests_the_multilingual_model_under_another_locale(cli, monkeypatch, locale, suggested):
    monkeypatch.setenv("LC_ALL", locale)
    assert ("models install multilingual" in cli("init", "--no-unlock")) == suggested


def test_init_makes_a_vault_with_the_installed_model(installed, cli, monkeypatch):
    monkeypatch.setenv("LC_ALL", "zh_CN.UTF-8")
    assert "English only" not in cli("init", "--model", "multilingual", "--no-unlock")
    assert cli("status", "--json")["model"] == "multilingual"


def test_status_suggests_it_once_much_of_the_vault_is_not_english(vault, cli):
    vault.store_many([*(f"Server {number} is in the basement." for number in range(13)), *RUSSIAN])
    assert cli("status", "--json")["advice"] is None
    vault.store_many(CHINESE)
    assert "models install multilingual" in cli("status")


def test_status_stops_suggesting_what_was_done(vault, installed):
    vault.store_many(RUSSIAN)
    assert "reindex" in vault._model_advice()
    assert "install" not in vault._model_advice()
    vault.reindex(model="multilingual")
    assert vault._model_advice() is None


def test_a_cased_model_reads_a_first_word_alike_with_or_without_its_capital(real_model):
    capital, small = shared_embedder(find_model("multilingual")).embed(["Резервные копии", "резервные копии"])
    assert capital @ small == pytest.approx(1)


def test_the_real_model_finds_by_meaning_within_and_across_languages(real_model, vault):
    vault.store_many(RUSSIAN + CHINESE)
    vault.reindex(model="multilingual")
    answers = {
        "What is the dog's name?": RUSSIAN[1],
        "什么时候做备份？": RUSSIAN[0],
        "孩子哪天学乐器？": CHINESE[1],
        "На что у пользователя аллергия?": CHINESE[0],
    }
    found = {question: vault.search(question, min_relevance=0)[0].memory.text for question in answers}
    assert found == answers
    assert vault.search("how do volcanoes form") == []
