"""One request to a keeper, in plain JSON. This is all that a hook needs, and it imports next to nothing."""

from __future__ import annotations

import os
import time

from compartment import __version__
from compartment.errors import KeeperFailed, Locked, VaultError, VaultMissing
from compartment.keeper.transport import Channel, dial

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

PATIENCE_SECONDS = 10.0


def exchange(
    vault: str,
    request: dict[str, Any],
    *,
    timeout: float | None = None,
    progress: Callable[[int, int | None], None] | None = None,
) -> dict[str, Any]:
    """Send `operation`, `arguments` and `agent` to a vault's keeper, and return `result` or `error`.

    Without a `timeout`, this waits as long as the keeper shows signs of life.
    """
    try:
        if (channel := dial(vault, timeout or PATIENCE_SECONDS)) is None:
            raise no_keeper(vault)
        with channel:
            zone = [os.environ.get("TZ"), time.localtime().tm_gmtoff]
            channel.send({"version": __version__, "zone": zone, **request})
            while "progress" in (reply := _next_reply(channel, vault, timeout)):
                if progress:
                    progress(*reply["progress"])
            return reply
    except (TimeoutError, BlockingIOError) as error:
        raise KeeperFailed("The keeper that holds the vault does not answer.") from error
    except (OSError, EOFError) as error:
        raise KeeperFailed(
            "The keeper stopped before it answered, so a change may or may not have been made.",
            "Run `compartment unlock`, then try again. Storing the same memory twice does no harm.",
        ) from error


def no_keeper(vault: str) -> VaultError:
    if os.path.exists(vault):
        return Locked("The vault is locked.")
    return VaultMissing(f"There is no vault at {vault}.")


def _next_reply(channel: Channel, vault: str, timeout: float | None) -> dict[str, Any]:
    while timeout is None and not channel.ready(PATIENCE_SECONDS / 2):
        try:
            exchange(vault, {"operation": "keeper.hello"}, timeout=PATIENCE_SECONDS)
        except Locked:
            break
    return channel.receive()
