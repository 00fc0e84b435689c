"""The first promise: a program written against a release keeps working in every later one."""

import pytest

import pin_surface
from pin_surface import PINNED, PROMISE, as_text, breaks, from_text


@pytest.fixture(scope="module")
def present():
    return pin_surface.present()


def test_nothing_that_was_released_is_gone_or_changed(present):
    pinned = from_text(PINNED.read_text(encoding="utf-8"))
    assert "vault.store" in pinned
    if broken := breaks(pinned, present):
        pytest.fail(PROMISE.format("\n".join(broken)), pytrace=False)


def test_what_is_new_is_pinned(present):
    pinned = from_text(PINNED.read_text(encoding="utf-8"))
    if new := [name for name in present if name not in pinned or {*present[name]} - {*pinned[name]}]:
        pytest.fail(f"Run scripts/pin_surface.py to pin what is new in: {', '.join(new)}.", pytrace=False)


@pytest.mark.parametrize(
    ("now", "breaking"),
    [
        ({"f": ["1. a: str, required", "b: int = 1", "c: int = 0"], "g": ["1. a: str, required"]}, False),
        ({"f": ["1. a: str, required", "b: int = 1", "c: int, required"]}, True),
        ({"f": ["1. a: str, required", "b: int = 2"]}, True),
        ({"f": ["1. a: str, required"]}, True),
        ({"g": ["1. a: str, required", "b: int = 1"]}, True),
    ],
    ids=["additions", "a new required argument", "another default", "a lost argument", "another name"],
)
def test_a_break_is_told_from_an_addition(now, breaking):
    pinned = from_text(as_text({"f": ["1. a: str, required", "b: int = 1"]}))
    assert bool(breaks(pinned, now)) == breaking
