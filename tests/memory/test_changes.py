"""A newer memory replaces or marks the one that it outdates, and a person has the last word."""

import json
import shutil
from datetime import date, timedelta
from pathlib import Path

import pytest

from compartment import AmbiguousId, Conflict, Forbidden, ImportedMemory, InvalidInput, NotFound, Vault
from compartment.embedding import judge
from compartment.errors import ModelUnavailable
from compartment_integrations.importers import import_file

GRAZ, LINZ, WELS = "The office is in Graz.", "We moved the office to Linz.", "We moved the office to Wels."
#: The judge is never sure about an allergy.
ALLERGIC, OUTGROWN = "Noor is allergic to eggs.", "Noor is no longer allergic to eggs."


def texts(found):
    return [getattr(each, "memory", each).text for each in found]


def pair(vault, older, newer, **options):
    old = vault.store(older, discovered="2024-01-10").memory
    return old, vault.store(newer, **{"discovered": "2024-06-10", **options})


@pytest.fixture
def copy(tmp_path, passphrase):
    """A function that opens a copy of a vault."""

    def of(vault, name="copy"):
        vault.backup(tmp_path / name)
        return Vault.open(tmp_path / name, passphrase)

    return of


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        (GRAZ, LINZ),
        ("The billing database listens on 5432.", "The billing database listens on 6432."),
        ("Marek owns the billing service.", "Ines took over the billing service from Marek."),
        ("We use Redis for sessions.", "We no longer use Redis for sessions."),
        ("Prefers tabs over spaces.", "Prefers spaces over tabs."),
    ],
)
def test_a_sure_change_replaces(either, older, newer):
    old, stored = pair(either, older, newer)
    assert [(each.id, each.superseded_by) for each in stored.replaced] == [(old.id, stored.memory.id)]
    assert texts(either.list()) == texts(either.search(older)) == [newer]
    assert texts(either.history(old.id)) == [older, newer]


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("Prefers ESLint for linting.", "Prefers Ruff for linting."),
        ("Likes Apple.", "Hates apples."),
        ("Dana lives in Oslo.", "Omar moved to Lima."),
        ("Staging uses port 7100.", "Production uses port 7200."),
        ("Visited Rome in May.", "Visited Oslo in June."),
        ("Speaks Polish.", "Speaks German."),
    ],
)
def test_what_only_looks_alike_stays(vault, older, newer):
    assert pair(vault, older, newer, kind="opinion")[1].replaced == []
    assert set(texts(vault.list())) == {older, newer}


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        (ALLERGIC, OUTGROWN),
        ("Takes 20 mg of citalopram a day.", "Takes 40 mg of citalopram a day."),
        ("Never deploy on Fridays.", "Deploying on Fridays is now allowed."),
    ],
)
def test_health_and_never_rules_are_only_marked_and_the_newer_goes_with_them(either, older, newer):
    old, stored = pair(either, older, newer)
    assert (stored.replaced, texts(stored.outdated)) == ([], [older])
    assert texts(either.search(older)) == texts(either.search(older, thorough=True)) == [newer, older]
    for marked in (either.get(old.id), either.list()[1], either.search(older)[1].memory):
        assert (marked.superseded_by, marked.outdated_by, marked.newer_text) == (
            None,
            stored.memory.id,
            newer,
        )


def test_the_hook_never_tells_an_outdated_memory_without_the_newer(vault):
    pair(vault, ALLERGIC, OUTGROWN)
    pair(vault, GRAZ, LINZ)
    (line,) = (
        line for line in vault.briefing.recall("Is Noor allergic to eggs?").splitlines() if ALLERGIC in line
    )
    assert "OUTDATED" in line
    assert OUTGROWN in line
    told = vault.briefing.recall("Where is the office?")
    assert (LINZ in told, GRAZ in told) == (True, False)


def test_a_question_in_the_old_words_finds_a_change_told_in_others(vault):
    old = vault.store("The nightly report is mailed to the finance team.").memory
    vault.store("Ingrid gets it as a PDF from now on.", supersedes=[old.id])
    assert texts(vault.search("who is the nightly report mailed to?")) == [
        "Ingrid gets it as a PDF from now on."
    ]


