"""Every argument of every operation is refused beyond its limit, and handled at it."""

import itertools
import re
import shutil
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import get_args

import pytest

import compartment
from access.cases import CALLS, fill
from compartment import TooLarge, Vault, VaultError
from compartment.arguments import BULK, MAX_DEPTH, ORDINARY, Bound, bounded
from compartment.keeper.exchange import exchange
from compartment.vault import operations

pytestmark = pytest.mark.slow

ARGUMENTS = [(name, argument) for name, row in operations().items() for argument in row.types]
#: What a call is given that has no case, by the name of the argument. Text serves for the others.
FILLERS = {"remove_keyfile": False, "dry_run": True, "tasks": [], "records": [], "rows": [], "memories": []}
EXTREMES = {
    str: ["x" * ORDINARY.text, "1 " * (ORDINARY.text // 2)],
    int: [2**63 - 1, 1 - 2**63],
    float: [9e18, -9e18],
    date: [date.min, date.max, datetime.min, datetime.max],  # noqa: DTZ901 - local times
    timedelta: [timedelta.min, timedelta.max],
}


def nested(depth):
    return [nested(depth - 1)] if depth else "x"


def required(row, passphrase):
    return {
        name: FILLERS.get(name, passphrase if name == "passphrase" else "x")
        for name, parameter in row.signature.parameters.items()
        if parameter.default is parameter.empty
    }


def extremes(annotation):
    """The largest values of a type that the outer limit lets through."""
    if annotation in EXTREMES:
        return EXTREMES[annotation]
    if getattr(annotation, "__name__", "") == "Iterable":
        members = extremes(get_args(annotation)[0])
        return [[member] for member in members] + [[str(n) for n in range(ORDINARY.items)]] * bool(members)
    if getattr(annotation, "__name__", "") in ("Callable", "Mapping", "PathLike", "list"):
        return []
    return [value for option in get_args(annotation) for value in extremes(option)]


def test_no_argument_takes_more_than_its_limit(vault, passphrase, monkeypatch):
    small = Bound(300_000, 11_000, 11_000_000)
    monkeypatch.setattr("compartment.core.operations.BULK", small)
    for name, argument in ARGUMENTS:
        row = operations()[name]
        bound = small if argument == row.bulk else ORDINARY
        for value in (
            "x" * (bound.text + 1),
            itertools.repeat("x" * 2000),
            range(10**12),
            nested(200),
            10**999,
        ):
            with pytest.raises(TooLarge, match=f"^`{argument}` "):
                row.call(vault, required(row, passphrase) | {argument: value})


def test_the_keeper_holds_a_client_of_its_own_making_to_the_limits(unlocked):
    request = {"operation": "memory.get", "arguments": {"id": "x" * (ORDINARY.text + 1)}}
    assert exchange(str(unlocked), request)["error"]["code"] == "too_large"
    with pytest.raises(TooLarge, match="items"):
        compartment.connect().store_many([{"text": "Endless tags.", "tags": itertools.count()}])


def test_what_is_within_the_limits_comes_through_as_it_was():
    for value in ("x" * ORDINARY.text, [0] * ORDINARY.items, nested(MAX_DEPTH), {"a": {1}}, Path("a")):
        assert bounded("it", value, ORDINARY) is value
    assert bounded("it", ({"tags": iter("ab")} for _ in "a"), ORDINARY) == [{"tags": ["a", "b"]}]
    assert bounded("it", compartment.File("a", within=iter("b")), ORDINARY).within == ["b"]


@pytest.fixture(scope="module")
def furnished(tmp_path_factory, blank_vault, passphrase):
    folder = tmp_path_factory.mktemp("furnished")
    with Vault.open(shutil.copy(blank_vault, folder / "it.vault"), passphrase, agent="us") as vault:
        return folder / "it.vault", fill(vault, "main", "otter", folder)


@pytest.mark.parametrize("name", [name for name, row in operations().items() if row.types])
def test_the_largest_values_get_an_answer_or_a_short_refusal(name, furnished, path, passphrase, monkeypatch):
    """Nor does a vault keep one: whatever is stored has a lower limit of its own."""
    file, it = furnished
    monkeypatch.chdir(path.parent)
    row, refusals = operations()[name], []
    usual = CALLS[name](it)[0] if name in CALLS else required(row, passphrase)
    with Vault.open(shutil.copy(file, path), passphrase, agent="us") as vault:
        for argument in sorted(row.types.keys() - {row.bulk}):
            for value in extremes(row.types[argument]):
                try:
                    row.call(vault, usual | {argument: value})
                except VaultError as refusal:
                    refusals.append(str(refusal))
        with vault._session.read() as snapshot:
            rows = [
                row for table in (*vault._session.engine.tables, "changes") for row in snapshot.select(table)
            ]
        assert max(len(cell) for row in rows for cell in row if isinstance(cell, str)) < ORDINARY.text // 4
    assert [refusal[:80] for refusal in refusals if len(refusal) > 3000] == []


def test_the_manual_states_the_outer_limits_and_every_bulk_argument():
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text(encoding="utf-8")
    for figure in (*ORDINARY, BULK.items, MAX_DEPTH):
        assert f" {figure:,} " in page
    stated = re.search(r"The bulk arguments are(.*?)\n\n", page, re.DOTALL)[1]
    assert [row.bulk for row in operations().values() if row.bulk and f"`{row.bulk}`" not in stated] == []


def test_a_callback_is_called_as_it_was_given(vault):
    @dataclass
    class Spinner:
        frames: object
        shown: str = ""

        def __call__(self, _done, _total):
            self.shown = next(self.frames)

    spinner = Spinner(itertools.cycle("-+"))
    assert vault.verify(progress=spinner)
    assert spinner.shown
