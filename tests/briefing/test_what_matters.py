import threading

import pytest

from compartment import Conflict, NotFound, Vault
from compartment.briefing import learning

OTHERS = [
    "Ruth loves gardening.",
    "The staging API listens on port 8443.",
    "The office printer is on the second floor.",
    "Marek Novak owns the billing service.",
]


def test_a_task_brings_up_what_bears_on_it_with_no_word_in_common(vault):
    vault.store_many([*OTHERS, "I am allergic to peanuts.", "We decided to drop Redis."])
    snack = vault.briefing.recall("suggest a snack for my flight")
    assert "peanuts" in snack
    assert "Redis" not in snack
    assert "Redis" in vault.briefing.recall("Add a lock around checkout")
    assert vault.briefing.recall("ok go on") == ""


def test_the_brief_is_a_profile_of_the_user_that_is_current(vault):
    vault.store_many(
        [*OTHERS, "My name is Ana Weber.", "I am allergic to peanuts.", "Always answer in British English."]
    )
    old = vault.store("We decided to use MySQL.", project="shop").memory
    vault.store("We decided to use Postgres.", project="shop", supersedes=[old.id])
    brief = vault.briefing.brief(project="shop")
    places = [brief.index(word) for word in ("Ana Weber", "peanuts", "British", "Postgres")]
    assert places == sorted(places)
    assert [word for word in ("Ruth", "MySQL", "printer") if word in brief] == []
    assert "Ana Weber" in vault.briefing.recall("What do you know about me?")
    assert "peanuts" in str([hit.memory.text for hit in vault.search("What do you know about me?")])


def test_a_pinned_memory_is_in_the_brief_and_survives_a_merge_and_an_export(
    vault, another, passphrase, tmp_path
):
    printer = vault.store(OTHERS[2]).memory
    copy = another("copy", copy_of=vault)
    vault.edit(printer.id, pinned=True)
    assert "printer" in vault.briefing.brief()
    copy.merge(vault.status().path, passphrase)
    assert "printer" in copy.briefing.brief()
    vault.transfer.export(tmp_path / "all.jsonl", passphrase)
    assert '"pinned": 1' in (tmp_path / "all.jsonl").read_text("utf-8")
    vault.edit(printer.id, pinned=False)
    assert "printer" not in vault.briefing.brief()


def test_what_was_told_is_recorded_without_the_prompt_unless_it_was_a_preview(vault):
    port = vault.store(OTHERS[1]).memory
    assert "8443" in vault.briefing.recall("Which port does the staging API use?", preview=True)
    assert vault.briefing.told() == []
    vault.briefing.recall("Which port does the staging API use?", conversation="one")
    [told] = vault.briefing.told(port.id)
    assert (told.agent, told.occasion, told.conversation) == ("tester", "prompt", "one")
    vault.forget(port.id, shred=True)
    assert vault.briefing.told() == []


def test_a_past_turn_answers_a_prompt_only_where_conversations_are_captured(vault):
    turns = [
        {"speaker": "user", "text": "The checkout test is flaky."},
        {"speaker": "assistant", "text": "It raced the cart's cache, so I froze the clock."},
    ]
    vault.conversations.add("earlier", turns, project="shop")
    prompt = "the checkout test is flaky again"
    assert vault.briefing.recall(prompt, project="shop") == ""
    vault.settings["capture_conversations"] = True
    assert "froze the clock" in vault.briefing.recall(prompt, project="shop")
    assert vault.briefing.recall(prompt, project="bank") == ""


@pytest.mark.parametrize(
    ("prompt", "kept"),
    [
        ("Never use npm here. Always use pnpm. Remember that.", ["Never use npm here.", "Always use pnpm."]),
        ("Remember that my accountant is Ruth Adler.", ["My accountant is Ruth Adler."]),
        ("Fix the failing test in cart.py.", []),
        ("Should I always use pnpm?", []),
        ("Do you remember that my accountant is Ruth Adler?", []),
        ('The README says "always run the linter before you push". Why?', []),
        ("Review this:\n```\n# Always use tabs in this file.\n```", []),
        ("<private>Remember that my PIN is 4471.</private>", []),
        ("Remember that my doctor is <private>Dr. Weiss</private> in Graz.", []),
        ("Remember that the db password is swordfish99.", []),
        ("<private>My PIN is 4471.</private> Always use pnpm.", ["Always use pnpm."]),
        (
            "Always run `make lint --fix all` before you commit.",
            ["Always run `make lint --fix all` before you commit."],
        ),
        ("It printed `always run the linter before you push` again.", []),
        ("Fix the login test. The db password is swordfish99. Remember that.", []),
        ("Don't store this: I always skip the standup.", []),
    ],
)
def test_only_the_users_own_rules_and_requests_are_learned(vault, prompt, kept):
    assert [memory.text for memory in vault.briefing.learn(prompt).kept] == kept
    assert vault.status().memories == len(kept)


