"""Adding, reading, listing and forgetting conversations."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

import compartment
from compartment import AmbiguousId, InvalidInput, NotFound, TooLarge, Vault


def said(*texts, **fields):
    return [
        {"speaker": ("user", "assistant")[at % 2], "text": text, **fields} for at, text in enumerate(texts)
    ]


def texts(turns):
    return [turn.text for turn in turns]


def test_a_turn_comes_back_word_for_word_with_the_callers_ids(vault):
    text = "  def f():\n\treturn 'Đà Lạt 茶 🙂'\0\n"
    turn = {"speaker": "Dana", "text": text, "at": "2031-03-01T23:30-08:00", "id": "D1:1"}
    vault.conversations.add("Chat  A/1", [turn], project="api")
    (kept,) = vault.conversations.read("Chat  A/1")
    assert (kept.id, kept.conversation, kept.speaker, kept.text) == ("D1:1", "Chat  A/1", "Dana", text)
    assert (kept.at, kept.agent, kept.project) == (datetime(2031, 3, 2, 7, 30, tzinfo=UTC), "tester", "api")
    assert vault.list() == []
    for near_miss in ("Chat", "chat  a/1", "Chat A/1"):
        with pytest.raises(NotFound):
            vault.conversations.read(near_miss)


def test_turns_without_ids_are_added_once_and_real_repeats_are_kept(vault):
    turns = said("ok", "Done.", "ok")
    assert vault.conversations.add("c", turns).added == 3
    again = vault.conversations.add("c", said("ok", "Done.", "ok", "Done.", " "))
    assert (again.added, again.skipped) == (1, 4)
    assert texts(vault.conversations.read("c")) == ["ok", "Done.", "ok", "Done."]


def test_one_turn_id_may_serve_in_several_conversations(vault):
    assert [vault.conversations.add(name, said("Hello.", id="1")).added for name in "ab"] == [1, 1]


def test_writers_that_race_add_each_turn_once(vault):
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: vault.conversations.add("c", said("One.", "Two.")), range(4)))
    assert sum(reply.added for reply in replies) == vault.conversations.read("c").total == 2


def test_a_known_id_with_a_new_text_replaces_the_turn_in_its_place(vault):
    vault.conversations.add("c", [*said("Use the walrus cluster.", id="1"), *said("Fine.", id="2")])
    assert vault.conversations.add("c", said("No.", id="1"), overwrite=False).skipped == 1
    assert vault.conversations.add("c", said("Use the otter cluster.", id="1")).replaced == 1
    assert texts(vault.conversations.read("c")) == ["Use the otter cluster.", "Fine."]
    assert texts(vault.conversations.search("otter")[0].context) == ["Use the otter cluster.", "Fine."]


def test_a_dry_run_counts_and_keeps_nothing(vault):
    assert vault.conversations.add("c", said("One.", "Two."), dry_run=True).added == 2
    assert vault.conversations.list() == []


@pytest.mark.parametrize(
    ("turn", "complaint"),
    [
        ({"text": "x"}, "speaker"),
        ({"speaker": " ", "text": "x"}, "speaker"),
        ({"speaker": "a", "text": 5}, "text"),
        ({"speaker": "a", "text": "\ud800"}, "Unicode"),
        ({"speaker": "a", "text": "x", "at": "soon"}, "soon"),
        ({"speaker": "a", "text": "x", "at": "9999-12-31T23:00Z"}, "years"),
        ({"speaker": "a", "text": "x", "id": ""}, "id"),
        ({"speaker": "a", "text": "x", "id": "1"}, "two different turns"),
        ({"speaker": "a", "content": "x"}, "content"),
        ("x", "turns"),
    ],
)
def test_one_bad_turn_adds_nothing(vault, turn, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        vault.conversations.add("c", [*said("Fine.", id="1"), turn])
    assert vault.conversations.list() == []


@pytest.mark.parametrize("turns", [said("x" * 500_001), said("x") * 100_001, said("x" * 500_000) * 41])
def test_too_much_is_refused_before_any_embedding(vault, turns):
    with pytest.raises(TooLarge):
        vault.conversations.add("c", turns)


def test_reading_goes_page_by_page_or_around_a_turn(vault):
    vault.conversations.add("c", [{"speaker": "a", "text": f"Step {n}", "id": str(n)} for n in range(7)])
    read = vault.conversations.read
    first = read("c", limit=4)
    second = read("c", limit=4, cursor=first.cursor)
    assert ("".join(turn.id for turn in first + second), first.total, second.cursor) == ("0123456", 7, None)
    assert [turn.id for turn in read("c", around="4", limit=3)] == ["3", "4", "5"]
    assert [turn.id for turn in read("c", around="0", limit=3)] == ["0", "1", "2"]
    with pytest.raises(NotFound, match="no turn"):
        read("c", around="9")
    with pytest.raises(InvalidInput, match="cursor"):
        read("c", cursor="next")


def test_the_list_says_where_a_projects_last_conversation_left_off(vault):
    add = vault.conversations.add
    add("old", said("Start.", at="2024-01-01"), project="api", title="Migration")
    add("web", said("Styles.", at="2024-03-01"), project="web")
    add("new", said("Cache.", at="2024-02-01"), project="api", agent="chatgpt")
    add("old", said("The rollback is still to do.", at="2024-02-10"))
    (last,) = page = vault.conversations.list(project="api", limit=1)
    assert (last.id, last.title, last.turns, page.total) == ("old", "Migration", 2, 2)
    assert (last.last_turn.text, (last.ended - last.started).days) == ("The rollback is still to do.", 40)
    assert [c.id for c in vault.conversations.list(project="api", cursor=page.cursor)] == ["new"]
    assert [c.id for c in vault.conversations.list(agent="chatgpt")] == ["new"]
    assert [(c.id, c.turns) for c in vault.conversations.list(until="2024-01-01")] == [("old", 2)]
    add("web", [], title="Styles")
    assert vault.conversations.list()[0].title == "Styles"


def test_an_id_in_two_namespaces_is_never_guessed(vault):
    for namespace in ("work", "home"):
        vault.conversations.add("c", said(namespace), namespace=namespace)
    with pytest.raises(AmbiguousId):
        vault.conversations.forget("c")
    assert vault.conversations.forget("c", namespace="work") == 1
    assert texts(vault.conversations.read("c")) == ["home"]


def test_a_forgotten_conversation_returns_only_when_added_on_purpose(vault):
    turns = said("The zeppelin hangar code is in the safe.")
    vault.conversations.add("c", turns)
    assert vault.conversations.search("zeppelin")
    assert vault.conversations.forget("c") == 1
    assert vault.conversations.search("zeppelin", min_relevance=0) == vault.conversations.list() == []
    assert vault.conversations.add("c", turns, overwrite=False).added == 0
    assert [vault.conversations.add("c", turns).added for _ in range(2)] == [1, 0]
    assert vault.conversations.search("zeppelin")


def test_turns_past_the_retention_period_vanish_at_once_and_are_then_erased(vault, clock):
    vault.conversations.add("c", said("The kiln is booked."))
    clock.advance(days=20)
    vault.conversations.add("c", said("The kiln is free again."))
    vault.settings["conversation_retention_days"] = 30
    clock.advance(days=11)
    (hit,) = vault.conversations.search("kiln")
    assert texts(hit.context) == texts(vault.conversations.read("c")) == ["The kiln is free again."]
    assert vault.conversations.expire() == 1
    assert vault.conversations.add("d", said("Ancient.", at="2001-01-01")).skipped == 1
    del vault.settings["conversation_retention_days"]
    assert vault.conversations.read("c").total == 1


def test_conversations_work_alike_through_the_keeper(unlocked):
    with compartment.connect(unlocked) as vault:
        vault.conversations.add("c", iter(said("Where is the runbook?", "In the ops wiki.")))
        hit = vault.conversations.search("runbook location", thorough=True)[0]
        assert hit.context == vault.conversations.read("c")
        assert vault.conversations.list()[0].turns == 2


def test_one_conversation_captured_on_two_machines_merges_turn_by_turn(
    vault, blank_vault, tmp_path, passphrase, cli
):
    turns = [*said("Where is the runbook?", at="2024-01-01"), {"speaker": "Dana", "text": "In the wiki."}]
    other = shutil.copy(blank_vault, tmp_path / "other.vault")
    with Vault.open(other, passphrase) as theirs:
        theirs.conversations.add("c", turns)
    vault.conversations.add("c", turns[:1])
    cli("merge", other)
    assert texts(vault.conversations.read("c")) == ["Where is the runbook?", "In the wiki."]
    # Reindexing reads headings from the table, so it would correct any that `add` had made otherwise.
    assert "corrected 0" in cli("reindex")


@pytest.mark.parametrize(
    ("calls", "kept"),
    [
        (["a", "b", "a"], "aba"),
        (["ab", "ac", "ad"], "abacad"),
        (["ab", "ac", "ac"], "abac"),
        (["a", "a"], "a"),
        (["a", "ab", "aba", "abaa", "abaa"], "abaa"),
        (["ab", "cd", "ab", "cd"], "abcd"),
        (["abc", "cd"], "abcd"),
    ],
)
def test_a_turn_without_id_or_time_that_is_said_again_is_kept_and_one_sent_again_is_not(vault, calls, kept):
    for call in calls:
        vault.conversations.add("talk", [{"speaker": "user", "text": text} for text in call])

    assert "".join(turn.text for turn in vault.conversations.read("talk")) == kept
