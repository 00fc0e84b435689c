"""Finding a vault's keeper and exchanging frames with it. Hooks import this, so it stays light.

A connection carries one request and its replies. A frame is a four-byte length and that much JSON.
"""

from __future__ import annotations

import json
import os
import select
import socket
import stat
import sys

from compartment.errors import KeeperFailed, TooLarge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_FRAME_BYTES = 128 * 1024 * 1024


def meeting_folder() -> str:
    """Return the user's private folder of sockets.

    It depends on no environment variable, because hosts start their servers with few or none, and every
    client must find the same keeper. It is not beside the vault, because a socket's path must be short.
    """
    if sys.platform == "win32":
        # Not under AppData, of which a packaged host has a private view.
        folder = os.path.join(os.path.expanduser("~"), ".compartment-keepers")
        os.makedirs(folder, exist_ok=True)
        return folder
    folder = f"/tmp/compartment-{os.geteuid()}"
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        status = os.lstat(folder)
    except OSError as error:
        raise KeeperFailed(
            f"Cannot use {folder}: {error.strerror}.", "Make it a folder of your own."
        ) from error
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise KeeperFailed(f"{folder} is not a private folder of yours.", "Remove it, and unlock again.")
    return folder


def vault_name(vault: str) -> str:
    """Return a short name for a vault's real path."""
    import hashlib

    return hashlib.sha256(os.fsencode(os.path.normcase(vault))).hexdigest()[:24]


def address(vault: str) -> str:
    """Return the path of the keeper's socket; on Windows, of a file that names its pipe."""
    return os.path.join(meeting_folder(), vault_name(vault))


class Channel:
    """One end of a connection. A peer that is gone or silent for too long raises OSError or EOFError."""

    def send(self, message: dict[str, Any]) -> None:
        frame = json.dumps(message, separators=(",", ":")).encode()
        if len(frame) > MAX_FRAME_BYTES:
            raise TooLarge(
                f"A request or its answer may take up to {MAX_FRAME_BYTES >> 20} MB.",
                "Work in smaller batches.",
            )
        self._send(frame)

    def receive(self) -> dict[str, Any]:
        try:
            message = json.loads(self._receive())
        except (ValueError, RecursionError) as error:
            raise OSError("The frame is not JSON.") from error
        if not isinstance(message, dict):
            raise OSError("The frame is not a JSON object.")
        return message

    def ready(self, seconds: float) -> bool:
        """Wait until there is something to receive, and say whether there is."""
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError

    def _send(self, frame: bytes) -> None:
        raise NotImplementedError

    def _receive(self) -> bytes:
        raise NotImplementedError

    def __enter__(self) -> Channel:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class SocketChannel(Channel):
    def __init__(self, connection: socket.socket, timeout: float) -> None:
        connection.settimeout(timeout)
        self._socket = connection

    def ready(self, seconds: float) -> bool:
        if sys.platform == "win32":
            raise NotImplementedError
        # Not select.select, which fails in a program with over a thousand open files.
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        return bool(poll.poll(seconds * 1000))

    def close(self) -> None:
        self._socket.close()

    def _send(self, frame: bytes) -> None:
        self._socket.sendall(len(frame).to_bytes(4) + frame)

    def _receive(self) -> bytes:
        length = int.from_bytes(self._exactly(4))
        if length > MAX_FRAME_BYTES:
            raise OSError("The frame is too long.")
        return self._exactly(length)

    def _exactly(self, count: int) -> bytes:
        parts = []
        while count:
            if not (part := self._socket.recv(min(count, 1 << 18))):
                raise EOFError
            parts.append(part)
            count -= len(part)
        return b"".join(parts)


def dial(vault: str, timeout: float) -> Channel | None:
    """Connect to the keeper of a vault, or return None if it has none."""
    if sys.platform == "win32":
        from compartment.keeper.pipes import dial_pipe

        return dial_pipe(address(vault), timeout)
    connection = socket.socket(socket.AF_UNIX)
    channel = SocketChannel(connection, timeout)
    try:
        connection.connect(address(vault))
    except BaseException as error:
        channel.close()
        if isinstance(error, FileNotFoundError | ConnectionRefusedError):
            return None
        raise
    return channel
