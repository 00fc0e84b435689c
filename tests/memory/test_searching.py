import shutil
from datetime import UTC, datetime

import pytest

from compartment import InvalidInput, TooLarge, Vault

LIBRARY = [
    "Ticket OPS-417 tracks the flaky deploy.",
    "Ticket OPS-418 tracks the flaky deploy script.",
    "OPS has 417 open tickets.",
    "The certificate runs out on 2031-02-09.",
    "The certificate for mail runs out on 2031-09-02.",
    "The vendor won't renew the contract.",
    "The team won the contract.",
    "The parser is in /srv/app/src/a.py for now.",
    "The lexer is in src/b.py for now.",
    "The engine is written in C++.",
    "The driver is written in C.",
    "note: x marks the spot.",
    "Commit 7c41e0a9 fixed the duplicate webhook bug.",
    "Commit 9f3c2ab7d1e04c55a6b8e2f01d7c3a9b5e6f4d21 broke the build.",
    "周五把redis缓存迁到新机房",
    "用户喜欢喝咖啡。",
    "Резервные копии хранятся тридцать дней.",
    "Сервер стоит в Берлине.",
    "東京のサーバーは月曜日に再起動します。",
    "데이터베이스는 매일 백업됩니다.",
    "Marek Novak owns the billing service.",
    "Dana is allergic to peanuts.",
    "Zoë's café meeting is in Đà Lạt.",
    "Call getUserById to load an account.",
]


@pytest.fixture(scope="module")
def library(tmp_path_factory, blank_vault, passphrase):
    with Vault.open(shutil.copy(blank_vault, tmp_path_factory.mktemp("library")), passphrase) as vault:
        vault.store_many(LIBRARY)
        yield vault


def texts(hits):
    return [hit.memory.text for hit in hits]


@pytest.mark.parametrize(
    ("query", "held"),
    [
        ("OPS-417", "OPS-417"),
        ("which script does the flaky deploy ticket ops-417 track?", "OPS-417"),
        ("2031-02-09", "2031-02-09"),
        ("won't", "won't"),
        ("src/a.py", "src/a.py"),
        ("C++", "C++"),
        ("note: x", "note: x"),
        ("7c41e0a", "7c41e0a9"),
        ("7c41e0a9" + "0b" * 16, "7c41e0a9"),
        ("what did 9f3c2ab do?", "9f3c2ab7d1"),
        ("缓存", "缓存"),
        ("机房", "机房"),
        ("redis", "redis"),
        ("用户喜欢喝什么？", "咖啡"),
        ("копия", "копии"),
        ("Сколько хранится резервная копия?", "копии"),
        ("サーバー", "サーバー"),
        ("백업", "백업"),
        ("zoe cafe", "Zoë"),
        ("getUserById", "getUserById"),
        ("who do I ask about invoices and payments?", "billing"),
        ("which food must Dana avoid?", "peanuts"),
    ],
)
def test_the_right_memory_comes_first(library, query, held):
    assert held in library.search(query)[0].memory.text


@pytest.mark.parametrize("query", ["how to bake sourdough", "what is the capital of Peru?", "今天天气怎么样"])
def test_a_question_off_the_subject_finds_nothing(library, query):
    assert library.search(query) == []


def test_the_models_view_of_text_that_it_cannot_read_does_not_count(library):
    assert library.search("榴莲很臭", min_relevance=0) == []
    assert library.search("缓存")[0].why["meaning"] == 0


@pytest.mark.parametrize(
    "query", ['"', "AND", "*", "\0", "a NEAR(b", "'; DROP TABLE memories; --", "🙂", "x" * 9999]
)
def test_odd_queries_get_an_answer(library, query):
    assert all(hit.memory.text in LIBRARY for hit in library.search(query))


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"query": "\ud800"}, InvalidInput),
        ({"query": "word " * 200_000}, TooLarge),
        ({"query": " "}, InvalidInput),
        ({"query": "a", "top_k": 0}, InvalidInput),
        ({"query": "a", "min_relevance": 2}, InvalidInput),
        ({"query": "a", "since": "soon"}, InvalidInput),
    ],
)
def test_impossible_queries_get_a_refusal(either, arguments, error):
    with pytest.raises(error):
        either.search(**arguments)


def test_a_hit_says_whether_it_is_strong_and_why(either):
    either.store_many(["Marek Novak owns the billing service.", "Dana is allergic to peanuts."])
    hits = either.search("who owns billing?", min_relevance=0)
    assert [hit.strong for hit in hits] == [True, False]
    assert sum(hits[0].why.values()) == pytest.approx(1)
    assert min(hits[0].why["meaning"], hits[0].why["wording"]) > 0


@pytest.mark.parametrize(
    ("old", "new", "query"),
    [
        ("Staging uses port 7100.", "Staging uses port 7200.", "staging port"),
        ("Staging uses port 7100.", "Staging now listens on port 7200.", "what port does staging use?"),
        ("Dana lives in Paris.", "Dana lives in Oslo.", "where does Dana live?"),
        ("测试环境使用端口7100。", "测试环境使用端口7200。", "测试环境端口"),
    ],
)
def test_of_rivals_the_newer_comes_first_whatever_the_order_of_storing(vault, old, new, query):
    vault.store(new, discovered="2024-06-01")
    vault.store(old, discovered="2024-01-01", importance=0.9, supersedes=[])
    assert texts(vault.search(query)) == [new, old]


