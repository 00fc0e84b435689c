"""From a request's JSON to a row of the table of operations, run in the client's time zone."""

from __future__ import annotations

import io
import os
import re
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from compartment import __version__
from compartment.access.tokens import authenticate
from compartment.arguments import conform
from compartment.caller import Caller
from compartment.core.engine import Engine
from compartment.core.operations import Local
from compartment.core.session import Session
from compartment.errors import InvalidInput, KeeperOutdated
from compartment.keeper.codec import decode, encode
from compartment.keeper.transport import Channel
from compartment.text.dates import in_zone
from compartment.vault import operations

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


def require_known_version(request: dict[str, Any]) -> None:
    version = conform("version", request.get("version"), str)
    if _numbers(version) > _numbers(__version__):
        raise KeeperOutdated(
            f"This program is Compartment {version}, but the keeper that holds the vault is {__version__}."
        )


def dispatch(engine: Engine, request: dict[str, Any], channel: Channel) -> Any:
    """Run a request's operation and return its encoded result."""
    caller = _caller_of(engine, request)
    for namespace in conform("scopes", request.get("scopes", []), list[str]):
        caller = caller.confined_to(namespace)
    name = conform("operation", request.get("operation"), str)
    try:
        arguments = conform("arguments", decode(request.get("arguments", {})), dict[str, Any])
    except RecursionError:
        raise InvalidInput("The arguments are nested too deeply.") from None
    operation = operations().get(name)
    if operation is None or not arguments.keys() <= operation.types.keys():
        raise KeeperOutdated(f"The keeper that holds the vault is older than this program's `{name[:80]}`.")
    if request.get("progress") and "progress" in operation.types:
        # A client that has gone makes this raise, which stops the work as its own Ctrl-C would.
        arguments["progress"] = lambda done, total: channel.send({"progress": [done, total]})
    try:
        operation.signature.bind(**arguments)
    except TypeError as error:
        raise InvalidInput(f"`{name}` is {error}.") from None
    with in_zone(zone_of(request.get("zone"))):
        return encode(Local(Session(engine, caller)).run(operation, operation.bounded(arguments)))


def _caller_of(engine: Engine, request: dict[str, Any]) -> Caller:
    """A token's bearer goes by the token's name, whatever it calls itself."""
    if (token := conform("token", request.get("token"), str | None)) is not None:
        return authenticate(engine, token)
    return Caller(conform("agent", request.get("agent"), str | None))


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", version)[:3]]
