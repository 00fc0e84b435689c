"""A line that shows a part of a memory never reads as the whole of it."""

import pytest

from compartment.cli import output
from compartment.text import sections
from compartment_integrations.mcp import results

LINES = {
    "recall": lambda memory, passage: sections.memory_line(memory, (), passage),
    "mcp": lambda memory, passage: results.memory_line(memory, (), passage),
    "command line": output.memory_line,
}


def found(vault, repeats):
    text = f"Delete the backups, {'as the old runbook has it, ' * repeats}but never in production."
    vault.store_many([text], split=True)
    (hit,) = vault.search("delete the backups", min_relevance=0)
    return hit


@pytest.mark.parametrize("surface", LINES)
def test_a_memory_that_fits_is_told_with_its_last_condition(vault, surface):
    hit = found(vault, 35)
    line = LINES[surface](hit.memory, hit.passage)
    assert hit.memory.text in line
    assert "CUT" not in line


@pytest.mark.parametrize("surface", LINES)
def test_a_part_says_that_it_is_cut_and_how_to_read_the_rest(vault, surface):
    hit = found(vault, 100)
    for passage in (hit.passage, None):
        line = LINES[surface](hit.memory, passage)
        assert "[CUT" in line
        assert "memory_get" in line or f"compartment get {hit.memory.id[:8]}" in line
        assert len(line) < 900
