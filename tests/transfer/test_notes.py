"""Each memory that is made from a note is true when it is read alone."""

import io
import re
from datetime import date
from pathlib import PurePath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compartment.text.claims import shape_fault, split_claims
from compartment.transfer.records import ImportedMemory, Skipped
from compartment_integrations.importers import import_file
from compartment_integrations.importers.detection import read_source
from compartment_integrations.importers.sources import Source


def texts(vault, **filters):
    return {memory.text for memory in vault.list(**filters)}


SCRIPT = "```sh\n# Safe\nmake preview\n\n# NEVER in production\nmake reset  # [[0, 1]] **x** <!-- y -->\n```"
LONG = "It is not true, " + "whatever some people say, " * 8 + "that you can delete the backups."
NOTES = {
    "headings": (
        "# Rules\n## Always\n- Run the linter.\n## Never\n- Push to main.\n- Skip the review.",
        ["Rules: Always: Run the linter.", "Rules: Never: Push to main.", "Rules: Never: Skip the review."],
    ),
    "title": (
        "---\ntitle: Ada\nborn: 1815\n---\n# Ada\n## Observations\n- [allergy] Peanuts\n- [myth] Built it",
        ["Ada: allergy: Peanuts", "Ada: myth: Built it", "Ada: born: 1815"],
    ),
    "negating title": (
        "---\ntitle: Never\n---\nPush when tests never pass.",
        ["Never: Push when tests never pass."],
    ),
    "lead-ins without blank lines": (
        "Always:\n- Run the tests.\nNever:\n- Skip the hooks.",
        ["Always: Run the tests.", "Never: Skip the hooks."],
    ),
    "a label ends with its list": (
        "**Don't**\n- Use floats.\n\nAmounts are decimals.",
        ["Don't: Use floats.", "Amounts are decimals."],
    ),
    "lead-in without a colon": (
        "We rejected two ideas.\n- Use Mongo.",
        ["We rejected two ideas. Use Mongo."],
    ),
    "lead-in as an item": ("- Never:\n- Push to main.\n- Skip CI.", ["Never: Push to main; Skip CI."]),
    "lead-in over sections": (
        "# Ideas\nNone of these was adopted.\n## Ledger\nUse Mongo.",
        ["Ideas: None of these was adopted.", "Ideas (None of these was adopted): Ledger: Use Mongo."],
    ),
    "terms": ("Merge only if:\n- CI is green.\n- Dana agrees.", ["Merge only if: CI is green; Dana agrees."]),
    "steps": ("1. Copy the data.\n2. Drop the table.", ["1. Copy the data. 2. Drop the table."]),
    "nested": ("- Delete old logs\n  - only after a backup", ["Delete old logs: only after a backup"]),
    "remark after a list": (
        "- Drop the cache.\n- Drop the queue.\n\nNone of these is approved.",
        ["Drop the cache; Drop the queue. None of these is approved."],
    ),
    "exception under a heading": (
        "## Tests\nUse a real database.\n## Limits\nDon't do this for unit tests.",
        ["Tests: Use a real database. Limits: Don't do this for unit tests."],
    ),
    "pronoun": (
        "- Jo wants summaries.\n- The dentist is booked.\n- He wants them short.",
        ["Jo wants summaries; The dentist is booked; He wants them short."],
    ),
    "log": (
        "- The VAT is wrong.\n- Tried more precision.\n- 14:02 Deployed to staging.\n- Jo left.",
        ["The VAT is wrong; Tried more precision; 14:02 Deployed to staging.", "Jo left."],
    ),
    "short section": (
        "## Move\nNoor wants the platform team.\n\nMe: not before Q3.",
        ["Move: Noor wants the platform team. Me: not before Q3."],
    ),
    "status": (
        "# ADR 7\n## Status\nRejected\n## Decision\nWe use Redis.",
        ["ADR 7: Status: Rejected", "ADR 7 (Status: Rejected): Decision: We use Redis."],
    ),
    "status in front matter": (
        "---\ntitle: Plan\nstatus: abandoned\n---\nWe move to Oslo.",
        ["Plan (status: abandoned): We move to Oslo."],
    ),
    "footnote": ("Reboot freely.[^1]\n\n[^1]: Not on Fridays.", ["Reboot freely. (Not on Fridays.)"]),
    "ended relation": ("# Ada\n## Former\n- works_at [[Acme]]", ["Ada: Former: works_at Acme"]),
    "footer": (
        "# Rules\n## Never\n- Push to main.\n\n---\nThe team meets on Mondays.",
        ["Rules: Never: Push to main.", "Rules: The team meets on Mondays."],
    ),
    "footer after prose": (
        "## Never\nPush to main.\n\n---\nLast updated by Jo.",
        ["Never: Push to main.", "Last updated by Jo."],
    ),
    "rule between entries": (
        "## Rejected\nUse Mongo.\n\n---\nUse Redis.",
        ["Rejected: Use Mongo.", "Rejected: Use Redis."],
    ),
    "warning after a list": (
        "## Don't\n- Use floats\n\nImportant: issue a credit note.",
        ["Don't: Use floats. Important: issue a credit note."],
    ),
    "amounts": ("## Dal\n- 250 g red lentils\n- 1 onion\n- Salt", ["Dal: 250 g red lentils; 1 onion; Salt"]),
    "value in capitals": ("## Licence\nMIT\n## Owner\nJo owns it.", ["Licence: MIT", "Owner: Jo owns it."]),
    "bullets from Word": (
        "\uf0b7\tFlights need approval from:\no\tyour manager\no\tthe CFO",
        ["Flights need approval from: your manager; the CFO"],
    ),
    "check boxes": (
        "## Trip\n- [x] Renew the passport\n- [-] Sell the bike\n- [ ] Book flights\n  - [x] Compare prices",
        [
            "Trip: Done: Renew the passport",
            "Trip: Cancelled: Sell the bike",
            "Trip: To do: Book flights (Done: Compare prices)",
        ],
    ),
    "marks of Obsidian": (
        "Use ==rye==,<br>~~not~~ when a == b == c. ^a1b2",
        ["Use rye, (struck out: not) when a == b == c."],
    ),
    "long sentence": (LONG, [LONG]),
    "another language": (
        "Wir liefern im Mai.\n\nDas gilt nur mit Freigabe.",
        ["Wir liefern im Mai. Das gilt nur mit Freigabe."],
    ),
    "code": (f"# Deploys\n{SCRIPT}", [f"Deploys:\n{SCRIPT}"]),
    "indented code": (
        "Count with:\n\n    # today\n    wc -l\n\n# Power\nThe UPS is new.",
        ["Count with:\n```\n# today\nwc -l\n```", "Power: The UPS is new."],
    ),
    "brackets": (
        "- Start at `[[a]]`, or [[0, 1]], in [[Solver]].",
        ["Start at `[[a]]`, or [[0, 1]], in Solver."],
    ),
    "table": (
        "# Lab\n| Host | Check |\n|--|--|\n| nas | `ps | wc` |\n| pi | ping |",
        ["Lab: Host: nas; Check: `ps | wc`", "Lab: Host: pi; Check: ping"],
    ),
}