def test_the_same_in_other_words_is_reported_and_kept(vault):
    old, stored = pair(vault, "Marek owns the billing service.", "The billing service is owned by Marek.")
    assert (stored.repeats, stored.replaced, len(vault.list())) == ([old], [], 2)


def test_an_old_note_never_replaces_a_later_fact(vault):
    later = vault.store(GRAZ).memory
    note = vault.store("The office is in Linz.", discovered="2020-01-01")
    assert (note.replaced, note.memory.superseded_by) == ([], later.id)
    assert vault.list() == [later]


@pytest.mark.parametrize(
    "options", [{"project": "shop"}, {"namespace": "work"}, {"quarantined": True}, {"supersedes": []}]
)
def test_another_place_an_untrusted_source_and_keeping_both_outdate_nothing(vault, options):
    old, _ = pair(vault, GRAZ, LINZ, **options)
    assert vault.get(old.id) == old
    vault.review.scan()
    assert (vault.get(old.id), vault.review.list()) == (old, [])


def test_two_projects_coexist_and_a_general_change_only_marks_a_projects_own(vault):
    shop = vault.store(GRAZ, project="shop").memory
    vault.store(LINZ, project="blog")
    assert vault.get(shop.id) == shop
    general = vault.store(WELS).memory
    assert (vault.get(shop.id).superseded_by, vault.get(shop.id).outdated_by) == (None, general.id)


def test_trusting_a_memory_has_it_judged_and_distrusting_it_undoes_that(vault):
    old, stored = pair(vault, GRAZ, LINZ, quarantined=True)
    vault.edit(stored.memory.id, quarantined=False)
    assert texts(vault.list()) == [LINZ]
    vault.edit(stored.memory.id, quarantined=True)
    assert vault.get(old.id) == old


def test_an_edit_is_judged_anew(vault):
    old, stored = pair(vault, GRAZ, LINZ)
    vault.edit(stored.memory.id, "We moved the warehouse to Linz.")
    assert vault.get(old.id) == old
    vault.edit(stored.memory.id, WELS)
    assert texts(vault.list()) == [WELS]


@pytest.mark.parametrize("by_edit", [False, True])
def test_what_expires_takes_no_lasting_memory_with_it(vault, clock, by_edit):
    old, stored = pair(vault, GRAZ, LINZ, expires=None if by_edit else "1d")
    if by_edit:
        vault.edit(stored.memory.id, expires="1d")
    assert texts(vault.search("where is the office?")) == [LINZ, GRAZ]
    clock.advance(days=2)
    assert vault.list() == [old]


@pytest.mark.parametrize("shred", [False, True])
@pytest.mark.parametrize(("older", "newer"), [(GRAZ, LINZ), (ALLERGIC, OUTGROWN)])
def test_what_a_guess_retired_comes_back_when_its_replacement_goes(vault, older, newer, shred):
    old, stored = pair(vault, older, newer)
    vault.forget(stored.memory.id, shred=shred)
    assert (vault.list(), vault.review.list()) == ([old], [])
    if not shred:
        vault.restore(stored.memory.id)
        assert vault.get(old.id).newer_text == newer


def test_what_a_person_replaced_stays_replaced_when_its_replacement_goes(vault):
    _, stored = pair(vault, GRAZ, LINZ)
    vault.review.answer(vault.review.list()[0].id, True)
    vault.forget(stored.memory.id)
    assert vault.list() == []


def test_forgetting_the_middle_of_a_line_does_not_revive_its_start(vault):
    _, middle = pair(vault, GRAZ, LINZ)
    vault.store(WELS)
    vault.forget(middle.memory.id, shred=True)
    assert texts(vault.list()) == [WELS]


def test_saying_the_older_again_turns_the_pair_round(vault):
    old, stored = pair(vault, "Noor takes 5 mg of ramipril.", "Noor takes 10 mg of ramipril.")
    assert vault.store(old.text, discovered="2024-02-01").memory.outdated_by == stored.memory.id
    assert vault.store(old.text).memory.outdated_by is None
    assert vault.get(stored.memory.id).outdated_by == old.id


