"""From a request's JSON to a row of the table of operations."""

from __future__ import annotations

import re
from typing import Any

from compartment import __version__
from compartment.access.tokens import authenticate
from compartment.arguments import conform
from compartment.caller import Caller
from compartment.engine import Engine
from compartment.errors import InvalidInput, KeeperOutdated
from compartment.keeper.codec import decode, encode
from compartment.keeper.transport import Channel
from compartment.keeper.zones import zone_of
from compartment.operations import Local, table
from compartment.session import Session
from compartment.text.dates import in_zone


def require_known_version(request: dict[str, Any]) -> None:
    version = conform("version", request.get("version"), str)
    if _numbers(version) > _numbers(__version__):
        raise KeeperOutdated(
            f"This program is Compartment {version}, but the keeper that holds the vault is {__version__}."
        )


def dispatch(engine: Engine, request: dict[str, Any], channel: Channel) -> Any:
    """Run a request's operation and return its encoded result."""
    caller = _caller_of(engine, request)
    name = conform("operation", request.get("operation"), str)
    try:
        arguments = conform("arguments", decode(request.get("arguments", {})), dict[str, Any])
    except RecursionError:
        raise InvalidInput("The arguments are nested too deeply.") from None
    operation = table().get(name)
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