@pytest.mark.parametrize("case", NOTES)
def test_a_memory_keeps_what_governs_it(vault, file, case):
    note, memories = NOTES[case]
    report = import_file(vault, file("notes.md", note))
    assert (texts(vault), report.skipped) == (set(memories), [])


@pytest.mark.parametrize(
    ("name", "note", "memory"),
    [
        ("Ilse Brandt.md", "# Health\nAllergic to nuts.", "Ilse Brandt: Health: Allergic to nuts."),
        ("export-2.md", "# Ilse\nAllergic to nuts.", "Ilse: Allergic to nuts."),
        ("ledger/CLAUDE.md", "# CLAUDE.md\nUse pnpm.", "ledger/CLAUDE.md: Use pnpm."),
        ("Ilse Brandt.txt", "Allergic to nuts.", "Ilse Brandt: Allergic to nuts."),
        ("list.txt", "Ilse is allergic to nuts.", "Ilse is allergic to nuts."),
    ],
)
def test_a_file_lends_its_name_where_that_is_the_subject(vault, file, name, note, memory):
    import_file(vault, file(name, note))
    assert texts(vault) == {memory}


def test_plain_text_keeps_its_captions_and_wrapped_sentences(vault, file):
    wrapped = "The boiler must not be filled, whatever its display says,\nwhile the blue tap is open."
    import_file(
        vault, file("a.txt", f"House\n\nNEVER\nlet the cats out\n\n{wrapped}\n\nWifi\nThe name is Heron.")
    )
    assert texts(vault) == {
        "House: NEVER: let the cats out",
        f"House: {' '.join(wrapped.split())}",
        "House: Wifi: The name is Heron.",
    }


def test_a_value_that_looks_like_a_tag_stays_in_the_text_and_is_no_tag(vault, file):
    import_file(
        vault, file("notes.md", "- The accent is #ff6600\n- Outages go to #ops\n- Call Jo back #home")
    )
    assert {memory.text: memory.tags for memory in vault.list()} == {
        "The accent is #ff6600": (),
        "Outages go to #ops": (),
        "Call Jo back #home": ("home",),
    }


