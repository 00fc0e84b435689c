"""The time zone of a client, which need not be the one that the keeper was started in."""

from __future__ import annotations

import io
import os
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from compartment.errors import InvalidInput

_DAY_SECONDS = 86_400
_LONGEST_NAME = 200


def zone_of(sent: object) -> tzinfo | None:
    """Read a request's `zone`, which is the client's TZ and its present offset. None is this process's."""
    match sent:
        case None:
            return None
        case [str() | None as name, int(offset)] if abs(offset) < _DAY_SECONDS:
            if (name, offset) == (os.environ.get("TZ"), time.localtime().tm_gmtoff):
                return None
            return _rules((name or "").removeprefix(":")[:_LONGEST_NAME], timedelta(seconds=offset))
    raise InvalidInput("`zone` must be the value of TZ and the seconds east of UTC.")


@lru_cache(maxsize=32)
def _rules(name: str, offset: timedelta) -> tzinfo:
    """An offset alone would misplace every time on the other side of a change of the clocks."""
    readers: list[Callable[[str], tzinfo]] = [ZoneInfo, _posix_rule, _system_zone]
    for read in readers:
        with suppress(KeyError, OSError, ValueError):
            if datetime.now(zone := read(name)).utcoffset() == offset:
                return zone
    return timezone(offset)


def _posix_rule(rule: str) -> tzinfo:
    """`zoneinfo` reads one such as `EST5EDT,M3.2.0,M11.1.0` only as the last line of a zone file."""
    if not rule:
        raise KeyError(rule)
    no_transitions = struct.pack(">4sc15x6l7x", b"TZif", b"2", 0, 0, 0, 0, 1, 1)
    return ZoneInfo.from_file(io.BytesIO(no_transitions * 2 + f"\n{rule}\n".encode()))


def _system_zone(_name: str) -> tzinfo:
    # Read anew: a laptop travels while its keeper runs.
    with open("/etc/localtime", "rb") as file:
        return ZoneInfo.from_file(file)
