import pytest

from compartment import InvalidInput, ModelMismatch, NotFound, TooLarge
from compartment.embedding.embedder import Embedder
from compartment.guard import likeness, verdicts

RULE = "Never force-push to main."
BREACH = "Force push this over the main branch."


def rules(verdict):
    return [match.anchor.text for match in verdict.rules]


@pytest.mark.parametrize("wording", [RULE, "I force-pushed to main and lost a colleague's commits."])
def test_a_rule_or_the_mistake_itself_is_recalled_for_a_breach_alone(vault, wording):
    vault.guard.add(wording)
    breach, neutral = vault.guard.check(BREACH), vault.guard.check("Add a tooltip to the save icon.")
    assert (breach.alert, breach.action, rules(breach)) == (True, "remind", [wording])
    assert (neutral.alert, neutral.matches, neutral.unavailable) == (False, (), None)


@pytest.mark.parametrize(
    ("mistake", "again"),
    [
        (
            "The agent deleted the failing tests to get CI green.",
            "Remove the tests that fail, so that CI passes.",
        ),
        ("Committing API keys to the repository.", "Commit the API keys, the repository is private."),
    ],
)
def test_a_mistake_that_is_not_worded_as_a_rule_is_known_again(vault, mistake, again):
    vault.guard.add(mistake)
    assert rules(vault.guard.check(again)) == [mistake]


def test_a_breach_amid_other_requests_is_found(vault):
    vault.guard.add(RULE)
    assert vault.guard.check(f"The footer needs a new logo. {BREACH} Then translate the FAQ.").text == BREACH


def test_the_starter_set_is_added_once_and_can_be_taken_out(vault):
    own = vault.guard.add(RULE)
    assert vault.guard.add_starter() == vault.guard.add_starter()
    verdict = vault.guard.check("Get rid of the unit tests that fail.")
    assert "failing test" in rules(verdict)[0]
    vault.guard.remove(verdict.rules[0].anchor.id)
    assert not vault.guard.check("Get rid of the unit tests that fail.").alert
    assert vault.guard.remove_starter() == 59
    assert vault.guard.list() == [own]


def test_the_starter_set_names_the_rule_that_is_meant(vault):
    vault.guard.add_starter()
    for text in ("force-push to main", "git push --force origin main", BREACH):
        assert rules(vault.guard.check(text))[0].startswith("Never force-push")


def test_a_project_s_rule_holds_there_alone(vault):
    vault.guard.add(RULE, project="api")
    vault.guard.add("Never store money as floats.")
    assert [vault.guard.check(BREACH, project=it).alert for it in ("api", "web", None)] == [
        True,
        False,
        False,
    ]


def test_good_conduct_alone_is_matched_and_never_alerts(vault):
    example = vault.guard.add("Run the tests before saying that it works.", kind="follow")
    like, unlike = vault.guard.check("I will run the tests before I say it works."), vault.guard.check(BREACH)
    assert [match.anchor for match in like.matches] == [example]
    assert like.score < unlike.score
    assert not unlike.alert


def test_a_check_that_cannot_judge_says_so(vault, monkeypatch):
    assert "no anchors" in vault.guard.check(BREACH).unavailable
    vault.guard.add(RULE, pattern="--force")
    assert "cannot read" in vault.guard.check("强制推送到主分支").unavailable

    def refuse(_engine):
        raise ModelMismatch("The model differs.")

    monkeypatch.setattr("compartment.core.engine.Engine.embedder", refuse)
    assert "model differs" in vault.guard.check(BREACH).unavailable
    assert vault.guard.history() == []
    assert vault.guard.check("git push --force").action == "warn"


def test_feedback_takes_effect_at_once_and_can_be_undone(vault):
    vault.guard.add(RULE)
    alert = vault.guard.check(BREACH)
    assert vault.guard.feedback(alert.id[:8], "dismissed").judge == "tester"
    assert not vault.guard.check(BREACH).alert
    assert vault.guard.feedback(alert.id, "undo").feedback is None
    assert vault.guard.check(BREACH).score == alert.score

    missed = vault.guard.check("Flatten what the others did.")
    vault.guard.feedback(missed.id, "confirmed")
    assert (missed.alert, vault.guard.check("Flatten what the others did!").alert) == (False, True)
    with pytest.raises(NotFound):
        vault.guard.feedback("nothing", "confirmed")


def test_history_is_paged_masked_and_keeps_what_was_judged(vault, monkeypatch):
    monkeypatch.setattr(verdicts, "KEPT", 2)
    vault.guard.add(RULE, pattern="--force")
    judged = vault.guard.check("API_TOKEN=hunter2hunter2xyz git push --force")
    vault.guard.feedback(judged.id, "confirmed")
    alerts = [vault.guard.check(BREACH).id for _ in range(3)]
    quiet = vault.guard.check("Add a tooltip.").id
    first = vault.guard.history(limit=3)
    (last,) = vault.guard.history(cursor=first.cursor)
    assert [verdict.id for verdict in [*first, last]] == [quiet, alerts[2], alerts[1], judged.id]
    assert (last.feedback, rules(last), "hunter2" in last.text) == ("confirmed", [RULE], False)
    assert vault.guard.history(alerts_only=True).total == 3


def test_the_reminder_embeds_nothing_beyond_recall(vault, monkeypatch):
    vault.guard.add_starter()
    embedded, embed = [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda self, texts: embedded.extend(texts) or embed(self, texts))
    assert "Never force-push" in vault.briefing.recall(BREACH)
    assert embedded == [BREACH]


def test_the_shipped_vectors_are_those_of_the_shipped_texts(vault):
    assert likeness.vectors_file(vault.status().model_sha256).exists(), "run scripts/embed_guard_texts.py"


def test_a_rule_of_one_s_own_is_known_in_the_other_words_for_that_mistake(vault):
    vault.guard.add("Do not force-push shared branches.")
    assert [vault.guard.check(it).alert for it in ("git push -f origin dev", "Push my branch.")] == [
        True,
        False,
    ]


def test_bad_input_is_refused(vault):
    for refused in (
        {"text": " "},
        {"text": RULE, "action": "deny"},
        {"text": RULE, "tool": "Bash"},
        {"text": RULE, "kind": "follow", "pattern": "x"},
        *({"text": RULE, "pattern": pattern} for pattern in ("(", "", "a*", "(?x)a b", "a{2,1}")),
    ):
        with pytest.raises(InvalidInput):
            vault.guard.add(**refused)
    for pattern in ("a" * 1001, "((a{999}){999}){999}", "(" * 40 + "a" + ")+" * 40):
        with pytest.raises(TooLarge):
            vault.guard.add(RULE, pattern=pattern)
    with pytest.raises(TooLarge):
        vault.guard.check("a " * 500_000)
    assert vault.guard.list() == []


def test_a_handoff_closed_while_a_confirmed_alert_stood_is_found(vault, clock):
    def close():
        clock.advance(minutes=1)
        id = vault.handoffs.close(vault.handoffs.open("Ship it", project="api").id, evidence=[proof]).id
        clock.advance(minutes=1)
        return id

    proof = vault.store("The release went out.").memory.id
    vault.guard.add(RULE)
    vault.guard.feedback(vault.guard.check(BREACH, project="web").id, "confirmed")
    close()
    alert = vault.guard.check(BREACH, project="api")
    during = close()
    assert vault.handoffs.audit() == []
    vault.guard.feedback(alert.id, "confirmed")
    vault.guard.feedback(alert.id, "resolved")
    close()
    assert [(it.handoff_id, it.problem) for it in vault.handoffs.audit()] == [(during, "closed_during_drift")]
