import re
import runpy
import shlex
from pathlib import Path

import pytest

PROJECT = Path(__file__).parent.parent
README = PROJECT / "README.md"
PAGES = sorted((PROJECT / "docs").glob("*.md"))


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


@pytest.mark.parametrize("page", [README, PROJECT / "docs" / "memories.md"], ids=lambda page: page.name)
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = "\n".join(blocks(page, "python"))
    assert "assert " in examples
    exec(examples, {})


def test_the_first_commands_of_the_readme_end_as_it_shows(cli):
    for line in blocks(README, "sh")[0].splitlines():
        printed = cli(*shlex.split(line.removeprefix("uv run compartment"), comments=True))
    id_or_date = re.compile(r"^\w{8}|\d{4}-\d\d-\d\d")
    assert id_or_date.sub("", printed) == id_or_date.sub("", blocks(README, "text")[0])


def test_the_command_line_reference_is_current():
    script = runpy.run_path(str(PROJECT / "scripts" / "write_cli_reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), (
        "run scripts/write_cli_reference.py"
    )


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    links = {
        (page.parent / target).resolve(): page
        for page in (*PAGES, README)
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    }
    assert [target for target in links if not target.exists()] == []
    assert [page.name for page in PAGES if links.get(page.resolve()) != README] == []
