import re
import shlex
import tomllib
from itertools import chain
from pathlib import Path

import pytest

import write_cli_reference
import write_library_reference

PROJECT = Path(__file__).parent.parent
README = PROJECT / "README.md"
PAGES = sorted((PROJECT / "docs").glob("*.md"))


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


@pytest.mark.parametrize("page", ["README.md", "docs/memories.md", "docs/library.md"])
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = "\n".join(blocks(PROJECT / page, "python"))
    assert "assert " in examples
    exec(examples, {})


def follow(cli, page, languages):
    """Run a page's commands, and hold what they print to what it shows."""
    id, date, ids = re.compile(r"\b[0-9a-f]{8}\b"), re.compile(r"\d{4}-\d\d-\d\d"), {}
    for block in blocks(page, languages):
        for step in re.split(r"^(?:\$ )?compartment ", block, flags=re.MULTILINE)[1:]:
            command, _, shown = step.partition("\n")
            printed = cli(*shlex.split(id.sub(lambda found: ids[found[0]], command)))
            if shown:
                ids.update(zip(id.findall(shown), id.findall(printed), strict=True))
                assert date.sub("", id.sub("", printed)) == date.sub("", id.sub("", shown))
    return ids


def test_the_readmes_transcript_is_real(cli):
    assert follow(cli, README, "console")


def test_getting_started_goes_as_it_shows(cli, home, monkeypatch):
    monkeypatch.chdir(home)
    monkeypatch.setenv("PATH", str(home))
    (home / ".cursor").mkdir()
    follow(cli, PROJECT / "docs" / "getting-started.md", "(?:sh|console)")
    assert (home / ".cursor" / "mcp.json").exists()
    assert (home / "memory-copy.vault").exists()


@pytest.mark.parametrize("script", [write_cli_reference, write_library_reference], ids=lambda it: it.__name__)
def test_the_reference_is_current(script):
    assert script.PAGE.read_text(encoding="utf-8") == script.page(), f"run scripts/{script.__name__}.py"


def test_the_library_reference_says_what_each_call_does():
    assert re.findall(r"^\| `([\w.]+)\(.*\|  \|$", write_library_reference.page(), re.MULTILINE) == []


def test_the_notice_gives_the_licence_of_every_dependency():
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    required = chain(project["dependencies"], *project["optional-dependencies"].values())
    credited = re.findall(r"^  ([\w-]+)  +\S", (PROJECT / "NOTICE").read_text(encoding="utf-8"), re.MULTILINE)
    assert credited == sorted(re.match(r"[\w-]+", requirement)[0] for requirement in required)


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    links = {
        (page.parent / target).resolve(): page
        for page in (*PAGES, README)
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    }
    assert [target for target in links if not target.exists()] == []
    assert [page.name for page in PAGES if links.get(page.resolve()) != README] == []


def test_every_link_to_a_section_finds_its_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.+)$", page.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}

    assert [
        (page.name, target, anchor)
        for page in (*PAGES, README, PROJECT / "CHANGELOG.md", PROJECT / "benchmarks" / "README.md")
        for target, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#([^)]+)\)", page.read_text(encoding="utf-8")
        )
        if anchor not in anchors(page.parent / target if target else page)
    ] == []