def test_review_lists_the_unsure_then_the_recent_sure_ones_in_pages(vault, clock):
    pair(vault, ALLERGIC, OUTGROWN)
    pair(vault, GRAZ, LINZ)
    first = vault.review.list(limit=1)
    asked = [(it.older.text, it.newer.text, it.sure) for it in first + vault.review.list(cursor=first.cursor)]
    assert asked == [(ALLERGIC, OUTGROWN, False), (GRAZ, LINZ, True)]
    assert (first.total, vault.status().to_review) == (2, 1)
    clock.advance(days=31)
    assert [question.sure for question in vault.review.list()] == [False]


@pytest.mark.parametrize("yes", [True, False])
@pytest.mark.parametrize(("older", "newer"), [(GRAZ, LINZ), (ALLERGIC, OUTGROWN)])
def test_an_answer_settles_a_question(either, older, newer, yes):
    _, stored = pair(either, older, newer)
    settled = either.review.answer(either.review.list()[0].id[:8], yes)
    assert (settled.superseded_by, settled.outdated_by) == (stored.memory.id if yes else None, None)
    assert either.review.list() == []
    with pytest.raises(NotFound, match="question"):
        either.review.answer(stored.memory.id, yes)


@pytest.mark.parametrize(("older", "newer"), [(GRAZ, LINZ), (ALLERGIC, OUTGROWN)])
def test_a_restored_pair_is_never_judged_again_here_or_on_a_copy(
    vault, copy, passphrase, tmp_path, older, newer
):
    old, _ = pair(vault, older, newer)
    with copy(vault) as other:
        assert vault.restore(old.id) == old
        vault.store(newer)
        other.merge(vault.status().path, passphrase)
        vault.merge(other.status().path, passphrase)
        for each in (vault, other):
            each.review.scan()
            assert (each.get(old.id), each.review.list()) == (old, [])
    vault.transfer.export(tmp_path / "all.jsonl", passphrase)
    with Vault.create(tmp_path / "fresh", passphrase) as fresh:
        import_file(fresh, tmp_path / "all.jsonl")
        fresh.review.scan()
        assert fresh.get(old.id) == old


def test_a_shred_on_one_copy_brings_back_what_the_other_guessed_away(vault, copy, passphrase):
    new = vault.store(LINZ).memory
    with copy(vault) as other:
        other.forget(new.id, shred=True)
        assert vault.store(GRAZ, discovered="2020-01-01").memory.superseded_by == new.id
        vault.merge(other.status().path, passphrase)
    assert texts(vault.list()) == [GRAZ]


def test_replace_works_by_id_and_overrules_a_guess(either):
    old, stored = pair(either, GRAZ, LINZ)
    assert either.replace(stored.memory.id[:8], old.id[:8]).superseded_by == old.id
    assert texts(either.list()) == [GRAZ]
    with pytest.raises(Conflict, match="restore"):
        either.replace(old.id, stored.memory.id)
    with pytest.raises(InvalidInput, match="itself"):
        either.replace(old.id, old.id)
    with pytest.raises(InvalidInput, match="namespace"):
        either.replace(old.id, either.store(WELS, namespace="other").memory.id)
    with pytest.raises(Forbidden):
        either.replace(old.id, either.store(WELS, quarantined=True).memory.id)


def test_naming_what_a_guess_retired_is_no_conflict(vault):
    old, _ = pair(vault, GRAZ, LINZ)
    assert texts(vault.store("Everyone works from home.", supersedes=[old.id]).replaced) == [GRAZ]


def test_as_of_answers_what_was_true_then(either):
    pair(either, GRAZ, LINZ)
    either.edit(either.store("We moved the office to Wles.", discovered="2025-03-01").memory.id, WELS)
    days = ["2024-01-09", "2024-01-10", "2024-06-09", "2024-06-10", date(2025, 3, 1)]
    found = [texts(either.search("where is the office?", as_of=day)) for day in days]
    assert found == [[], [GRAZ], [GRAZ], [LINZ], [WELS]]


def test_as_of_knows_what_had_not_yet_expired(vault, clock):
    door = vault.store("The door code is 4471.", expires="2d").memory
    clock.advance(days=5)
    days = (door.discovered + timedelta(days=later) for later in (1, 4))
    assert [len(vault.search("door code", as_of=day)) for day in days] == [1, 0]


