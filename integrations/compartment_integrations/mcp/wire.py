"""Reading one message a line, without ever holding an endless one."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import BinaryIO

MAX_MESSAGE_BYTES = 64 << 20

_EDGE_BYTES = 512
# A request's own id stands outside its `params`: before them or, as TypeScript clients write it, after.
_ID = rb'"id"\s*:\s*(?:(-?\d{1,18})(?![\d.eE])|"([\w.:-]*)")'
_ID_FIRST = re.compile(rb"\s*\{[^{]*?" + _ID)
_ID_LAST = re.compile(_ID + rb"[^{}]*\}\s*$")


@dataclass(frozen=True)
class TooLong:
    """A message that was passed over. With its `id`, the client can be told which call failed."""

    id: int | str | None


def next_message(wire: BinaryIO) -> str | TooLong:
    """Return the next line, or "" at the end of the input."""
    part = wire.readline(MAX_MESSAGE_BYTES + 1)
    if len(part) <= MAX_MESSAGE_BYTES or part.endswith(b"\n"):
        return part.decode("utf-8", "replace")
    head, tail = part[:_EDGE_BYTES], part[-_EDGE_BYTES:]
    while not tail.endswith(b"\n") and (part := wire.readline(1 << 20)):
        tail = (tail + part)[-_EDGE_BYTES:]
    found = _ID_FIRST.match(head) or _ID_LAST.search(tail)
    return TooLong(None if not found else int(found[1]) if found[1] else found[2].decode())
