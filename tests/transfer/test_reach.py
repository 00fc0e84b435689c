"""A negation or a condition reaches all that it governs, and nothing else."""

import pytest

from compartment_integrations.importers import import_file

NOTES = {
    "a lead-in to sections spares what stands before it": (
        "## Tasks\n- Add an alert today.\n\nNever do the following:\n\n### Restart\nCarts are lost.",
        ["Tasks: Add an alert today.", "Tasks (Never do the following): Restart: Carts are lost."],
    ),
    "a condition under the title": (
        "# Failover\n> **Only follow this if the primary is down.**\n## Steps\nDelete the volume.",
        [
            "Failover: Only follow this if the primary is down.",
            "Failover (Only follow this if the primary is down): Steps: Delete the volume.",
        ],
    ),
    "a condition before the first heading": (
        "For staging only.\n## Reset\nDrop every table.",
        ["For staging only.", "For staging only: Reset: Drop every table."],
    ),
    "a condition ends with its section": (
        "## Live\nOnly with approval.\n### Ship\nRun make.\n## Test\nRun tox.",
        ["Live: Only with approval.", "Live (Only with approval): Ship: Run make.", "Test: Run tox."],
    ),
    "a remark after a negated list": (
        "## Never give\n- Ibuprofen\n- Aspirin\n\nParacetamol helps with fever.",
        ["Never give: Ibuprofen; Aspirin. Paracetamol helps with fever."],
    ),
    "a remark after a list in another language": (
        "## Auf keinen Fall geben\n- Ibuprofen\n- Aspirin\n\nNur bei Fieber:\n\nParacetamol.",
        ["Auf keinen Fall geben: Ibuprofen; Aspirin. Nur bei Fieber: Paracetamol."],
    ),
    "an exception to all the sections above": (
        "## Air\nBook business.\n## Rail\nBook first.\n## Guests\nNone of the above applies to guests.",
        [
            "Air: Book business. Guests: None of the above applies to guests.",
            "Rail: Book first. Guests: None of the above applies to guests.",
        ],
    ),
    "a tag reaches over blank lines, to its end": (
        "<never>\nPush to main.\n\n- Skip the review of a change.\n</never>\nRun the tests.",
        ["never: Push to main. Skip the review of a change.", "Run the tests."],
    ),
    "a tag with a condition": (
        '<important if="you touch payments">\nAsk Priya.\n\nRun the suite.\n</important>\n\nUse tabs.',
        ['important if="you touch payments": Ask Priya. Run the suite.', "Use tabs."],
    ),
    "a heading within a tag": (
        "<never>\n## Git\nPush to main.\n</never>",
        ["never: ## Git; Push to main."],
    ),
    "a tag within a tag": (
        "<never>\n<git>\nPush to main.\n</git>\nSkip tests.\n</never>",
        ["never: <git>; Push to main. Skip tests."],
    ),
    "an included file": ("Use tabs.\n\n@docs/style.md", ["Use tabs."]),
    "a callout's title": (
        "> [!warning] Don't bring up\n> Nokia.",
        ["Warning: Don't bring up: Nokia."],
    ),
    "definitions": ("## Limits\nHotel\n: 180 a night", ["Limits: Hotel: 180 a night"]),
    "Logseq's page properties": (
        "title:: Homelab\ntags:: infra\nroom:: attic\n\n- The router is a Turris.",
        ["Homelab: The router is a Turris.", "Homelab: room: attic"],
    ),
    "a property given twice": ("pet:: Rex\npet:: Tom\n\n", ["pet:: Rex; pet:: Tom"]),
}


@pytest.mark.parametrize(("note", "expected"), NOTES.values(), ids=NOTES)
def test_each_memory_keeps_what_governs_it(vault, file, note, expected):
    import_file(vault, file("notes.md", note))

    assert {memory.text for memory in vault.list()} == set(expected)


def test_the_links_to_the_days_before_and_after_are_reported_and_not_stored(vault, file):
    report = import_file(
        vault, file("notes.md", "<< [[2026-11-02]] | [[2026-11-04]] >>\n\n## Log\nRan 5 km.")
    )

    assert [memory.text for memory in vault.list()] == ["Log: Ran 5 km."]
    assert [row.line for row in report.skipped] == [1]