def test_the_older_rival_wins_when_it_is_asked_for(vault):
    vault.store("Staging uses port 7100.", discovered="2024-01-10")
    vault.store("Staging uses port 7200.", discovered="2024-06-10", supersedes=[])
    for query in ("does staging use port 7100?", "staging port in January 2024"):
        assert "7100" in vault.search(query)[0].memory.text


def test_a_repeat_is_confirmed_anew_and_ranks_first(either):
    for text in ("The flag is on.", "The flag is off.", "The flag is on."):
        either.store(text, supersedes=[])
    assert texts(either.search("flag")) == ["The flag is on.", "The flag is off."]


def test_an_untrusted_rival_does_not_come_first(vault):
    vault.store("Staging uses port 7100.")
    vault.store("Staging uses port 7200.", quarantined=True)
    assert [hit.memory.quarantined for hit in vault.search("staging port")] == [False, True]


def test_filters_apply_before_the_cut(vault):
    vault.store_many({"text": f"The deploy failed at step {number}.", "tags": "a"} for number in range(500))
    weak = vault.store(
        "The rollout was late once.",
        tags="b",
        namespace="x",
        kind="opinion",
        discovered="2020-05-05",
    ).memory
    for chosen in ({"tags": ["b"]}, {"namespace": "x"}, {"kind": "opinion"}, {"until": "2020-05-05"}):
        assert [hit.memory for hit in vault.search("the deploy failed", **chosen)] == [weak]
    assert [hit.memory for hit in vault.search("", tags=["b"])] == [weak]


def test_time_words_choose_the_period(vault, clock):
    clock.now = datetime(2031, 12, 17, 12).astimezone()  # a Wednesday
    days = {
        "We decided to drop the old parser.": "2031-05-20",
        "Postgres will hold the job queue.": "2031-12-10",
        "The logo is green now.": "2031-12-16",
        "Marek joined the team.": "2031-12-15",
    }
    vault.store_many({"text": text, "discovered": day} for text, day in days.items())
    for query, day in {
        "What did we decide last week?": "2031-12-10",
        "what changed yesterday": "2031-12-16",
        "what happened on 15 December": "2031-12-15",
        "in May 2031": "2031-05-20",
    }.items():
        assert [days[text] for text in texts(vault.search(query))] == [day]
    assert vault.search("how to bake sourdough today") == []
    assert "parser" in vault.search("which parser do we use today?")[0].memory.text


@pytest.mark.parametrize("zone", ["UTC", "America/Los_Angeles", "Pacific/Kiritimati"])
def test_an_instant_means_the_same_in_every_zone(vault, clock, time_zone, zone):
    time_zone(zone)
    clock.now = datetime.fromisoformat("2031-03-01T23:30-08:00")
    vault.store("The night job ran.")
    assert vault.search("night job", since="2031-03-02T07:00Z")
    assert not vault.search("night job", since="2031-03-02T08:00Z")


def test_the_last_line_of_a_long_text_is_found_and_shown(vault):
    vault.settings["max_memory_chars"] = 0
    filler = "The committee met again and went through the minutes of the meeting before. " * 230
    vault.store_many([filler + "\nThe spare key is under the blue flowerpot.", "The keyboard is broken."])
    hit = vault.search("where is the spare key hidden?")[0]
    assert hit.passage.endswith("blue flowerpot.")
    assert len(hit.passage) < 1000 < len(hit.memory.text)


def test_importance_and_the_project_favour_a_match_but_hide_nothing(vault):
    vault.store("Tests run with pytest.", namespace="b", importance=0.2, project="api")
    vault.store("Tests run with pytest.", namespace="a", importance=0.9)
    vault.store("Dana is allergic to peanuts.", importance=1, project="api")
    plain, favoured = (
        {hit.memory.namespace: hit.score for hit in vault.search("pytest", project=project)}
        for project in (None, "api")
    )
    assert plain.keys() == favoured.keys() == {"a", "b"}
    assert plain["a"] > 1.05 * plain["b"]
    assert favoured["b"] > plain["b"]


def test_replaced_memories_are_found_only_in_history(either):
    old = either.store("Staging uses port 7100.").memory
    new = either.store("Staging uses port 7200.", supersedes=[old.id]).memory
    assert texts(either.search("staging port")) == [new.text]
    assert texts(either.search("staging port", history=True)) == [new.text, old.text]


def test_a_word_asked_of_an_empty_vault_is_found_once_it_is_stored(vault):
    assert vault.search("缓存") == []
    vault.store("周五把redis缓存迁到新机房")
    assert vault.search("缓存")


@pytest.mark.parametrize("query", ["3 May", "what happens on 3 May?", "anything on May 3?"])
def test_a_date_alone_finds_the_memory_that_names_it(vault, clock, query):
    clock.now = datetime(2031, 2, 9, 12, tzinfo=UTC)
    vault.store_many(["Dana's birthday is on 3 May.", "The audit is on 13 May.", "Room 3 may be closed."])
    assert [hit.memory.text for hit in vault.search(query)] == ["Dana's birthday is on 3 May."]
