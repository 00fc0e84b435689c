"""The command line takes what people type out of habit."""

import subprocess
import sys
from datetime import datetime, timedelta

import click
import pytest

import compartment
from compartment.cli.root import root


def commands(group=root, words=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield (*words, name), command
        if isinstance(command, click.Group):
            yield from commands(command, (*words, name))


@pytest.fixture
def lived_in(unlocked):
    long_ago = datetime.now().astimezone().date() - timedelta(days=40)
    compartment.connect(agent="claude").store("Staging uses port 7100.", tags=["deploy"], project="billing")
    compartment.connect(agent="codex").store("Dana leads search.", namespace="work", discovered=long_ago)


def test_help_fits_a_screen_with_the_everyday_commands_first(cli):
    shown = cli("--help")
    assert len(shown.splitlines()) <= 45
    assert shown.index("  search ") < shown.index("salvage")
    assert all(words[0] in shown for words, _ in commands())
    assert "damaged vault" in cli("help", "--all")


def test_help_is_a_command_too(cli):
    assert cli("help") == cli("--help")
    assert cli("help", "guard", "add") == cli("guard", "add", "--help")
    assert cli("guard", "help") == cli("guard", "--help")
    assert "Did you mean 'search'?" in cli("help", "serach", status=2)


def test_every_command_that_takes_a_limit_takes_each_spelling():
    for words, command in commands():
        for option in command.params:
            if {"--limit", "--top-k"} & {*option.opts}:
                assert {"-k", "--limit", "--top-k"} <= {*option.opts}, words


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("recent -n 5", "use --limit 5"),
        ("search port -n wrok", "no namespace 'wrok'. Did you mean 'work'?"),
        ("list -t deplyo", "no tag 'deplyo'. Did you mean 'deploy'?"),
        ("list --agent claud", "no agent 'claud'. Did you mean 'claude'?"),
        ("search port --project zzz", "no project 'zzz'. `compartment projects` lists them."),
        ("forget -t zzz", "no tag 'zzz'"),
        ("conversations list -n zzz", "no namespace 'zzz'"),
        ("handoff list -n zzz", "no namespace 'zzz'"),
    ],
)
def test_a_label_that_nothing_has_is_named(lived_in, cli, typed, said):
    assert said in cli(*typed.split())


def test_a_label_that_is_new_or_just_went_is_no_slip(lived_in, cli):
    assert "There is no" not in cli(
        "store", "Lee leads billing.", "-n", "new", "-t", "new", "--project", "new"
    )
    assert "There is no" not in cli("forget", "-n", "new", "--shred")
    assert "There is no" not in cli("list", "-n", "work", "-t", "deploy", "--project", "billing")


def test_since_takes_an_age_or_a_weekday_in_every_command(lived_in, cli):
    for when in ("7d", "monday"):
        assert [it["text"] for it in cli("list", "--since", when, "--json")["memories"]] == [
            "Staging uses port 7100."
        ]
        for command in ("search", "conversations list", "audit log", "usage"):
            cli(*command.split(), "--since", when)


def test_tags_and_namespaces_are_listed(lived_in, cli):
    assert {"name": "deploy", "memories": 1} in cli("tags", "--json")
    assert [it["name"] for it in cli("namespaces", "list", "--json")] == ["main", "work"]


def test_lines_show_the_project_and_the_agent_where_there_are_several(lived_in, cli):
    both, one = cli("list"), cli("list", "-n", "main")
    assert all(word in both for word in ("project billing", "by claude", "by codex"))
    assert "by claude" not in one


def test_a_host_is_known_by_its_products_name(cli):
    listed = cli("integrate", "--list", "claude-code", "VS Code", "gemini-cli", "--json")
    assert {host["name"] for host in listed} == {"claude", "vscode", "gemini"}


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sea", "search"),
        ("integ", "integrate"),
        ("integrate cl", "claude"),
        ("help gu", "guard"),
        ("conversations im", "import"),
        ("list -n w", "work"),
        ("list --tag dep", "deploy"),
    ],
)
def test_the_tab_key_completes_commands_and_labels(lived_in, process, typed, offered):
    words = {"COMP_WORDS": f"compartment {typed}", "COMP_CWORD": str(len(typed.split()))}
    assert f"plain,{offered}" in process(_COMPARTMENT_COMPLETE="bash_complete", **words).stdout.split()


def test_a_command_of_the_core_looks_for_no_front_end():
    program = """
import sys
from compartment.cli.root import root
for words in (["search"], ["conversations", "search"]):
    root([*words, "--help"], standalone_mode=False)
sys.exit(any(name.startswith(("importlib.metadata", "compartment_")) for name in sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=False).returncode == 0


def test_a_project_that_a_command_makes_is_said_to_be_new(lived_in, cli):
    said = cli("store", "Money is kept in cents.", "--project", "biling")
    assert (
        "'biling' is new. If you meant 'billing', run `compartment projects relabel biling billing`" in said
    )
    assert "is new" not in cli("store", "Invoices go out on Mondays.", "--project", "billing")
