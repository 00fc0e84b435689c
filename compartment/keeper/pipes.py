"""The transport on Windows: a named pipe.

Its default access list lets no other user write to it, and its random name, kept in the user's own folder,
cannot be taken in advance. Only the byte methods of `multiprocessing.connection` are used, never pickle.
"""

from __future__ import annotations

import os
from multiprocessing.connection import Client, Listener
from pathlib import Path
from typing import Any

from compartment.files import write_atomically
from compartment.keeper.transport import MAX_FRAME_BYTES, Channel


class PipeChannel(Channel):
    def __init__(self, connection: Any, timeout: float) -> None:
        self._pipe = connection
        self._timeout = timeout

    def ready(self, seconds: float) -> bool:
        return bool(self._pipe.poll(seconds))

    def close(self) -> None:
        self._pipe.close()

    def _send(self, frame: bytes) -> None:
        self._pipe.send_bytes(frame)

    def _receive(self) -> bytes:
        if not self.ready(self._timeout):
            raise TimeoutError
        return bytes(self._pipe.recv_bytes(MAX_FRAME_BYTES))


def dial_pipe(address: str, timeout: float) -> Channel | None:
    try:
        return PipeChannel(Client(Path(address).read_text(encoding="ascii"), "AF_PIPE"), timeout)
    except FileNotFoundError:
        return None


class PipeListener:
    def __init__(self, address: str) -> None:
        name = rf"\\.\pipe\compartment-{os.urandom(16).hex()}"
        self._listener = Listener(name, "AF_PIPE")
        with write_atomically(address) as file:
            file.write(name.encode())

    def accept(self, timeout: float) -> Channel | None:
        return PipeChannel(self._listener.accept(), timeout)