def test_questions_about_the_past_find_history_without_a_flag(vault, clock):
    mysql, postgres = "Our main database is MySQL.", "We switched our main database to Postgres."
    vault.store(mysql, discovered="2024-01-10")
    vault.store(postgres)
    assert texts(vault.search("What did we use before Postgres?")) == [mysql, postgres]
    assert texts(vault.search("which database in March 2024?"))[0] == mysql
    assert texts(vault.search("Which database should I start before the tests?")) == [postgres]
    clock.advance(days=7)
    assert texts(vault.search("what changed last week?")) == [postgres, mysql]


NOTES = [GRAZ, ALLERGIC, "Speaks Polish.", LINZ, "Speaks German.", OUTGROWN, WELS]


def state(vault):
    live = {(memory.text, memory.newer_text) for memory in vault.list()}
    return live, set(texts(vault.list(state="superseded")))


@pytest.mark.parametrize("way", ["small batch", "large batch", "import", "merge"])
def test_batches_imports_and_merges_end_as_single_stores_do(vault, copy, passphrase, way):
    dated = [(text, date(2024, 1, day)) for day, text in enumerate(NOTES, 1)]
    filler = [{"text": f"Locker {number} is free.", "namespace": "lockers"} for number in range(100)]
    items = [{"text": text, "discovered": day} for text, day in dated]
    with copy(vault, "single") as single, copy(vault) as other:
        for item in items:
            single.store(**item)
        if way == "import":
            vault.transfer.add([ImportedMemory(text=text, discovered=day) for text, day in reversed(dated)])
        elif way == "merge":
            vault.store_many(items[:3])
            other.store_many(items[3:])
            vault.merge(other.status().path, passphrase)
        else:
            vault.store_many(items + filler * (way == "large batch"))
            vault.forget_many(namespace="lockers", shred=True)
        assert (vault.status().unjudged == 0) == (way == "small batch")
        vault.review.scan()
        assert state(vault) == state(single)
    assert state(vault)[1] == {GRAZ, LINZ}
    assert vault.status().unjudged == 0


def test_a_scan_resumes_and_says_what_it_cannot_read(vault):
    vault.store_many(
        [GRAZ, LINZ, "Офис теперь в Линце.", *(f"Locker {number} is free." for number in range(98))]
    )

    def stop(done, total):
        assert (done, total) == (50, 101)
        raise KeyboardInterrupt

    assert vault.review.list() == []
    with pytest.raises(KeyboardInterrupt):
        vault.review.scan(progress=stop)
    assert (vault.status().unjudged, texts(vault.list(state="superseded"))) == (51, [GRAZ])
    vault.transfer.add([ImportedMemory(text="Das Büro ist jetzt in Wels und nicht mehr in Linz.")])
    found = vault.review.scan()
    assert (found.judged, found.replaced, found.not_english) == (51, 0, 1)


def test_a_write_stands_and_waits_if_the_judge_is_damaged(vault, monkeypatch):
    def damaged():
        raise ModelUnavailable("The judge's file is damaged.")

    with monkeypatch.context() as patch:
        patch.setattr(judge._network, "get", damaged)
        assert pair(vault, GRAZ, LINZ)[1].replaced == []
        with pytest.raises(ModelUnavailable):
            vault.review.scan()
    assert (vault.review.scan().replaced, texts(vault.list())) == (1, [LINZ])


def test_a_vault_of_format_1_waits_whole_for_a_scan(tmp_path):
    folder = Path(__file__).parents[1] / "release" / "format_1"
    passphrase = json.loads((folder / "expected.json").read_text(encoding="utf-8"))["passphrase"]
    path = shutil.copyfile(folder / "frozen.vault", tmp_path / "old.vault")
    with Vault.open(path, passphrase, keyfile=folder / "keyfile") as vault:
        assert vault.status().unjudged >= len(vault.list()) > 0
        assert vault.review.scan().judged > 0
        assert vault.status().unjudged == 0


