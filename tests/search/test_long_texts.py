import pytest

FACT = "Our accountant is called Ruth Adler."


@pytest.mark.parametrize("repeats", [8, 120])
def test_a_fact_is_found_as_well_anywhere_in_a_repetitive_text(vault, repeats):
    vault.settings["max_memory_chars"] = 0
    filler = " ".join(f"Step {n} completed without errors, continuing with the next." for n in range(repeats))
    texts = {"start": f"{FACT} {filler}", "end": f"{filler} {FACT}", "middle": f"{filler} {FACT} {filler}"}
    for place, text in texts.items():
        vault.store(text, namespace=place)
    hits = [vault.search("who does the taxes?", namespace=place, min_relevance=0)[0] for place in texts]
    assert [hit.passage for hit in hits] == [FACT] * 3
    assert vault.verify().ok
