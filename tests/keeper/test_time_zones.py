"""A day and a time mean what they do where the caller is, wherever the keeper was started."""

import ast
from datetime import UTC, date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

import compartment
from compartment import InvalidInput
from compartment.keeper.client import result_of
from compartment.keeper.exchange import exchange


def test_the_keeper_reads_times_in_the_zone_of_each_client(path, passphrase, time_zone):
    time_zone("Asia/Tokyo")
    compartment.unlock(passphrase)
    vault = compartment.connect()
    hours_in_winter_and_summer = {
        "America/Los_Angeles": (18, 17),
        "PST8PDT,M3.2.0,M11.1.0": (18, 17),
        ":Europe/Berlin": (9, 8),
        "<+03>-3": (7, 7),
        "UTC": (10, 10),
        "Asia/Tokyo": (1, 1),
    }
    for zone, hours in hours_in_winter_and_summer.items():
        time_zone(zone)
        for month, hour in zip((1, 7), hours, strict=True):
            stored = vault.store(f"{zone} shuts in month {month}.", expires=f"2091-{month:02}-05T10:00")
            assert stored.memory.expires == datetime(2091, month, 5, hour, tzinfo=UTC), zone


def test_today_is_the_day_of_the_client(path, passphrase, time_zone):
    time_zone("Pacific/Kiritimati")
    compartment.unlock(passphrase)
    # 25 hours behind, so never on the same day.
    time_zone("Pacific/Pago_Pago")
    memory = compartment.connect().store("It rains.", expires="2091-03-01").memory
    here = ZoneInfo("Pacific/Pago_Pago")
    assert memory.discovered == memory.created.astimezone(here).date()
    assert memory.expires.astimezone(here).date() == date(2091, 3, 1)
    assert compartment.connect().list(since=memory.discovered, until=memory.discovered) == [memory]


def test_a_zone_that_makes_no_sense_is_refused_or_goes_by_its_offset(unlocked):
    def store(zone):
        arguments = {"text": "It rains.", "expires": "2091-01-05T10:00"}
        request = {"operation": "memory.store", "arguments": arguments, "zone": zone}
        return result_of(exchange(str(unlocked), request)).memory

    for zone in ("UTC", [None, 10**9], [1, 1]):
        with pytest.raises(InvalidInput):
            store(zone)
    for name in ("../nowhere", "America", "\ud800", "a\0b", "A1B,M99.1.0,J0", "x" * 5000):
        assert store([name, 1800]).expires == datetime(2091, 1, 5, 9, 30, tzinfo=UTC)


def test_nothing_that_runs_in_the_keeper_asks_the_system_for_the_zone():
    core = Path(compartment.__file__).parent
    assert [
        f"{file.relative_to(core)}:{node.lineno}: use `local_time`"
        for file in core.rglob("*.py")
        if "cli" not in file.parts
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "astimezone" and not node.args
    ] == []


@pytest.mark.parametrize("duration", ["5m", "10m", "15m", "30m", "in 45 m", "90M", "18m"])
def test_a_duration_that_may_be_minutes_or_months_is_refused(duration, vault):
    with pytest.raises(InvalidInput, match=r"minutes or months.*\d+min.*\d+mo"):
        vault.store("The deploy is frozen.", expires=duration)


def test_a_token_is_never_given_months_on_a_guess(vault, passphrase):
    with pytest.raises(InvalidInput, match="minutes or months"):
        vault.tokens.grant("guest", passphrase=passphrase, scopes=["read:main"], expires="2m")
