"""Other products' exports as they really come, and the report of what was left out of them."""

import gzip
import io
import json
import time
import zipfile
from datetime import UTC, date, datetime

import pytest

from compartment import TooLarge
from compartment_integrations.importers import import_conversations, import_file


def texts(vault):
    return sorted(memory.text for memory in vault.list())


def zipped(members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writing:
        for name, content in members.items():
            writing.writestr(name, content if isinstance(content, str | bytes) else json.dumps(content))
    return archive.getvalue()


def test_mem0_users_who_share_a_text_each_keep_it_under_their_name(vault, file):
    rows = [{"memory": "Cannot eat gluten", "user_id": user} for user in ("noor", "piet", "wen")]
    import_file(vault, file("two.json", {"results": rows[:2]}))
    import_file(vault, file("one.json", {"results": rows[2:]}))

    assert texts(vault) == [f"{user}: Cannot eat gluten" for user in ("noor", "piet", "wen")]
    assert [memory.text for memory in vault.list(tags=["user:piet"])] == ["piet: Cannot eat gluten"]


@pytest.mark.parametrize("ending", ["forget", "edit", "supersede"])
def test_naming_its_user_does_not_revive_a_mem0_memory_that_was_ended(vault, file, ending):
    row = {"id": "0b9f6c1e52a44f0e9d571c2d3e4f5a6b", "memory": "Lives in Ghent", "created_at": "2024-01-05"}
    import_file(vault, file("old.json", [row]))
    {
        "forget": lambda: vault.forget(row["id"]),
        "edit": lambda: vault.edit(row["id"], "Noor lives in Oslo."),
        "supersede": lambda: vault.store("Noor lives in Oslo.", supersedes=[row["id"]]),
    }[ending]()
    import_file(
        vault, file("new.json", [{**row, "user_id": "noor"}, {"memory": "Lives in Ghent", "user_id": "wen"}])
    )

    assert [text for text in texts(vault) if "Ghent" in text] == ["wen: Lives in Ghent"]


@pytest.mark.parametrize(
    ("rows", "page", "warned"), [(19, {}, False), (20, {}, True), (21, {}, False), (20, {"count": 20}, False)]
)
def test_a_mem0_file_of_its_default_length_is_said_to_be_perhaps_cut_short(vault, file, rows, page, warned):
    results = [{"memory": f"Owns kiln {number}"} for number in range(rows)]
    report = import_file(vault, file("all.json", {**page, "results": results}), dry_run=True)

    assert ["exactly 20" in notice for notice in report.notices] == [True] * warned


def test_observations_that_are_objects_are_kept_with_their_time(vault, file):
    observations = [
        {"text": "Holds 40 litres", "timestamp": "2024-02-01T09:00:00Z"},
        {"content": "Leaks when full", "confidence": 0.5},
        {"seen": True},
    ]
    report = import_file(vault, file("graph.jsonl", {"name": "Tank", "observations": observations}))

    assert texts(vault) == ["Tank: Holds 40 litres", "Tank: Leaks when full"]
    assert min(memory.created for memory in vault.list()) == datetime(2024, 2, 1, 9, tzinfo=UTC)
    assert (report.left_out, len(report.skipped)) == ({"the field `observations.confidence`": 1}, 1)


def test_claudes_memory_files_are_read_as_notes_with_their_day_and_without_secrets(vault, file):
    files = [
        {
            "path": "/people/Noor.md",
            "content": "- Noor cannot eat gluten.",
            "updated_at": "2024-05-20T12:00:00Z",
        },
        {"path": "/areas/shop.md", "content": "The shop deploys with API_TOKEN=hunter2hunter2x9 set."},
        {"path": "/empty.md", "content": None},
    ]
    report = import_file(vault, file("data.zip", zipped({"memories/7.json": {"memory_files": files}})))

    noor, shop = sorted(vault.list(), key=lambda memory: "shop" in memory.text)
    assert (noor.text, noor.agent, noor.discovered) == (
        "Noor cannot eat gluten.",
        "claude",
        date(2024, 5, 20),
    )
    assert "API_TOKEN=[masked]" in shop.text
    assert [row.reason for row in report.skipped] == ["/empty.md: It has no content."]


def test_a_folder_of_zips_is_read_and_a_damaged_one_costs_only_itself(vault, file, samples):
    file("export/data-0.zip", zipped({"conversations.json": (samples / "claude.json").read_bytes()}))
    file("export/data-1.zip", zipped({"memories/1.json": {"conversations_memory": "Ines fires on Mondays."}}))
    file("export/data-2.zip", zipped({"conversations.json": "[]"})[:-20])
    file("export/data-3.zip", zipped({"attachment.txt": "A pasted log."}))
    folder = file("export/mine.txt", "The wheel squeaks.").parent

    memories, chats = import_file(vault, folder), import_conversations(vault, folder)

    assert texts(vault) == ["Ines fires on Mondays.", "The wheel squeaks."]
    assert memories.unread == ["data-0.zip/conversations.json", "data-3.zip/attachment.txt"]
    assert chats.added == {"turns": 2, "conversations": 1}
    assert [(row.file, "damaged" in row.reason) for row in chats.skipped] == [("data-2.zip", True)]


def test_a_zip_of_zips_is_read(vault, file, samples):
    chats = zipped({"conversations-000.json": (samples / "chatgpt.json").read_bytes(), "chat.html": "<p>"})
    export = zipped({"Activity/Conversations-0001.zip": chats, "Activity/Files.zip": zipped({"a.png": ""})})
    report = import_conversations(vault, file("all.zip", export))

    assert report.added == {"turns": 2, "conversations": 1}
    assert report.unread == [
        "all.zip/Activity/Conversations-0001.zip/chat.html",
        "all.zip/Activity/Files.zip/a.png",
    ]


@pytest.mark.parametrize(
    ("depth", "text"), [(4, "Kept?"), (2, "Kept?\n" + " " * 2**25)], ids=["deep", "large"]
)
def test_zips_within_zips_share_the_limits(vault, file, depth, text):
    content = zipped({"a.txt": text})
    for _ in range(depth - 1):
        content = zipped({"inner.zip": content})

    with pytest.raises(TooLarge):
        import_file(vault, file("outer.zip", content))


@pytest.mark.parametrize("in_a_zip", [False, True])
def test_a_gzip_that_expands_too_far_is_refused_before_its_lines_are_read(vault, file, in_a_zip):
    content = gzip.compress(b"a\n" * 2**19) * 300
    counted, began = [], time.process_time()
    with pytest.raises(TooLarge, match="expands"):
        import_file(
            vault,
            file("lines", zipped({"lines.txt.gz": content}) if in_a_zip else content),
            progress=lambda done, total: counted.append(done),
        )

    assert not counted
    assert time.process_time() - began < 5


def test_a_log_of_many_millions_of_lines_is_refused_however_well_it_packs(vault, file):
    content = gzip.compress("".join(f"{number}\n" for number in range(200_000)).encode(), 1) * 60

    with pytest.raises(TooLarge, match="plain text of more than"):
        import_file(
            vault, file("lines.gz", content), progress=lambda done, total: pytest.fail("It was read.")
        )


def test_the_report_names_the_files_and_fields_that_were_left_out(cli, path, file):
    file("notes/.drafts/a.txt", "A draft.")
    file("notes/plan.pdf", "%PDF-")
    file(
        "notes/mem0.json", {"results": [{"memory": "Likes jazz", "metadata": {"mood": "calm"}}], "apps": [1]}
    )
    folder = file("notes/rows.csv", "Kiln facts,,\ntext,Checked by,notes\nThe kiln is hot.,Ines,\n").parent

    assert cli("import", folder).splitlines()[:2] == [
        "Left out: the field `metadata.mood` (1), the field `apps` (1), lines above the header (1), "
        "the field `checkedby` (1).",
        "Not read: .drafts, plan.pdf.",
    ]
