from datetime import UTC, date, datetime, timedelta

import pytest

from compartment import (
    AmbiguousId,
    Conflict,
    Forbidden,
    InvalidInput,
    Memory,
    NotFound,
    NotOneClaim,
    TooLarge,
)


def live(vault):
    return {memory.text for memory in vault.list()}


def test_a_memory_comes_back_with_all_that_was_given(either):
    before = datetime.now(UTC)
    stored = either.store(
        " Đà Lạt 茶 чай 🙂 ",
        source="chat",
        tags=["Trip", "trip", "tea"],
        namespace="home",
        importance=0.4,
        discovered=date(2020, 2, 29),
        project="travel",
    )
    memory = either.get(stored.memory.id[:8].upper())
    assert isinstance(memory, Memory)
    assert (stored.status, stored.memory) == ("stored", memory)
    assert (memory.text, memory.source, memory.agent) == ("Đà Lạt 茶 чай 🙂", "chat", "tester")
    assert (memory.tags, memory.namespace, memory.project) == (("trip", "tea"), "home", "travel")
    assert (memory.importance, memory.discovered) == (0.4, date(2020, 2, 29))
    assert before <= memory.created == memory.confirmed <= datetime.now(UTC)


@pytest.mark.parametrize(
    "pair",
    [
        ("The API listens on port 8443.", "The API listens on port 8444."),
        ("Alpha calls Beta.", "Beta calls Alpha."),
        ("The wifi password is hunterTwo.", "The wifi password is HUNTERtwo."),
        ("用户喜欢喝咖啡。", "用户讨厌吃榴莲。"),
    ],
)
def test_facts_that_look_alike_are_no_duplicates(either, pair):
    assert [either.store(text).status for text in pair] == ["stored", "stored"]
    assert live(either) | {memory.text for memory in either.list(state="superseded")} == set(pair)


def test_a_repeat_confirms_and_applies_its_tags(either):
    first = either.store("Café opens at nine.", tags=["a"], discovered="2024-01-01").memory
    again = either.store("Cafe\u0301  opens at nine.", tags=["b"])
    assert (again.status, again.memory.id, again.memory.tags) == ("duplicate", first.id, ("a", "b"))
    assert (again.memory.created, again.memory.discovered) == (first.created, first.discovered)
    assert again.memory.confirmed > first.confirmed
    assert either.store("Café opens at nine.", namespace="other").status == "stored"


@pytest.mark.parametrize("longer", ["2w", None])
@pytest.mark.parametrize("order", [1, -1])
def test_a_repeat_never_shortens_a_life_and_an_edit_does(vault, longer, order):
    end = vault.store("It snows.", expires=longer).memory.expires
    *_, memory = (vault.store("It rains.", expires=life).memory for life in ["1d", longer][::order])
    assert memory.expires == end
    assert vault.edit(memory.id, expires="1h").expires < vault.store("It hails.", expires="2h").memory.expires


def test_one_text_in_two_projects_is_known_in_both_and_changes_in_one(vault):
    shop, blog = (vault.store("The port is 80.", project=name).memory for name in ("shop", "blog"))
    assert (shop.project, blog.project) == ("shop", "blog")
    assert vault.store(blog.text, project="blog").memory.id == blog.id
    with pytest.raises(Conflict):
        vault.edit(blog.id, project="shop")
    vault.store("The port is 81.", project="shop", supersedes=[shop.id])
    vault.forget(shop.id, shred=True)
    assert [memory.id for memory in vault.list(project="blog")] == [blog.id]


def test_a_repeat_in_a_project_does_not_take_a_memory_from_the_others(vault):
    everywhere = vault.store("Writes British English.").memory
    again = vault.store(everywhere.text, project="shop").memory
    assert (again.id, again.project) == (everywhere.id, None)


def test_a_trusted_repeat_keeps_nothing_that_a_quarantined_write_attached(vault):
    planted = {"project": "shop", "tags": ["urgent"], "importance": 1, "kind": "opinion", "source": "a page"}
    first = vault.store("libfoo 3.2 corrupts data.", quarantined=True, **planted).memory
    plain = vault.store(first.text, namespace="other").memory
    lifted = vault.store(first.text).memory
    assert lifted.id == first.id
    assert [getattr(lifted, name) for name in planted] == [getattr(plain, name) for name in planted]


