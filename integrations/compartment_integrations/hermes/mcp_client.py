"""Enough of an MCP client to list and call the tools of a server on standard input and output."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from typing import IO, Any

PROTOCOL = "2025-11-25"
NO_WINDOW = 0x08000000 if sys.platform == "win32" else 0  # subprocess.CREATE_NO_WINDOW


class ServerFailed(Exception):
    """The server did not start, did not answer, or refused the request itself."""


def environment(added: Mapping[str, str]) -> dict[str, str]:
    """Our own Python's search path would hand the child the wrong packages."""
    kept = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
    return {**kept, **added}


class McpClient:
    """Starts its server when first needed, and again after it has ended. Safe to share between threads."""

    def __init__(
        self, command: Sequence[str], env: Mapping[str, str], name: str, timeout: float = 60
    ) -> None:
        self._command, self._env, self._name, self._timeout = list(command), env, name, timeout
        self._lock = threading.RLock()
        self._ids = itertools.count(1)
        self._process: subprocess.Popen[bytes] | None = None
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.instructions = ""

    def tools(self) -> list[dict[str, Any]]:
        return list(self._request("tools/list", {}).get("tools", ()))

    def call(self, tool: str, arguments: Mapping[str, Any]) -> tuple[str, bool]:
        """Return the tool's text, and whether that reports an error."""
        result = self._request("tools/call", {"name": tool, "arguments": dict(arguments)})
        text = "\n".join(block["text"] for block in result.get("content", ()) if "text" in block)
        return text, bool(result.get("isError"))

    def close(self) -> None:
        with self._lock:
            process, self._process = self._process, None
            if process is None or process.stdin is None:
                return
            with contextlib.suppress(OSError):
                process.stdin.close()
            try:
                process.wait(2)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def _request(self, method: str, params: Mapping[str, Any]) -> dict[str, Any]:
        with self._lock:
            try:
                if self._process is None or self._process.poll() is not None:
                    self._start()
                return self._exchange(method, params)
            except (OSError, ValueError, ServerFailed) as error:
                self.close()
                raise ServerFailed(
                    f"{self._command[0]}: {getattr(error, 'strerror', None) or error}"
                ) from error

    def _start(self) -> None:
        self.close()
        self._process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment(self._env),
            creationflags=NO_WINDOW,
        )
        # Pipes have no read timeout on Windows, so a thread does the waiting.
        self._lines = queue.SimpleQueue()
        threading.Thread(target=_forward, args=(self._process.stdout, self._lines), daemon=True).start()
        hello = {
            "protocolVersion": PROTOCOL,
            "capabilities": {},
            "clientInfo": {"name": self._name, "version": "1"},
        }
        self.instructions = self._exchange("initialize", hello).get("instructions") or ""
        self._send({"method": "notifications/initialized"})

    def _exchange(self, method: str, params: Mapping[str, Any]) -> dict[str, Any]:
        request_id, deadline = next(self._ids), time.monotonic() + self._timeout
        self._send({"id": request_id, "method": method, "params": params})
        while (left := deadline - time.monotonic()) > 0:
            try:
                line = self._lines.get(timeout=left)
            except queue.Empty:
                break
            if not line:
                raise ServerFailed("it ended without an answer")
            reply = _message(line)
            if reply.get("id") == request_id and "method" not in reply:
                if not isinstance(result := reply.get("result"), dict):
                    raise ServerFailed(f"it refused `{method}`: {reply.get('error')}")
                return result
        raise ServerFailed(f"no answer in {self._timeout:g} s")

    def _send(self, message: Mapping[str, Any]) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self._process.stdin.flush()


def _message(line: bytes) -> dict[str, Any]:
    with contextlib.suppress(ValueError):
        if isinstance(message := json.loads(line), dict):
            return message
    raise ServerFailed("it printed something that is not MCP")


def _forward(stream: IO[bytes], lines: queue.SimpleQueue[bytes]) -> None:
    with stream:
        for line in stream:
            lines.put(line)
    lines.put(b"")