def test_learning_masks_and_respects_the_setting_exclusions_and_what_was_forgotten(vault, tmp_path):
    rule = "Always write tests before the code."
    vault.briefing.learn("Remember that the db password is swordfish99.")
    assert "swordfish99" not in str(vault.list())
    vault.settings["capture_excluded_projects"] = [str(tmp_path)]
    assert vault.briefing.learn(rule, folder=str(tmp_path)).kept == []
    vault.settings["learn_from_prompts"] = False
    assert vault.briefing.learn(rule).kept == []
    del vault.settings["learn_from_prompts"]
    [memory] = vault.briefing.learn(rule).kept
    vault.forget(memory.id)
    assert vault.briefing.learn(rule).kept == []


def test_a_decision_is_only_suggested_and_only_where_conversations_are_captured(vault):
    said = "We've decided to drop Redis."
    assert vault.briefing.learn(said).suggested == []
    vault.settings["capture_conversations"] = True
    assert vault.briefing.learn(said).suggested == [said]
    assert vault.search("Redis") == []
    [question] = vault.review.list()
    assert vault.review.answer(question.id, True).text == vault.search("Redis")[0].memory.text == said
    with pytest.raises(NotFound):
        vault.review.answer(question.id, True)

    vault.briefing.learn("I am allergic to peanuts.")
    vault.review.answer(vault.review.list()[0].id, False)
    assert vault.briefing.learn("I am allergic to peanuts.").suggested == []


def test_the_commands_preview_pin_and_show_who_was_told(path, cli):
    id = cli("store", OTHERS[1], "--json")["memory"]["id"][:8]
    assert "8443" in cli("recall", "Which port does the staging API use?")
    assert "8443" not in cli("brief")
    cli("pin", id)
    assert "8443" in cli("brief")
    assert "8443" in cli("profile")
    cli("unpin", id)
    assert "8443" not in cli("brief") + cli("told")


def test_a_vault_that_is_largely_not_english_says_so_once_in_each_place(path, cli, passphrase):
    texts = [
        "Резервные копии делаются ночью.",
        "Анна живёт в Казани.",
        "Ключ лежит под ковриком.",
        "Кот любит рыбу.",
    ]
    assert ["--model multilingual" in cli("store", text) for text in texts] == [False, False, True, False]
    with Vault.open(path, passphrase) as vault:
        assert ["--model multilingual" in vault.briefing.brief() for _ in range(2)] == [True, False]


def test_each_project_learns_apart_and_an_excluded_one_not_at_all(vault):
    rule, decision = "Always use pnpm here.", "We've decided to drop Redis."
    vault.settings["capture_conversations"] = True
    vault.settings["capture_excluded_projects"] = ["Client"]
    vault.forget(vault.briefing.learn(rule, project="shop").kept[0].id)
    kept = [len(vault.briefing.learn(rule, project=it).kept) for it in ("shop", "client", "bank")]
    assert kept == [0, 0, 1]
    vault.store(decision, project="shop")
    assert [vault.briefing.learn(decision, project=it).suggested for it in ("shop", "bank")] == [
        [],
        [decision],
    ]


def test_a_suggestion_that_was_stored_meanwhile_is_not_asked_about(vault):
    vault.settings["capture_conversations"] = True
    vault.store(*vault.briefing.learn("We've decided to drop Redis.").suggested)
    assert vault.review.list() == []


def test_learning_says_what_it_replaced(vault):
    old = vault.store(OTHERS[1]).memory
    learned = vault.briefing.learn("Remember that the staging API listens on port 9443.")
    assert [it.id for it in learned.replaced] == [old.id]


