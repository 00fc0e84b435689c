import gzip
import io
import json
from datetime import date

import pytest

from compartment import InvalidInput
from compartment_integrations.importers import import_file

TABLE = "text,tags,discovered\nCafé opens at 9.,hours,2024-03-24\nThe gate code is 0417.,,2024-06-15\n"
MEMORIES = [
    ("Café opens at 9.", ("hours",), date(2024, 3, 24)),
    ("The gate code is 0417.", (), date(2024, 6, 15)),
]


def held(vault):
    return sorted((memory.text, memory.tags, memory.discovered) for memory in vault.list())


SAVED = {
    "with a byte-order mark": TABLE.encode("utf-8-sig"),
    "with CRLF": TABLE.replace("\n", "\r\n"),
    "with CR": TABLE.replace("\n", "\r"),
    "with semicolons": "sep=;\n" + TABLE.replace(",", ";"),
    "under a title": "Memory,,\n,,\n" + TABLE + ",,\n\n",
    "with a capitalised header": TABLE.replace("text,tags,", " Text , TAGS,"),
    "joined to itself": TABLE + "\ufeff" + TABLE,
    "with hard spaces and colours": TABLE.replace("Café opens", "\x1b[32mCafé\xa0opens\x1b[0m"),
    "with local dates": TABLE.replace("2024-03-24", "24.03.2024").replace("2024-06-15", "6/15/24"),
    "with named months": TABLE.replace("2024-03-24", '"March 24th, 2024"').replace("2024-06-15", "15-Jun-24"),
    "with a serial and a time": TABLE.replace("2024-03-24", "45375").replace("06-15", "06-15 1:30 PM"),
    "copied from a chat": f"```csv\n{TABLE}```\n",
    "gzipped": gzip.compress(TABLE.encode()),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_gives_the_same_however_it_was_saved(vault, file, how):
    report = import_file(vault, file("memories.csv", SAVED[how]))

    assert (held(vault), report.skipped) == (MEMORIES, [])


def test_a_stream_is_read_like_a_file(vault):
    import_file(vault, io.BytesIO(TABLE.encode()))

    assert held(vault) == MEMORIES


def test_an_ambiguous_date_gets_a_message_until_the_order_is_named(vault, file):
    table = file("memories.csv", "text,discovered\nThe kiln arrived.,03/04/2024\n")

    (skipped,) = import_file(vault, table).skipped
    assert (skipped.line, held(vault)) == (2, [])
    assert "03/04/2024 is ambiguous" in skipped.reason
    import_file(vault, table, dates="day-first")
    assert vault.list()[0].discovered == date(2024, 4, 3)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("24/12/99", "1999-12-24 00:00"),
        ("5 Jan 98", "1998-01-05 00:00"),
        ("2024/03/04", "2024-03-04 00:00"),
        ("Mon Mar 04 2024 10:00:00 GMT+0200", "2024-03-04 08:00"),
        ("4 March 2024 at 3pm", "2024-03-04 15:00"),
        ("March 2024", None),
        ("24 March", None),
        ("Friday", None),
        ("4 March 2024 10:00 CST", None),
    ],
)
def test_a_date_is_read_as_meant_and_no_part_of_it_is_made_up(vault, file, time_zone, written, meant):
    time_zone("UTC")
    report = import_file(vault, file("memories.csv", f"text,created\nThe kiln arrived.,{written}\n"))

    assert [f"{memory.created:%Y-%m-%d %H:%M}" for memory in vault.list()] == ([meant] if meant else [])
    assert ["not a date" in row.reason for row in report.skipped] == ([] if meant else [True])


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("Łukasz is on call.", "cp1250", "line 2 has the byte 0xA3"),
        ("Café opens at 9.", "cp1252", "line 2 has the byte 0xE9"),
        ("Резервные копии хранятся месяц.", "cp1251", "line 2 has the byte 0xD0"),
        ("Café opens at 9.", "utf-16", "mark of UTF-16"),
        ("The shop opens at 9.", "utf-16-le", "UTF-16"),
    ],
)
def test_an_encoding_is_never_guessed(vault, file, text, encoding, cause):
    notes = file("notes.txt", f"\n{text}".encode(encoding))

    with pytest.raises(InvalidInput, match=f"(?s){cause}.*--encoding"):
        import_file(vault, notes)
    assert vault.list() == []
    import_file(vault, notes, encoding=encoding)
    assert vault.list()[0].text == text


def test_a_folders_file_in_another_encoding_costs_only_itself(vault, file):
    file("notes/old.txt", ("Left out." + "\n" * 300_000 + "Łukasz is on call.").encode("cp1250"))
    report = import_file(vault, file("notes/new.txt", "Zoë is on leave.").parent)

    assert [memory.text for memory in vault.list()] == ["Zoë is on leave."]
    assert [(row.file, "line 300001" in row.reason) for row in report.skipped] == [("old.txt", True)]


def test_each_bad_row_of_a_table_is_reported_with_its_line(vault, file):
    rows = [
        '"Two\nlines.",,',
        ",0.5,",
        "Too keen.,7,",
        "Soon.,,someday",
        "One,two,three,four",
        "Fine.,,",
        '"Open,,',
    ]
    report = import_file(vault, file("memories.csv", "text,importance,expires\n" + "\n".join(rows)))

    assert sorted(memory.text for memory in vault.list()) == ["Fine.", "Two\nlines."]
    faults = {4: "no text", 5: "importance", 6: "not a date", 7: "more cells", 9: "quotation marks"}
    assert [row.line for row in report.skipped] == list(faults)
    assert all(faults[row.line] in row.reason for row in report.skipped)


def test_a_damaged_line_costs_only_itself(vault, file):
    lines = [
        '{"text": "Cut o',
        '{"text": "Kept."}',
        "[1]",
        '{"text": "Half \\ud83d emoji."}',
        '{"text": {"a": 1}}',
    ]
    report = import_file(vault, file("rows.jsonl", "\n".join(lines)))

    assert sorted(memory.text for memory in vault.list()) == ["Half \ufffd emoji.", "Kept."]
    assert [row.line for row in report.skipped] == [1, 3, 5]


def test_json_that_breaks_off_gives_the_rows_before_the_break(vault, file):
    report = import_file(vault, file("cut.json", '[\n{"memory": "Kept."},\n{"memory": "Cut o'))

    assert report.added == {"memories": 1}
    assert [(row.line, "cut off" in row.reason) for row in report.skipped] == [(3, True)]


def test_lines_are_counted_across_a_file_larger_than_any_buffer(vault, file):
    rows = [{"memory": "Kept.", "metadata": {"note": "é" * size}} for size in (300_000, 7, 900_000)]
    text = json.dumps([*rows, {"memory": None}], indent=1, ensure_ascii=False)
    report = import_file(vault, file("large.json", text.replace("\n", "\r\n")))

    assert (report.added, report.known) == ({"memories": 1}, 2)
    assert [row.line for row in report.skipped] == [text.count("\n") - 2]
