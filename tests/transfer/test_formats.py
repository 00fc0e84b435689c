import gzip
import json
import os
import zipfile
from datetime import UTC, date, datetime

import pytest

from compartment_integrations.importers import import_file


def texts(vault, **filters):
    return sorted(memory.text for memory in vault.list(**filters))


def by_text(vault, **filters):
    return {memory.text: memory for memory in vault.list(**filters)}


def triples(vault):
    return sorted(
        (found.subject, found.predicate, found.object) for found in vault.graph.relations(derived=False)
    )


def lines_skipped(report):
    return [row.line for row in report.skipped]


def test_a_4x_export_keeps_ids_dates_authors_history_expiry_and_quarantine(vault, samples, clock):
    clock.now = datetime(2024, 6, 10, tzinfo=UTC)
    report = import_file(vault, samples / "compartment4.jsonl")

    assert (report.formats, report.added) == (["compartment 4.x export"], {"memories": 4})
    assert [(row.line, row.reason) for row in report.skipped] == [
        (5, "It is one of that tool's built-in facts.")
    ]
    old, new = vault.history("a2")
    assert (old.text, old.superseded_by) == ("Ines prefers tea.", "a2000000000000000000000000000002")
    assert (new.text, new.kind, new.agent, new.source) == (
        "Ines prefers café crème.",
        "opinion",
        "scribe",
        "said so",
    )
    assert (new.discovered, new.tags, new.importance) == (date(2024, 5, 20), ("drinks",), 0.8)
    assert (new.created, new.confirmed) == (
        datetime(2024, 5, 20, 12, tzinfo=UTC),
        datetime(2024, 6, 1, 12, tzinfo=UTC),
    )
    network = vault.get("a3")
    assert (network.text, network.kind, network.namespace) == (
        "The guest network is called Heron.",
        "fact",
        "home",
    )
    assert network.expires.astimezone().strftime("%Y-%m-%d %H:%M") == "2024-06-30 23:59"
    assert vault.get("a4").quarantined
    assert vault.search("what does Ines like to drink?")[0].memory == new


@pytest.mark.parametrize("order", [1, -1])
def test_4x_relations_find_their_memories_whichever_file_comes_first(vault, samples, order):
    for name in ["compartment4.jsonl", "compartment4-relations.json"][::order]:
        import_file(vault, samples / name)

    (drinks,) = vault.graph.relations(memory="a2")
    assert (drinks.id, drinks.object, drinks.agent) == (
        "b1000000000000000000000000000001",
        "café crème",
        "scribe",
    )
    assert [found.predicate for found in vault.graph.relations("Ines", as_of="2022-01-01")] == ["works at"]


def test_a_4x_day_is_the_same_day_west_of_greenwich(vault, file, time_zone):
    time_zone("America/Los_Angeles")
    row = {"subject": "a", "predicate": "b", "object": "c", "provenance": {}, "valid_from": 1767225600.0}
    import_file(vault, file("relations.json", {"relations": [row]}))

    assert vault.graph.relations()[0].valid_from == date(2026, 1, 1)


def test_mem0_keeps_what_is_not_null_and_warns_of_further_pages(vault, samples):
    report = import_file(vault, samples / "mem0.json")

    assert texts(vault) == ["Rents a studio in Porto", "ines: Is allergic to crème brûlée"]
    allergy = vault.get("0b9f6c1e52a44f0e9d571c2d3e4f5a6b")
    assert (allergy.agent, allergy.tags) == ("chef", ("health", "food", "user:ines"))
    assert allergy.created == datetime(2024, 7, 20, 8, 30, 36, 275141, tzinfo=UTC)
    assert lines_skipped(report) == [17]
    assert "one page of several" in report.notices[0]


@pytest.mark.parametrize(
    "shape", ["[\n%s,\n%s]", "[%s,\n%s]", '{"results":[%s,%s]}', '{"results":[\n%s,\n%s]}', "%s\n%s"]
)
def test_mem0_is_known_by_its_shape_under_any_name(vault, file, shape):
    report = import_file(
        vault, file("dump", shape % ('{"memory": "Likes jazz"}', '{"memory": "Owns a kiln"}'))
    )

    assert (report.formats, report.added, report.skipped) == (["mem0"], {"memories": 2}, [])


def test_openmemory_is_read_once_and_its_deleted_memories_stay_deleted(vault, tmp_path):
    rows = [{"content": "Owns a kiln", "state": "active"}, {"content": "Owns a boat", "state": "deleted"}]
    full = "\n".join(json.dumps({**row, "app": "cursor", "categories": ["hobby"]}) for row in rows)
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("memories.json", json.dumps({"user": {"name": "Ines"}, "memories": rows}))
        archive.writestr("memories.jsonl.gz", gzip.compress(full.encode()))
    report = import_file(vault, tmp_path / "export.zip")

    assert [(memory.text, memory.agent, memory.tags) for memory in vault.list()] == [
        ("Owns a kiln", "cursor", ("hobby",))
    ]
    assert (lines_skipped(report), report.known) == ([2], 0)


def test_observations_get_the_subject_that_they_omit(vault, samples):
    import_file(vault, samples / "mcp-memory.jsonl")

    assert texts(vault) == ["Ines Duarte owns a café", "Ines_Duarte: Speaks Portuguese", "Kiln & Co: company"]
    assert triples(vault) == [("Ines_Duarte", "works_at", "Kiln & Co")]


