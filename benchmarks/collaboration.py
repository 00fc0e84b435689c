"""What sharing by reference saves three scripted agents, through real MCP servers.

    uv run python benchmarks/collaboration.py

Each round, one agent makes results and two answer a question about them. The bytes are all that enters or
leaves any of their contexts: tool schemas (once each), calls, results, commands and messages. Scripts show
what can be saved, not what a model will do. It needs grep, sed and awk.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, StdioServerParameters

import compartment
from workloads.diagnosis import Diagnosis
from workloads.impact import Impact
from workloads.scheme import Task, Workload

ROUNDS = 10
TARGET = 0.9
PASTE, FILES, REFERENCES, QUERIES, REUSE = ARMS = (
    "paste everything",
    "files and grep",
    "references",
    "plus queries",
    "plus reuse",
)


class Refused(Exception):
    pass


class Agent:
    def __init__(self, portal: BlockingPortal, client: Client, folder: Path) -> None:
        self._portal, self._client, self._folder = portal, client, folder
        tools = portal.call(client.list_tools).tools
        schemas = [
            {"name": t.name, "description": t.description, "input_schema": t.input_schema} for t in tools
        ]
        self.schemas = _compact(schemas) + (client.instructions or "")
        self.bytes = 0

    def sees(self, text: str) -> str:
        self.bytes += len(text.encode())
        return text

    def call(self, tool: str, **arguments: Any) -> str:
        self.sees(tool + _compact(arguments))
        result = self._portal.call(self._client.call_tool, tool, arguments)
        text = self.sees("".join(part.text for part in result.content if part.type == "text"))
        if result.is_error:
            raise Refused(text)
        return text

    def shell(self, command: list[str]) -> list[str]:
        self.sees(shlex.join(command))
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True, check=False)
        if self.sees(done.stderr):
            raise Refused(done.stderr)
        return self.sees(done.stdout).splitlines()

    def query(self, ref: str, query: dict[str, Any]) -> list[str]:
        """Return the lines inside the frames of an answer, reading on for as long as it was cut."""
        text = self.call("artifact_read", ref=ref, **query)
        lines = text.partition("\n</stored-data")[0].splitlines()[1:]
        if following := re.search(r"\nCut: .* offset (\d+)\.$", text):
            lines += self.query(ref, query | {"offset": int(following[1])})
        return lines


class Run:
    """One workload in one arm."""

    def __init__(self, arm: str, agents: list[Agent], folder: Path) -> None:
        self.arm, self.agents, self.folder = arm, agents, folder
        self.seconds = 0.0
        self.computed = self.result_bytes = self.wrong_answers = self.wrong_reuses = 0
        self._contents: dict[str, str] = {}
        self._reused: list[tuple[Task, str]] = []
        for agent in agents:
            agent.bytes = 0
            agent.sees("" if arm in (PASTE, FILES) else agent.schemas)

    def play(self, workload: Workload) -> None:
        producer, *readers = self.agents
        for round in range(ROUNDS):
            tasks = workload.advance(round)
            started = time.perf_counter()
            shared = {name: self._produce(task) for name, task in {task.name: task for task in tasks}.items()}
            answers = []
            for reader, task in zip(readers, tasks, strict=True):
                reader.sees(producer.sees(task.question) + shared[task.name])
                answers.append(self._answer(reader, task, shared[task.name]))
            self.seconds += time.perf_counter() - started
            for reader, task, answer in zip(readers, tasks, answers, strict=True):
                producer.sees(reader.sees("\n".join(answer)))
                self.wrong_answers += answer != task.truth()
            self.wrong_reuses += sum(self._contents[ref] != task.compute() for task, ref in self._reused)
            self._reused.clear()
        self.bytes = sum(agent.bytes for agent in self.agents)
        self.needs_its_results = self._fails_without(tasks, shared)

    def _produce(self, task: Task) -> str:
        """Return what the producer hands on: the content, a path or a reference."""
        producer, path = self.agents[0], f"out/{task.name}"
        named = {"name": task.name, "params": task.params}
        if self.arm == REUSE:
            found = producer.call("artifact_lookup", **named, depends_on=task.depends_on)
            if found.startswith("fresh"):
                self._reused.append((task, _ref_in(found)))
                return producer.sees(_ref_in(found))
        producer.sees(f"python tools/{task.name}.py {_compact(task.params)}")
        content = task.compute()
        self.computed += 1
        self.result_bytes += len(content.encode())
        if self.arm == PASTE:
            # Counted once, though the producer reads it and then types it for each reader.
            return producer.sees(content)
        producer.sees(f" > {path}")
        (self.folder / path).write_text(content)
        if self.arm == FILES:
            return producer.sees(path)
        ref = _ref_in(
            producer.call("artifact_put", path=path, kind=task.kind, **(named if self.arm == REUSE else {}))
        )
        self._contents[ref] = content
        return producer.sees(ref)

    def _answer(self, reader: Agent, task: Task, shared: str) -> set[str]:
        if self.arm == PASTE:
            return task.from_whole(shared)
        if self.arm == FILES:
            return task.with_grep(reader.shell, shared)
        if self.arm == REFERENCES:
            return task.from_whole("\n".join(reader.query(shared, {"limit": 1000, "max_chars": 20_000})))
        return task.with_query(partial(reader.query, shared))

    def _fails_without(self, tasks: list[Task], shared: dict[str, str]) -> bool:
        """Take away all that was shared, and say whether each of the last answers then changes or fails."""
        shutil.rmtree(self.folder / "out")
        artifacts = compartment.connect().artifacts
        for artifact in artifacts.list():
            artifacts.forget(artifact.ref)
        for task in tasks:
            try:
                if (
                    self._answer(self.agents[1], task, "" if self.arm == PASTE else shared[task.name])
                    == task.truth()
                ):
                    return False
            except (Refused, ValueError):
                continue
        return True


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _ref_in(text: str) -> str:
    return re.findall(r"art_[0-9a-f]+", text)[0]


@contextmanager
def three_agents(folder: Path) -> Iterator[list[Agent]]:
    with start_blocking_portal() as portal, ExitStack() as stack:
        agents = []
        for name in ("producer", "analyst", "reviewer"):
            serve = [
                "-m",
                "compartment",
                "serve",
                "--tools",
                "artifacts",
                "--caller",
                name,
                "--folder",
                str(folder),
            ]
            server = StdioServerParameters(command=sys.executable, args=serve, env=dict(os.environ))
            client = stack.enter_context(portal.wrap_async_context_manager(Client(server)))
            agents.append(Agent(portal, client, folder))
        yield agents


def compare(title: str, workload: Callable[[Path], Workload], agents: list[Agent], folder: Path) -> bool:
    print(f"\n{title}\n")
    print("| Arm | Bytes | Saved | Computed | Wrong answers | Wrong reuses | Fails without | Seconds |")
    print("|---" * 8 + "|")
    runs: list[Run] = []
    for arm in ARMS:
        for old in folder.iterdir():
            shutil.rmtree(old)
        (folder / "out").mkdir()
        runs.append(run := Run(arm, agents, folder))
        run.play(workload(folder))
        print(
            f"| {arm} | {run.bytes:,} | {1 - run.bytes / runs[0].bytes:.1%} | {run.computed} "
            f"| {run.wrong_answers} "
            f"| {run.wrong_reuses} | {'yes' if run.needs_its_results else 'NO'} | {run.seconds:.2f} |",
            flush=True,
        )
    sound = all(run.needs_its_results and not run.wrong_answers + run.wrong_reuses for run in runs)
    met = sound and runs[-1].bytes <= (1 - TARGET) * runs[0].bytes
    print(f"\nThe target of {TARGET:.0%} fewer bytes with nothing wrong is {'met' if met else 'MISSED'}.")
    typed = runs[0].bytes + runs[0].result_bytes
    print(f"If typing each paste counts as well as reading it, reuse saves {1 - runs[-1].bytes / typed:.1%}.")
    return sound


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        folder, path = Path(scratch, "project").resolve(), os.path.join(scratch, "memory.vault")
        folder.mkdir()
        os.environ.update(COMPARTMENT_HOME=scratch, COMPARTMENT_VAULT=path)
        compartment.Vault.create(path, passphrase := os.urandom(16).hex()).close()
        compartment.unlock(passphrase)
        try:
            with three_agents(folder) as agents:
                print(f"Schemas and instructions: {len(agents[0].schemas.encode()):,} bytes for each agent.")
                workloads = {"Which modules a change affects": Impact, "Diagnosing services": Diagnosis}
                sound = [compare(title, workload, agents, folder) for title, workload in workloads.items()]
        finally:
            compartment.lock()
    print("\nScripts show what can be saved, not what a model will do.")
    return 0 if all(sound) else 1


if __name__ == "__main__":
    sys.exit(main())
