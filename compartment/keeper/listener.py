"""The right to be a vault's only keeper, and the address at which it listens."""

from __future__ import annotations

import os
import signal
import socket
import struct
import sys
from contextlib import suppress

from compartment.keeper.transport import Channel, SocketChannel, address


class Listener:
    """Held through a lock on a file, which the system releases however the process ends."""

    def __init__(self, vault: str, descriptor: int) -> None:
        self._address = address(vault)
        self._descriptor = descriptor
        os.ftruncate(descriptor, 0)
        os.write(descriptor, str(os.getpid()).encode())
        with suppress(FileNotFoundError):
            os.unlink(self._address)
        if sys.platform == "win32":
            from compartment.keeper.pipes import PipeListener as Listener
        else:
            Listener = _SocketListener
        self.accept = Listener(self._address).accept
        self._identity = os.stat(self._address).st_ino

    @classmethod
    def take(cls, vault: str) -> Listener | None:
        """Become the vault's keeper, unless it has one."""
        descriptor = _lock(f"{address(vault)}.pid")
        return None if descriptor is None else cls(vault, descriptor)

    def is_reachable(self) -> bool:
        """Say whether clients can still find this keeper. One that cannot be found could not be locked."""
        try:
            return os.stat(self._address).st_ino == self._identity
        except OSError:
            return False

    def refresh(self) -> None:
        """Keep the cleaners of temporary folders away."""
        for path in (self._address, f"{self._address}.pid"):
            with suppress(OSError):
                os.utime(path)

    def leave(self) -> None:
        for path in (self._address, f"{self._address}.pid") if self.is_reachable() else ():
            with suppress(OSError):
                os.unlink(path)
        os.close(self._descriptor)


def end_keeper(vault: str) -> None:
    """Kill a keeper that does not answer. The lock on its file proves that the id in it is still its own."""
    path = f"{address(vault)}.pid"
    if (descriptor := _lock(path)) is not None:
        os.close(descriptor)
        return
    with suppress(OSError, ValueError), open(path, "rb", buffering=0) as file:
        os.kill(int(file.read(20)), getattr(signal, "SIGKILL", signal.SIGTERM))


def _lock(path: str) -> int | None:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    with suppress(OSError):
        if sys.platform == "win32":
            import msvcrt

            # A locked byte cannot be read there, so lock one past the process id.
            os.lseek(descriptor, 64, os.SEEK_SET)
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
            os.lseek(descriptor, 0, os.SEEK_SET)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The keeper before may have removed the file between our opening and locking it.
        if os.path.samestat(os.fstat(descriptor), os.stat(path)):
            return descriptor
    os.close(descriptor)
    return None


if sys.platform != "win32":

    class _SocketListener:
        def __init__(self, path: str) -> None:
            self._socket = socket.socket(socket.AF_UNIX)
            self._socket.bind(path)
            self._socket.listen(socket.SOMAXCONN)

        def accept(self, timeout: float) -> Channel | None:
            """Wait for a client. Another user's is turned away."""
            connection, _ = self._socket.accept()
            if _peer_user(connection) != os.geteuid():
                connection.close()
                return None
            return SocketChannel(connection, timeout)

    def _peer_user(connection: socket.socket) -> int:
        if sys.platform == "linux":
            _, user, _ = struct.unpack(
                "iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            )
        else:
            # SOL_LOCAL and LOCAL_PEERCRED, which give a `struct xucred` on macOS and the BSDs.
            _, user = struct.unpack_from("II", connection.getsockopt(0, 1, 128))
        return int(user)