def test_the_report_quotes_what_is_left_out(vault, file):
    note = "---\npermalink: a/b\n---\n## Soon\nPage 1 of 2\n\n<!-- ask Jo -->\n\n## Later\n## A\nB."
    report = import_file(vault, file("notes.md", note))
    assert [(row.line, row.reason) for row in report.skipped] == [
        (5, "It is about the file, not a fact: Soon: Page 1 of 2"),
        (7, "It is a comment: ask Jo"),
        (9, "It is a heading with nothing under it: Later"),
    ]
    assert report.left_out == {"permalink in front matter": 1}


def test_a_day_in_a_heading_dates_what_stands_under_it(vault, file):
    import_file(vault, file("notes.md", "## 2024-05-20\nThe kiln was repaired today."))
    (memory,) = vault.list()
    assert (memory.text, memory.discovered) == ("2024-05-20: The kiln was repaired today.", date(2024, 5, 20))


def test_lines_that_seem_to_lean_on_each_other_do_not_become_one_huge_memory(vault, file):
    lines = "".join(f"This is claim {number}, as listed above.\n" for number in range(100))
    assert import_file(vault, file("notes.txt", lines), dry_run=True).added["memories"] > 5


def test_what_is_nested_too_deeply_to_parse_is_kept_whole(vault, file):
    import_file(vault, file("notes.md", "".join(f"{'  ' * depth}- level{depth}\n" for depth in range(40))))
    (memory,) = vault.list()
    assert len(re.findall(r"level\d+", memory.text)) == 40


@pytest.fixture
def fragments(vault, samples):
    """The vault holds what format 1 made of the files in the folder that is returned."""
    import_file(vault, samples / "fragments.jsonl")
    return samples / "fragments"


def test_importing_again_puts_old_fragments_into_the_history_of_whole_memories(vault, other, fragments):
    before = {memory.text: memory.id for memory in vault.list()}
    assert import_file(vault, fragments, dry_run=True).retired == 13
    assert texts(vault) == before.keys()

    assert import_file(vault, fragments).retired == 13
    import_file(other, fragments)
    assert texts(vault) == texts(other)
    whole = vault.history(before["Fire wet clay overnight."])[-1]
    assert whole.text == "Big kiln: Never do any of these: Fire wet clay overnight."
    again = import_file(vault, fragments)
    assert (again.added, again.retired) == ({}, 0)


@pytest.mark.parametrize("change", ["forget", "shred", "edit", "replace"])
def test_a_fragment_that_the_user_withdrew_does_not_return_inside_a_whole_memory(vault, fragments, change):
    id = next(memory.id for memory in vault.list() if memory.text == "Fire wet clay overnight.")
    if change == "edit":
        vault.edit(id, "Dry the pots first.")
    elif change == "replace":
        vault.store("Dry the pots first.", supersedes=[id])
    else:
        vault.forget(id, shred=change == "shred")
    report = import_file(vault, fragments)
    assert not [text for text in texts(vault) if "wet clay" in text]
    assert [(row.file, row.line) for row in report.skipped] == [("kiln.md", 10)]


def test_only_untouched_fragments_of_the_same_file_are_retired(vault, fragments, file):
    kept = vault.edit(next(memory.id for memory in vault.list() if memory.text == "1998"), tags=["mine"])
    assert import_file(vault, file("b.txt", "Shed:\nThe gate code is 0417.\nThe roof leaks.")).retired == 0
    import_file(vault, fragments)
    assert kept in vault.list()

    import_file(vault, file("c.txt", "Likes jazz.\nOwns a boat."))
    assert import_file(vault, file("d.txt", "Bo:\nLikes jazz.\nOwns a boat.")).retired == 0


