"""Properties of the importers' parsers: what is well formed is read back, and nothing ends in a trace."""

import csv
import gzip
import io
import json
import shutil
import zipfile
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path, PurePath

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from compartment import InvalidInput, Vault
from compartment.handoffs.markdown import read_folder
from compartment_integrations.importers import import_conversations, import_file, sources
from compartment_integrations.importers.detection import read_source
from compartment_integrations.importers.fields import read_date
from compartment_integrations.importers.json_rows import json_rows
from compartment_integrations.importers.sources import Source

SAMPLES = {file.name: file.read_bytes() for file in sorted(Path(__file__).with_name("samples").rglob("*.*"))}
CHATS = {"chatgpt.json", "claude.json", "transcript.jsonl"}
ODD = [
    None,
    True,
    0,
    -1,
    1e308,
    10**30,
    float("nan"),
    "",
    " ",
    "\0",
    "\ud800",
    "x" * 2000,
    [],
    {},
    [[]],
    [None],
]
ODD += [{"a": {}}, "0000-00-00", "9999-12-31T23:59:59-23:59", "0001-01-01T00:00:00+23:59", "²"]
SPLINTERS = [
    b"",
    b"\n",
    b"---\n",
    b"\xff",
    b"\0",
    b'"',
    b"[",
    b"{",
    b",",
    b": ",
    b"- ",
    b"```",
    b"!!int ",
    b"*a",
    b"? ",
]

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)
thorough = settings(deadline=None, max_examples=60)


@pytest.fixture(scope="module")
def place(tmp_path_factory, blank_vault, passphrase):
    """A vault and a folder for all examples."""
    folder = tmp_path_factory.mktemp("any")
    with Vault.open(shutil.copy(blank_vault, folder / "it.vault"), passphrase) as vault:
        yield vault, folder
        # Whatever was taken in can be read again.
        assert len(vault.list(limit=10**6)) == vault.status().memories
        assert all(
            vault.conversations.read(each.id, namespace=each.namespace) for each in vault.conversations.list()
        )
        assert vault.verify().ok


def imported_or_refused(place, name, content):
    vault, folder = place
    (folder / name).write_bytes(content)
    with suppress(InvalidInput):
        (import_conversations if name in CHATS else import_file)(vault, folder / name)


def damaged(content, data):
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(content)))
        splinter = data.draw(st.sampled_from(SPLINTERS) | st.binary(max_size=3))
        content = content[:at] + splinter + content[at + data.draw(st.sampled_from([0, 1, 9, 10**6])) :]
    return content


def documents(text):
    found = []
    with suppress(ValueError):
        while True:
            value, end = json.JSONDecoder().raw_decode(text := text.lstrip())
            found.append(value)
            text = text[end:]
    return found


def slots(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


@thorough
@given(name=st.sampled_from([name for name in SAMPLES if ".json" in name]), data=st.data())
def test_any_value_in_any_field_is_imported_or_refused(place, name, data):
    rows = documents(SAMPLES[name].decode("utf-8-sig"))
    for holder, key in data.draw(st.lists(st.sampled_from(list(slots(rows))), min_size=1, max_size=4)):
        holder[key] = data.draw(st.sampled_from(ODD) | values)
    imported_or_refused(place, name, "\n".join(map(json.dumps, rows)).encode())


@thorough
@given(name=st.sampled_from(list(SAMPLES)), data=st.data())
def test_a_file_damaged_anywhere_is_imported_or_refused(place, name, data):
    imported_or_refused(place, name, damaged(SAMPLES[name], data))


@thorough
@given(zipped=st.booleans(), data=st.data())
def test_so_is_a_damaged_archive(place, zipped, data):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writing:
        writing.writestr(zipfile.ZipInfo("claims.txt"), SAMPLES["claims.txt"], zipfile.ZIP_DEFLATED)
    whole = archive.getvalue() if zipped else gzip.compress(SAMPLES["claims.txt"], mtime=0)
    imported_or_refused(place, "it.zip" if zipped else "it.txt.gz", damaged(whole, data))


@pytest.mark.filterwarnings("error")
@thorough
@example(front=["to: &a b", "due: &a c"])
@given(
    front=st.lists(
        st.tuples(
            st.sampled_from(["title", "tags", "date", "created", "type", "to", "due", "after", "inputs"]),
            st.sampled_from(["2031-02-30", "[a, {b: c}]", "!!int x", "*a", "&a [*a]", '"\\0"', "1e999", "~"])
            | st.text(max_size=8),
        ).map(": ".join),
        max_size=3,
    )
)
def test_any_front_matter_is_read_or_refused(place, front):
    imported_or_refused(place, "note.md", "\n".join(["---", *front, "---", "- [ ] Feed the otter."]).encode())
    tasks, skipped = read_folder(place[1])
    assert any(task.title == "Feed the otter." for task in tasks) or skipped


@thorough
@given(
    rows=st.lists(
        st.dictionaries(st.text(max_size=4), values, min_size=1, max_size=3), min_size=1, max_size=4
    ),
    layout=st.sampled_from(["lines", "list", "wrapped"]),
    indent=st.sampled_from([None, 1]),
    chunk=st.integers(1, 40),
)
def test_json_rows_are_the_same_wherever_the_chunks_end(rows, layout, indent, chunk):
    text = {
        "lines": "\n".join(map(json.dumps, rows)),
        "list": json.dumps(rows, indent=indent),
        "wrapped": json.dumps({"count": 123456, "results": rows}, indent=indent),
    }[layout]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "_CHUNK", chunk)
        read = list(json_rows(sources.Text(io.BytesIO(text.encode()), "it")))
    assert [row.fields for row in read if not row.wrapper] == rows


@thorough
@given(
    texts=st.lists(
        st.from_regex(r'[A-Za-zé茶][a-z ,;"|\t]{0,12}(\n[a-z])?\.', fullmatch=True), min_size=1, max_size=4
    ),
    delimiter=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_table_gives_back_its_cells(texts, delimiter, encoding):
    table = io.StringIO()
    csv.writer(table, delimiter=delimiter).writerows(
        [("source", "text"), *(("chat", text) for text in texts)]
    )
    source = Source("it.csv", PurePath("it.csv"), io.BytesIO(table.getvalue().encode(encoding)))
    read = [record.text for record in read_source(source, encoding=encoding).records]
    assert [text.split() for text in read] == [text.split() for text in texts]


@given(
    st.dates(date(1995, 1, 1), date(2070, 12, 31)),
    st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%y", "%A, %d %B %Y", "%b %d, %Y"]),
)
def test_a_written_day_is_read_back(day, style):
    assert read_date(day.strftime(style), "day-first") == day


@given(st.integers(10**8, 4 * 10**9), st.sampled_from(["%Y-%m-%dT%H:%M:%S%z", "%d %b %Y %I:%M:%S %p UTC"]))
def test_a_written_instant_is_read_back(seconds, style):
    instant = datetime.fromtimestamp(seconds, UTC)
    assert {read_date(form) for form in (instant.strftime(style), seconds, seconds * 1000)} == {instant}


@given(st.text("0123456789-/.:, TZe+apmay²", max_size=24) | values)
def test_anything_else_is_a_date_or_refused(value):
    with suppress(InvalidInput):
        assert 1899 <= read_date(value).year <= 9999