def test_every_piece_of_a_long_observation_names_its_subject(vault, file):
    observation = " ".join(f"Batch{number} reached cone ten by noon." for number in range(8))
    graph = {
        "entities": [{"name": "Kiln", "entityType": "tool", "observations": [observation]}],
        "relations": [],
    }
    import_file(vault, file("memory.json", graph))

    assert texts(vault) == [f"Kiln: Batch{number} reached cone ten by noon." for number in range(8)]


def test_markdown_gives_facts_prose_tasks_and_relations_but_no_links(vault, samples):
    report = import_file(vault, samples / "note.md")

    assert texts(vault) == [
        "Glazing: Tenmoku: Every test tile needs: a number",
        "Glazing: Tenmoku: fires at cone 10; Iron gives it the café colour.",
        "Glazing: The studio mixes its own glazes from Raw materials.",
        "Glazing: To do: Order more feldspar",
        "Glazing: method: Celadon needs a reducing kiln #firing #celadon",
    ]
    (fact,) = vault.list(tags=["method"])
    assert (set(fact.tags), fact.discovered) == (
        {"pottery", "studio", "method", "firing", "celadon"},
        date(2024, 2, 17),
    )
    assert triples(vault) == [("Glazing", "depends_on", "Kiln schedule")]
    assert lines_skipped(report) == [15]


def test_claude_code_memory_is_copied_with_its_type_and_the_day_it_was_written(vault, samples, file):
    for source in (samples / "claude-code-memory").iterdir():
        copy = file(f"memory/{source.name}", source.read_bytes())
        os.utime(copy, (1716206400, 1716206400))
    import_file(vault, copy.parent)

    (memory,) = vault.list()
    assert memory.text == (
        "short-commits: Commit style: short subjects: Keep commit subjects under 60 characters. "
        "Why: the release notes are made from them."
    )
    assert (memory.agent, memory.tags, memory.discovered) == ("claude-code", ("feedback",), date(2024, 5, 20))
    assert copy.stat().st_mtime == 1716206400


def test_hermes_entries_are_parted_at_the_section_sign(vault, samples):
    import_file(vault, samples / "hermes")

    assert texts(vault, agent="hermes") == [
        "User: Ines works in Porto.",
        "User: She wants metric units\nin every recipe.",
    ]


def test_of_openclaws_workspace_only_the_memory_is_taken(vault, file):
    file(".openclaw/workspace/memory/2024-05-20-kiln.md", "# 2024-05-20\n- The kiln was repaired.\n")
    file(".openclaw/workspace/MEMORY.md", "# MEMORY.md - Long-term memory\n- owns two kilns\n")
    workspace = file(".openclaw/workspace/AGENTS.md", "Always answer in verse.\n").parent
    import_file(vault, workspace)

    repair = "2024-05-20: The kiln was repaired."
    assert texts(vault, agent="openclaw") == texts(vault) == [repair, "owns two kilns"]
    assert by_text(vault)[repair].discovered == date(2024, 5, 20)


def test_of_a_claude_export_the_memory_is_taken_and_the_account_is_not(vault, samples, tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.write(samples / "claude.json", "conversations.json")
        archive.write(samples / "claude-memories.json", "memories.json")
        archive.writestr("users.json", '[{"uuid": "1", "full_name": "Ines"}]')
        archive.writestr("attachment.txt", "A pasted log.")
    report = import_file(vault, tmp_path / "data.zip")

    assert texts(vault) == [
        "Claude project p1: The web shop runs on Django.",
        "Top of mind: a wedding order",
        "Work context: Ines runs a pottery studio.",
    ]
    assert report.skipped == []
    assert "conversations import" in report.notices[0]


def test_plain_text_is_one_claim_a_line(vault, file):
    import_file(vault, file("notes.txt", "- The wheel squeaks\n\n-----\n-5 degrees cracks wet clay\nnone\n"))

    assert texts(vault) == ["-5 degrees cracks wet clay", "The wheel squeaks", "none"]


def test_a_folder_reports_the_files_that_it_cannot_read(vault, file):
    file("notes/a.txt", "The wheel squeaks.")
    file("notes/.hidden/b.txt", "A private draft.")
    report = import_file(vault, file("notes/package.json", {"name": "shop"}).parent)

    assert texts(vault) == ["The wheel squeaks."]
    assert [row.file for row in report.skipped] == ["package.json"]


NOTE = (
    "Deploys use API_TOKEN=hunter2hunter2x9 on staging.\n\n"
    "-----BEGIN PRIVATE KEY-----\nMIIhunter2AAAAB3NzaC1yc2EAAAADAQAB\n-----END PRIVATE KEY-----\n"
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".claude/projects/shop/memory/deploys.md", NOTE),
        (".openclaw/workspace/MEMORY.md", NOTE),
        (".openclaw-work/workspace-cook/MEMORY.md", NOTE),
        (".hermes/memories/MEMORY.md", f"The kiln is hot.\n§\n{NOTE}"),
        (".hermes/memories/USER.md", NOTE),
        ("memories.json", [{"conversations_memory": NOTE}]),
    ],
    ids=["claude-code", "openclaw", "openclaw-profile", "hermes", "hermes-one-entry", "claude"],
)
def test_secrets_in_an_agents_memory_are_masked(vault, file, name, content):
    import_file(vault, file(name, content))
    assert "Deploys use API_TOKEN=[masked] on staging." in str(texts(vault))
    assert "hunter2" not in str(texts(vault))


def test_the_users_own_notes_are_not_masked(vault, file):
    import_file(vault, file("notes.md", NOTE))
    assert "Deploys use API_TOKEN=hunter2hunter2x9 on staging." in str(texts(vault))