def test_the_command_line_reviews_replaces_and_looks_back(path, cli):
    cli("store", GRAZ, "--discovered", "2024-01-10")
    assert "replaces" in cli("store", LINZ)
    old = cli("store", ALLERGIC, "--json")["memory"]["id"]
    assert "compartment review" in cli("store", OUTGROWN)
    assert "[may be outdated]" in cli("list")
    assert OUTGROWN in cli("get", old)
    assert "1 question" in cli("status")
    assert GRAZ in cli("search", "office", "--as-of", "2024-02-01")
    unsure, sure = cli("review", "--json")["questions"]
    assert unsure["id"][:8] in cli("review")
    assert cli("review", sure["id"], "no").startswith("Kept")
    assert cli("replace", old, unsure["newer"]["id"]).startswith("Replaced")
    assert (cli("review"), cli("review", "--scan")[:8]) == ("Nothing to review.\n", "Judged 0")
    cli("review", sure["id"], status=2)


def test_editing_a_change_back_leaves_nothing_for_each_merge_to_redo(vault, another, passphrase):
    _, stored = pair(vault, "The port is 7100.", "The port is 7200.")
    vault.edit(stored.memory.id, "The port is 7100.")
    other = another("other", copy_of=vault).status().path
    vault.merge(other, passphrase)
    revision = vault.status().revision
    vault.merge(other, passphrase)
    assert vault.status().revision == revision


@pytest.mark.parametrize("order", [(0, 2, 1), (2, 0, 1), (1, 2, 0), (2, 1, 0)])
def test_history_is_the_same_in_whatever_order_it_was_told(vault, order):
    told = [(GRAZ, "2021-01-10"), (LINZ, "2022-01-10"), (WELS, "2023-01-10")]
    ids = {at: vault.store(told[at][0], discovered=told[at][1]).memory.id for at in order}
    for text, day in told:
        assert texts(vault.search("Where is the office?", as_of=day)) == [text]
    vault.forget(ids[1])
    assert texts(vault.list()) == [WELS]


def test_a_guess_does_not_follow_a_memory_into_another_project(vault):
    old = vault.store(GRAZ, project="shop").memory
    vault.store(LINZ, project="shop")
    assert vault.edit(old.id, project="bank").superseded_by is None
    assert texts(vault.list(project="bank")) == [GRAZ]


def test_as_of_needs_no_query(vault):
    pair(vault, GRAZ, LINZ)
    assert texts(vault.search("", as_of="2024-02-01")) == [GRAZ]


@pytest.mark.parametrize("undo", ["restore", "review", "forget"])
@pytest.mark.parametrize("own_pin", [False, True])
def test_a_pin_that_was_passed_on_goes_back_with_its_memory(vault, undo, own_pin):
    old = vault.edit(vault.store(GRAZ).memory.id, pinned=True)
    new = vault.store(LINZ).memory
    assert vault.get(new.id).pinned
    if own_pin:
        vault.edit(new.id, pinned=True)
    if undo == "review":
        vault.review.answer(vault.review.list()[0].id, False)
    else:
        vault.restore(old.id) if undo == "restore" else vault.forget(new.id)
    pinned = {it.id for it in (*vault.list(), *vault.list(state="bin")) if it.pinned}
    assert pinned == ({old.id, new.id} if own_pin else {old.id})


def test_a_pin_comes_back_from_the_end_of_a_line(vault):
    old = vault.edit(vault.store(GRAZ).memory.id, pinned=True)
    vault.store(WELS, supersedes=[vault.store(LINZ).memory.id])
    vault.restore(old.id)
    assert [it.text for it in vault.list() if it.pinned] == [GRAZ]


def test_a_memory_in_just_one_question_stands_for_it(vault):
    old, stored = pair(vault, ALLERGIC, OUTGROWN)
    assert vault.review.answer(stored.memory.id[:8], True).id == old.id
    with pytest.raises(NotFound, match="no open question"):
        vault.review.answer(old.id, False)

    graz, stored = pair(vault, GRAZ, LINZ)
    vault.store(WELS)
    with pytest.raises(AmbiguousId, match="in 2 questions"):
        vault.review.answer(stored.memory.id, False)
    assert vault.review.answer(graz.id, False).superseded_by is None


def test_a_date_in_a_question_about_the_present_brings_back_nothing_replaced(vault):
    old = vault.store("The renewal is due on 15 November 2024.", discovered="2024-09-01").memory
    new = vault.store("The renewal is now due in January.", supersedes=[old.id]).memory
    assert [hit.memory for hit in vault.search("Is the renewal due on 15 November 2024?")] == [new]
    assert vault.search("When was the renewal due, as of October 2024?")[0].memory.id == old.id
