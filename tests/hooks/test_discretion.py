"""Credentials are not told unasked, and private text is not kept."""

import pytest

from compartment_integrations.hooks.memory_files import import_host

KEY = "q7Zt" + "4Kp9Xw2Lm8Rv5Nc3"


def test_a_stored_credential_is_found_by_search_and_masked_in_recall(vault):
    vault.store("The staging db password is swordfish.")
    assert "swordfish" in vault.search("staging db password")[0].memory.text
    told = vault.briefing.recall("What is the staging db password?")
    assert "The staging db password is [masked]." in told
    assert "search shows the credential" in told


def test_a_passage_that_starts_inside_a_key_does_not_tell_it(vault):
    vault.settings["max_memory_chars"] = 0
    body = " ".join([KEY * 3] * 30)
    block = "-----BEGIN PRIVATE" + f" KEY----- {body} -----END PRIVATE KEY-----"
    vault.store(f"{block} signs the firmware of the greenhouse sensors.")
    told = vault.briefing.recall("What signs the firmware of the greenhouse sensors?")
    assert "greenhouse" in told
    assert KEY[4:12] not in told


def test_the_brief_and_the_profile_hold_no_credential(vault):
    vault.store(f"Prefers to deploy with API_TOKEN={KEY} set.", kind="opinion")
    vault.store(f"We decided to reach the cache by redis-cli -a {KEY} only.")
    vault.conversations.add("a", [{"speaker": "user", "text": f"Try password: {KEY}"}], project="shop")
    brief = vault.briefing.brief(project="shop")
    assert all(f"{lead}[masked]" in brief for lead in ("API_TOKEN=", "redis-cli -a ", "password: "))
    profile = vault.profile()
    assert [each.text.count("[masked]") for each in (*profile.preferences, *profile.decisions)] == [1, 1]
    assert KEY not in brief + repr(profile)


def test_a_rule_is_told_without_its_credential(vault):
    vault.guard.add(f"Never flush the cache with redis-cli -a {KEY} flushall.", pattern="flushall")
    screened = vault.guard._screen(tool="Bash", texts=["redis-cli flushall"])
    reminder = vault.briefing.recall("Flush the cache with redis-cli flushall")
    for told in (screened["reason"], screened["rule"], reminder):
        assert "-a [masked] flushall" in told


@pytest.mark.parametrize(
    "text",
    [
        "Run flushall <private>for Dana. She is leaving.</private>",
        "<private>Dana is leaving.\nRun flushall for Dana.\nThanks.</private>",
    ],
)
def test_a_rule_holds_for_private_text_and_its_history_keeps_none(vault, text):
    vault.guard.add("Never run flushall.", pattern="flushall", action="deny")
    assert vault.guard._screen(tool="Bash", texts=[text])["action"] == "deny"
    assert vault.guard.check(text).alert
    vault.briefing.recall(text)
    assert vault.guard.history()
    assert not [verdict for verdict in vault.guard.history() if "Dana" in verdict.text]


def test_checking_a_text_that_is_all_private_keeps_none_of_it(vault):
    vault.guard.add("Never run flushall.")
    assert vault.guard.check("<private>Dana is leaving.</private>").text == ""


@pytest.mark.parametrize(("host", "file"), [("hermes", "memories/MEMORY.md"), ("openclaw", "MEMORY.md")])
def test_private_text_in_a_memory_file_is_not_copied(vault, tmp_path, host, file):
    (tmp_path / "memories").mkdir()
    (tmp_path / file).write_text("The shop opens at nine. <private>Dana is ill.\n\nShe leaves.</private>")
    import_host(vault, host, tmp_path)
    assert [memory.text for memory in vault.list()] == ["The shop opens at nine."]