def test_an_untrusted_repeat_changes_nothing_and_a_trusted_one_lifts_the_quarantine(either):
    trusted = either.store("Deploys need two approvals.").memory
    assert either.store(trusted.text, quarantined=True, expires="1h", tags=["x"]).memory == trusted
    either.store("libfoo 3.2 corrupts data.", quarantined=True, expires="1h")
    lifted = either.store("libfoo 3.2 corrupts data.").memory
    assert (lifted.quarantined, lifted.expires) == (False, None)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The staging API listens on port 8443.", "The staging API listens on port 9443."),
        ("上海仓库的联系人是王伟。", "上海仓库的联系人是李娜。"),
    ],
)
def test_the_reply_names_what_a_fact_may_outdate_and_the_caller_can_supersede_it(either, old, new):
    either.store("Dana is allergic to peanuts.")
    first = either.store(old).memory
    assert either.store(new, supersedes=[]).related == [first]
    for expected in ([first.id], []):
        again = either.store(new, supersedes=[first.id[:8]])
        assert [memory.id for memory in again.replaced] == expected
    assert [memory.text for memory in either.history(first.id)] == [old, new]
    assert old not in live(either)


@pytest.mark.parametrize("batch", [False, True])
def test_an_opinion_replaces_one_on_the_same_matter_and_history_keeps_both(either, batch):
    texts = ["Prefers tabs over spaces.", "Prefers spaces over tabs.", "Prefers tabs over spaces."]
    items = [{"text": text, "kind": "opinion"} for text in texts]
    results = either.store_many(items) if batch else [either.store(**item) for item in items]
    assert [len(stored.replaced) for stored in results] == [0, 1, 1]
    assert [memory.id for memory in either.list()] == [results[2].memory.id]
    assert [memory.text for memory in either.history(results[1].memory.id)][-2:] == texts[-2:]


@pytest.mark.parametrize(
    ("first", "second", "options"),
    [
        ("Prefers VS Code as an editor.", "Prefers a dark theme in the editor.", {}),
        ("用户喜欢喝咖啡。", "用户觉得会议太多了。", {}),
        ("Prefers tabs over spaces.", "Prefers spaces over tabs.", {"supersedes": []}),
        ("Prefers tabs over spaces.", "Prefers spaces over tabs.", {"quarantined": True}),
        ("Prefers tabs over spaces.", "Prefers spaces over tabs.", {"project": "api"}),
        ("Prefers tabs over spaces.", "Prefers spaces over tabs.", {"namespace": "work"}),
    ],
)
def test_both_opinions_stay_when_replacing_would_be_a_guess(either, first, second, options):
    either.store(first, kind="opinion")
    assert either.store(second, kind="opinion", **options).replaced == []
    assert live(either) == {first, second}


def test_superseding_is_refused_across_trust_and_namespaces_and_when_already_done(either):
    old = either.store("The flag is on.").memory
    with pytest.raises(Forbidden):
        either.store("The flag is off.", supersedes=[old.id], quarantined=True)
    with pytest.raises(InvalidInput, match="namespace"):
        either.store("The flag is off.", supersedes=[old.id], namespace="other")
    new = either.store("The flag is off.", supersedes=[old.id]).memory
    with pytest.raises(Conflict, match=new.id[:8]):
        either.store("The flag is gone.", supersedes=[old.id])
    assert live(either) == {new.text}


@pytest.mark.parametrize(
    "text",
    ["- one thing\n- another thing", "# Notes\nIt rains.", "It rains.\n\nSnow falls.", "Rain is wet. " * 20],
)
def test_more_than_one_claim_is_refused_with_pieces_that_are_accepted(either, text):
    with pytest.raises(NotOneClaim) as refusal:
        either.store(text)
    assert not either.list()
    assert either.store_many(refusal.value.pieces)
    either.settings["max_memory_chars"] = 0
    assert either.store(text).memory.text == text.strip()


def test_a_long_sentence_is_refused_unless_splitting_is_asked_for_and_then_stays_whole(either):
    text = f"It is not true, {'whatever they say, ' * 20}that the backups can go."
    with pytest.raises(NotOneClaim, match="over the limit of 200") as refusal:
        either.store(text)
    assert (refusal.value.pieces, refusal.value.fit, "Reword" in refusal.value.remedy) == (
        [text],
        False,
        True,
    )
    either.store_many([f"- {text}\n- The disk is full."], split=True)
    assert live(either) == {text, "The disk is full."}
    assert either.atomize() == []


def test_abbreviations_and_talk_of_keys_are_one_claim(either):
    texts = {"API keys are stored in the team wiki.", "Dr. Ng uses v1.2.3, e.g. on staging."}
    either.store_many(text for text in texts)
    assert live(either) == texts


