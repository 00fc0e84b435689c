"""`compartment-hook EVENT [--vault PATH] [--home DIR] [--host NAME]`, which hosts run as their agent works.

It runs on every prompt and tool call, so it imports next to nothing. It never opens a vault itself, and it
always exits with 0: another status would reject the user's prompt or the agent's action.
"""

import _thread
import os
import sys
import time

DEADLINE_SECONDS = 1.5


def main() -> None:
    _thread.start_new_thread(end_after, (DEADLINE_SECONDS,))
    try:
        from compartment_integrations.hooks.events import respond

        respond(sys.argv[1:])
    except BaseException as error:  # noqa: BLE001 - the process's edge
        from compartment import VaultError

        # Another exception's message might quote the prompt, and hosts keep logs.
        print(f"compartment-hook: {error if isinstance(error, VaultError) else type(error)}", file=sys.stderr)
    finally:
        os._exit(0)


def end_after(seconds: float) -> None:
    """One deadline covers whatever may hang: the host's input, the keeper or a file system."""
    time.sleep(seconds)
    os._exit(0)