def test_the_newer_memory_that_goes_with_an_outdated_one_counts_as_told(vault):
    vault.edit(vault.store("The office is in Graz.").memory.id, pinned=True)
    newer = vault.store("We moved the office to Linz.", expires="1w").memory
    assert "Linz" in vault.briefing.brief()
    assert len(vault.briefing.told(newer.id)) == 1


def test_what_no_brief_would_hold_cannot_be_pinned(vault):
    old = vault.store(OTHERS[1]).memory
    vault.store("The staging API is gone.", supersedes=[old.id])
    for memory in (old, vault.store(OTHERS[2], quarantined=True).memory):
        with pytest.raises(Conflict, match="no brief"):
            vault.edit(memory.id, pinned=True)


LONG = "the release train leaves on Tuesday and " + "then passes through one more stage of review and " * 5


@pytest.mark.parametrize(
    ("prompt", "why"),
    [
        ("Remember that the db password is swordfish99.", "credential"),
        ("The db password is swordfish99. Remember that.", "credential"),
        ("For future reference, the admin password is Tr0ub4dor3x.", "credential"),
        (f"Please remember that {LONG} ships.", "too long"),
        (f"Remember that {LONG * 5} ships.", "too long"),
        ("Remember that my doctor is <private>Dr. Weiss</private> in Graz.", "private"),
        ('Remember that our motto is "move slowly and mend things".', "quotation"),
        ("Log in, the db password is swordfish99.", None),
        ("Do you remember that the db password is swordfish99?", None),
        (f"Explain why {LONG * 5} ships.", None),
    ],
)
def test_a_request_that_cannot_be_kept_is_refused_aloud(vault, prompt, why):
    learned = vault.briefing.learn(prompt)
    assert [why in it for it in learned.refused] == ([True] if why else [])
    assert vault.list() == []


def on_prompt(vault, prompt):
    return vault.briefing._on_prompt(
        prompt, conversation="one", project="shop", folder="/work/shop", learns=True, briefs=False
    )


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr("compartment.briefing.api._LEARNING_SECONDS", 60)


def test_the_notice_says_what_was_not_kept_without_repeating_it(vault, patient):
    notice = on_prompt(vault, "Always use pnpm. Remember that the db password is swordfish99.")["notice"]
    assert "“Always use pnpm.”" in notice
    assert "did not remember the rest: it holds a credential" in notice
    assert "swordfish" not in notice
    request = "Remember that my accountant is Ruth Adler."
    vault.forget(vault.briefing.learn(request).kept[0].id)
    assert "did not remember that: it was forgotten" in on_prompt(vault, request)["notice"]


def test_the_prompt_that_replaces_a_fact_is_not_told_the_old_one(vault, patient):
    vault.store("The office is in Graz.", project="shop")
    reply = on_prompt(vault, "Remember that we moved the office to Linz.")
    assert "It replaces: “The office is in Graz.”" in reply["notice"]
    assert "Graz" not in reply["context"]


def test_slow_learning_holds_up_no_recall_and_is_noticed_with_the_next_prompt(vault, monkeypatch):
    vault.store(OTHERS[1])
    go, learn, before = threading.Event(), learning.learn, {*threading.enumerate()}
    monkeypatch.setattr(learning, "learn", lambda *arguments: go.wait(60) and learn(*arguments))
    reply = on_prompt(vault, "Always use pnpm. Which port does the staging API use?")
    assert ("8443" in reply["context"], reply["notice"]) == (True, "")
    go.set()
    for thread in {*threading.enumerate()} - before:
        thread.join(5)
    assert "Always use pnpm." in on_prompt(vault, "go on")["notice"]


def test_a_rule_that_is_typed_again_is_one_rule(vault):
    retyped = ["always use pnpm here", "Always use PNPM here!", "Always use pnpm here"]
    [rule] = vault.briefing.learn("Always use pnpm here.", project="shop").kept
    assert [it for text in retyped for it in vault.briefing.learn(text, project="shop").kept] == []
    vault.forget(rule.id)
    assert [it for text in retyped for it in vault.briefing.learn(text, project="shop").kept] == []
    assert [it.text for it in vault.briefing.learn(retyped[0], project="bank").kept] == retyped[:1]

    vault.settings["capture_conversations"] = True
    for text in ("We've decided to drop Redis.", "we've decided to drop redis"):
        vault.briefing.learn(text)
    assert len(vault.review.list()) == 1
