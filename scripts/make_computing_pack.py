"""Write the `computing` reference pack from the standard library's tables. Run it on Linux."""

from __future__ import annotations

import errno
import mimetypes
import os
import platform
import signal
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path

PACK = Path(__file__).parent.parent / "compartment" / "packs" / "shipped" / "computing.txt"


def facts() -> Iterator[str]:
    for status in HTTPStatus:
        meaning = f": {status.description.rstrip('.')}" if status.description else ""
        yield f"HTTP status {status.value} is {status.phrase}{meaning}."
    for number, name in sorted(errno.errorcode.items()):
        yield f"On Linux, errno {number} is {name}: {os.strerror(number)}."
    for member in sorted(signal.Signals):
        if not member.name.startswith("SIGRT"):
            yield f"On Linux, signal {member.value} is {member.name}: {signal.strsignal(member)}."
    # A new table holds only Python's own entries, not those of this machine's files.
    for extension, media_type in sorted(mimetypes.MimeTypes().types_map[True].items()):
        yield f"The media type of a {extension} file is {media_type}."


if __name__ == "__main__":
    origin = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    lines = [f"# Written by scripts/make_computing_pack.py from the tables of {origin}.", *facts()]
    PACK.write_text("\n".join(lines) + "\n", encoding="utf-8")