GOVERNORS = ["Never do {}", "Only if {} is down", "Do not use {}", "Unless {} agrees", "Rejected for {}"]
#: `g` governs `a` and `b`.
SHAPES = [
    "{g}:\n- {a}\n- {b}",
    "{g}:\n\n1. {a}\n2. {b}",
    "{g}.\n\n* {a}\n* {b}",
    "{g}:\n• {a}\n• {b}",
    "{g}:\n\n{a}\n\n{b}",
    "{g}: {a} {b}",
    "{g}. {a} {b}",
    "{a} {b} {g}.",
    "### {g}\n{a}\n\n- {b}",
    "### {g}\n#### {a}\n{b}",
    "**{g}**\n- {a}\n- {b}",
    "- {g}\n  - {a}\n    - {b}",
    "- {g}:\n- {a}\n- {b}",
    "- {a}\n  - {b}\n  - {g}",
    "{g}:\n- [ ] {a}\n- [x] {b}",
    "{g}:\n\n| {a} | Value |\n|---|---|\n| 1 | {b} |",
    "> {g}:\n> - {a}\n> - {b}",
    "```sh\n# {g}\n{a}\n\n{b}\n```",
    "{g}:\n\n    # {a}\n    {b}",
    "- {a}\n- {b}\n\nFor all of these: {g}.",
]
SECTIONS = st.lists(
    st.tuples(st.sampled_from(SHAPES), st.sampled_from(GOVERNORS), st.sampled_from([0, 0, 8, 25])), max_size=6
)


def imported(note, name):
    """Return the texts of the memories, and those of the report."""
    records = list(read_source(Source(name, PurePath(name), io.BytesIO(note.encode()))).records)
    memories = [f"{it.subject or ''} {it.text}" for it in records if isinstance(it, ImportedMemory)]
    return memories, [it.reason for it in records if isinstance(it, Skipped)]


@settings(max_examples=200, deadline=None, database=None)
@given(SECTIONS)
def test_no_word_is_lost_and_none_is_parted_from_its_negation_or_condition(sections):
    note = ""
    for at, (shape, governor, length) in enumerate(sections):
        filler = "".join(f" w{at}x{number}w" for number in range(length))
        a, b = (f"The worker uses {letter}{at}w{filler}." for letter in "ab")
        note += f"## h{at}w\n\n{shape.format(g=governor.format(f'g{at}w'), a=a, b=b)}\n\n"
    claims = split_claims(note)
    assert [claim for claim in claims if shape_fault(claim, 200)] == []
    for memories, report in (imported(note, "notes.md"), (claims, [])):
        assert set(re.findall(r"\w+\dw", " ".join(memories + report))) == set(re.findall(r"\w+\dw", note))
        for memory in memories:
            for at in re.findall(r"\b[ab](\d)w", memory):
                assert sections[int(at)][1].format(f"g{at}w") in memory
                assert f"h{at}w" in memory


MARKUP = ["\n", "\n\n", "\n- ", "\n  * ", "\n1. ", "\n# ", "\n## ", "\n```", "\n---", "\n|-|--|\n", "\n> "]
MARKUP += [" ", ". ", ":", " | ", "**", " #", "[[", "]]", "`", "<!--", "-->", "\n- [ ] ", "\n    ", " It "]


@settings(max_examples=300, deadline=None, database=None)
@given(st.lists(st.lists(st.sampled_from(MARKUP), max_size=3), max_size=20), st.sampled_from(["md", "txt"]))
def test_every_word_of_any_markup_is_in_a_memory_or_in_the_report(gaps, suffix):
    note = "Start\n" + "".join(f"{''.join(gap)}W{number}w " for number, gap in enumerate(gaps))
    memories, report = imported(note, f"notes.{suffix}")
    assert set(re.findall(r"W\d+w", " ".join(memories + report))) == set(re.findall(r"W\d+w", note))


def test_the_rows_of_a_table_do_not_outdate_one_another_but_a_changed_row_does(vault, tmp_path):
    note = tmp_path / "infra.md"
    table = "# Databases\n\n| Environment | Host | Port |\n|--|--|--|\n"
    rows = "| production | db1.acme.io | 5432 |\n| staging | db2.acme.io | 5433 |\n| dev | localhost | 5434 |"
    note.write_text(table + rows)
    import_file(vault, note)
    vault.review.scan()
    assert (len(vault.list()), vault.review.list()) == (3, [])
    note.write_text(table + rows.replace("5433", "6433"))
    import_file(vault, note)
    vault.review.scan()
    (question,) = vault.review.list()
    assert (question.older.text[-4:], question.newer.text[-4:]) == ("5433", "6433")


def test_the_pieces_of_one_note_hold_together_unless_one_tells_of_a_change(vault, tmp_path):
    note = tmp_path / "atlas.md"
    note.write_text(
        "# Atlas\n\nThe API runs on Heroku.\n\nWe moved the API to Fly.io.\n\n"
        "## Always\n\n- Run the linter before a commit.\n\n"
        "## Never do any of these\n\n- Push straight to the release branch."
    )
    import_file(vault, note)
    vault.review.scan()
    assert [question.older.text for question in vault.review.list()] == ["Atlas: The API runs on Heroku."]
