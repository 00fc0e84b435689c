"""One run of the hook: its arguments, the host's input, the way to the keeper, and the note that it ran."""

from __future__ import annotations

import json
import os
import sys

from compartment import InvalidInput, KeeperFailed, TooLarge
from compartment.keeper.exchange import exchange
from compartment.keeper.transport import vault_name
from compartment.paths import StrPath, home, vault_path
from compartment_integrations.hooks import protocols

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import datetime
    from subprocess import Popen
    from typing import Any

MAX_INPUT_BYTES = 32 * 1024 * 1024
USAGE = "Usage: compartment-hook EVENT [--vault PATH] [--home DIR] [--host NAME], with JSON as its input."

OPTIONS = {"--vault", "--home", "--host"}


class Call:
    def __init__(self, arguments: list[str]) -> None:
        """Read the arguments. `--home` stands for COMPARTMENT_HOME, since a hook's entry has no `env`."""
        options = dict(zip(arguments[1::2], arguments[2::2], strict=False))
        if len(arguments) % 2 == 0 or not options.keys() <= OPTIONS:
            raise InvalidInput("These arguments make no sense.", USAGE)
        if "--home" in options:
            os.environ["COMPARTMENT_HOME"] = options["--home"]
        self.event = arguments[0]
        self.vault = vault_path(options.get("--vault"))
        self.host = options.get("--host", "claude")
        self.fields: dict[str, Any] = {}

    def read_input(self) -> None:
        if len(content := sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)) > MAX_INPUT_BYTES:
            raise TooLarge(f"The input is larger than {MAX_INPUT_BYTES >> 20} MB.", "It was ignored.")
        try:
            self.fields = dict(json.loads(content.decode("utf-8-sig", "replace")).items())
        except (ValueError, AttributeError, RecursionError):
            raise InvalidInput("The input is not a JSON object.", USAGE) from None
        self.host = protocols.host_of(self.host, self.fields)
        self.fields = protocols.read(self.host, self.fields)

    def text(self, *names: str) -> str:
        """Return the text at a path of fields, or "" if there is none."""
        value: Any = self.fields
        for name in names:
            value = value.get(name) if isinstance(value, dict) else None
        return value.encode("utf-8", "replace").decode() if isinstance(value, str) else ""

    @property
    def conversation(self) -> str | None:
        return self.text("session_id") or None

    @property
    def folder(self) -> str:
        """Where the host was started, as its MCP server sees it too. `cwd` follows the agent around."""
        started_in = os.environ.get("CLAUDE_PROJECT_DIR") if self.host == "claude" else None
        return started_in or self.text("cwd") or os.getcwd()

    @property
    def project(self) -> str:
        """The keeper knows which project a folder is."""
        return os.path.abspath(self.folder)

    def ask(self, operation: str, **arguments: Any) -> Any:
        """Run an operation whose arguments and result are plain JSON."""
        reply = exchange(self.vault, {"operation": operation, "arguments": arguments, "agent": self.host})
        if error := reply.get("error"):
            raise KeeperFailed(error["message"], error["remedy"])
        return reply["result"]

    def hand_over(self, task: str) -> Popen[bytes]:
        """Leave a task of `capture` to a process that may outlive the hook."""
        import subprocess

        from compartment.keeper.launch import DETACHED
        from compartment.paths import for_children

        options = ["--vault", self.vault, "--host", self.host]
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.capture", task, *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=for_children(),
            start_new_session=True,
            creationflags=DETACHED,
        )
        assert process.stdin
        with process.stdin:
            process.stdin.write(json.dumps(self.fields).encode())
        return process


def note_run(vault: str, host: str, event: str) -> None:
    folder = _folder(vault, host)
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        with open(os.path.join(folder, event), "wb") as file:
            os.utime(file.name)
    except OSError:
        # A full or read-only disk must not cost the user their recall.
        return


def last_runs(vault: StrPath | None = None, host: str = "claude") -> dict[str, datetime]:
    """Return when each event's hook last ran for a vault. One that never ran is absent."""
    from datetime import UTC, datetime

    try:
        with os.scandir(_folder(vault_path(vault), host)) as files:
            return {file.name: datetime.fromtimestamp(file.stat().st_mtime, UTC) for file in files}
    except OSError:
        return {}


def _folder(vault: str, host: str) -> str:
    return os.path.join(home(), "hooks", f"{vault_name(vault)}-{''.join(filter(str.isalnum, host))}")
