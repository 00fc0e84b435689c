"""The listening socket of our HTTP servers, which only this machine can reach."""

from __future__ import annotations

import os
import socket

from compartment import Busy

HOST = "127.0.0.1"


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else "it is in use"
        raise Busy(f"Cannot listen on {HOST}:{port}: {reason}.", "Choose another with --port.") from error
    # Headers and body go out in two writes, and the second would wait for a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
