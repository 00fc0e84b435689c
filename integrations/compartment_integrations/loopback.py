"""The listening socket of our HTTP servers, which by default only this machine can reach."""

from __future__ import annotations

import errno
import os
import socket

from compartment import Busy, InvalidInput

HOST = "127.0.0.1"


def listen(port: int, host: str = HOST) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        if error.errno == errno.EADDRNOTAVAIL or (error.errno or 0) < 0:
            raise InvalidInput(f"{host[:80]!r} is no address of this machine.", "Check --host.") from error
        reason = os.strerror(error.errno) if error.errno else "it is in use"
        raise Busy(f"Cannot listen on {host}:{port}: {reason}.", "Choose another with --port.") from error
    # Headers and body go out in two writes, and the second would wait for a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
