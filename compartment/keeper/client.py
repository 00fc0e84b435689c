"""The backend that sends operations to a vault's keeper."""

from __future__ import annotations

from typing import Any

from compartment.core.operations import Operation
from compartment.errors import Closed, InvalidInput, Locked
from compartment.keeper import remembered
from compartment.keeper.codec import decode, decode_error, encode
from compartment.keeper.exchange import exchange


class Remote:
    """It holds no connection between calls, so it outlives a lock and works again after the next unlock."""

    def __init__(self, vault: str, identity: dict[str, Any]) -> None:
        self._vault = vault
        self._identity = identity
        self._closed = False

    def run(self, operation: Operation, arguments: dict[str, Any]) -> Any:
        return self.call(operation.name, arguments)

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        if self._closed:
            raise Closed("This vault is closed.")
        progress = arguments.pop("progress", None)
        try:
            request = {
                **self._identity,
                "operation": name,
                "arguments": encode(arguments),
                "progress": bool(progress),
            }
        except RecursionError:
            raise InvalidInput("The arguments are nested too deeply.") from None
        try:
            reply = exchange(self._vault, request, progress=progress)
        except Locked:
            # A locked keyring would ask its user at every poll.
            if self._identity["background"] or not remembered.wake(self._vault):
                raise
            reply = exchange(self._vault, request, progress=progress)
        return result_of(reply)

    def scoped(self, namespace: str) -> Remote:
        return Remote(
            self._vault, {**self._identity, "scopes": [*self._identity.get("scopes", ()), namespace]}
        )

    def close(self) -> None:
        self._closed = True


def result_of(reply: dict[str, Any]) -> Any:
    if "error" in reply:
        raise decode_error(reply["error"])
    return decode(reply["result"])