@pytest.mark.parametrize(
    ("expires", "last_day"),
    [
        ("14d", "2031-02-14"),
        ("2 weeks", "2031-02-14"),
        ("3m", "2031-04-30"),
        ("1y", "2032-01-31"),
        ("24h", "2031-02-01"),
        ("tomorrow", "2031-02-01"),
        (date(2031, 3, 1), "2031-03-01"),
        (timedelta(hours=1), "2031-01-31"),
    ],
)
def test_the_reply_gives_the_resolved_expiry(vault, clock, expires, last_day):
    clock.now = datetime(2031, 1, 31, 12).astimezone()
    assert (
        str(vault.store("The door code is 4471.", expires=expires).memory.expires.astimezone().date())
        == last_day
    )


def test_importance_follows_what_a_memory_says(either):
    tiers = {
        "We decided to use Postgres.": 0.9,
        "I am allergic to peanuts.": 0.8,
        "My laptop runs Ubuntu 24.04.": 0.75,
        "The river floods in spring.": 0.55,
        "ok thanks": 0.2,
    }
    assert {
        stored.memory.text: stored.memory.importance for stored in either.store_many(tiers.keys())
    } == tiers


@pytest.mark.parametrize(
    "arguments",
    [
        {"text": "  "},
        {"text": "a\0b"},
        {"text": "lone \ud800"},
        {"text": 5},
        {"text": object()},
        {"kind": "rumour"},
        {"importance": 1.5},
        {"importance": float("nan")},
        {"expires": "2027"},
        {"expires": "2001-01-01"},
        {"discovered": "03/04/2026"},
        {"discovered": "2999-01-01"},
        {"tags": [1]},
        {"namespace": "a\x1b[2J"},
        {"quarantined": "yes"},
    ],
)
def test_bad_arguments_are_refused_with_a_remedy(either, arguments):
    with pytest.raises(InvalidInput) as refusal:
        either.store(**{"text": "Fine.", **arguments})
    assert refusal.value.remedy
    assert not either.list()


def test_a_megabyte_is_refused_even_with_the_shape_rules_off(either):
    either.settings["max_memory_chars"] = 0
    with pytest.raises(TooLarge):
        either.store("word " * 200_000)


@pytest.mark.parametrize(
    ("bad", "error"),
    [
        ({"text": "Fine.", "colour": "red"}, InvalidInput),
        ({"source": "chat"}, InvalidInput),
        ("- a list\n- of two", NotOneClaim),
        ({"text": "Fine.", "supersedes": ["ffff"]}, NotFound),
    ],
)
def test_a_batch_is_stored_whole_or_not_at_all(either, bad, error):
    with pytest.raises(error, match="item 2"):
        either.store_many(["The first is fine.", bad])
    assert not either.list()


def test_an_id_prefix_must_name_one_memory(either):
    ids = [stored.memory.id for stored in either.store_many(f"Fact {number}." for number in range(17))]
    firsts = [id[0] for id in ids]
    with pytest.raises(AmbiguousId):
        either.get(max(firsts, key=firsts.count))
    for absent in ("", "%", "zz"):
        with pytest.raises(NotFound):
            either.get(absent)


def test_an_edit_keeps_the_id_the_dates_and_the_earlier_wording(either):
    first = either.store("The cat is called Tom.", tags=["pets"], source="chat", expires="1y").memory
    edited = either.edit(first.id, "The cat is called Felix.", source="", expires="never")
    assert (edited.id, edited.created, edited.tags) == (first.id, first.created, ("pets",))
    assert (edited.source, edited.expires) == (None, None)
    assert [memory.text for memory in either.history(first.id)] == [first.text, edited.text]
    assert [hit.memory for hit in either.search("cat")] == [edited]


def test_an_edit_is_refused_when_empty_untrusted_or_a_twin(either):
    first, second = (stored.memory for stored in either.store_many(["One is odd.", "Two is even."]))
    with pytest.raises(InvalidInput):
        either.edit(first.id)
    with pytest.raises(Forbidden):
        either.edit(first.id, "One is even.", quarantined=True)
    with pytest.raises(Conflict):
        either.edit(first.id, second.text)
    assert either.get(first.id) == first
    assert either.edit(first.id, quarantined=True).quarantined


def test_settings_are_a_validated_mapping(either):
    either.settings["max_memory_chars"] = 300
    assert dict(either.settings)["max_memory_chars"] == 300
    for name, value in (("max_memory_chars", -1), ("max_memory_chars", "many"), ("colour", 1)):
        with pytest.raises(InvalidInput):
            either.settings[name] = value
    assert "colour" not in either.settings
    del either.settings["max_memory_chars"]
    assert either.settings["max_memory_chars"] == 200
