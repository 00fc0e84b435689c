"""The short-lived process that a hook leaves behind, for work that the host should not wait for."""

from __future__ import annotations

import sys
import threading

from compartment.keeper.remembered import wake
from compartment_integrations.hooks import end_after
from compartment_integrations.hooks.call import Call
from compartment_integrations.hooks.host_memory import capture_file
from compartment_integrations.hooks.transcripts import capture_conversation

DEADLINE_SECONDS = 300


def main() -> None:
    threading.Thread(target=end_after, args=(DEADLINE_SECONDS,), daemon=True).start()
    call = Call(sys.argv[1:])
    call.read_input()
    if call.event == "wake":
        wake(call.vault)
    elif call.event == "memory-file":
        capture_file(call)
    else:
        capture_conversation(call)


if __name__ == "__main__":
    main()
