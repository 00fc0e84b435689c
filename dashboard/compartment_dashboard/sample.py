"""A vault of invented work, with something on every page."""

from __future__ import annotations

import tomllib
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from itertools import cycle
from pathlib import Path
from typing import Any

from compartment import Vault

_PROJECT = "lantern"

Entry = dict[str, Any]


def furnish(path: Path, passphrase: str) -> None:
    """Fill an empty vault. The files that some of it depends on are written beside it."""
    sample = tomllib.loads(files(__package__).joinpath("sample.toml").read_text(encoding="utf-8"))
    with ExitStack() as stack:
        story = _Story(path, passphrase, stack)
        story.write(sample["files"])
        steps: dict[str, Callable[[Vault, Entry], object]] = {
            "memories": story.remember,
            "ended_relations": story.end_relation,
            "conversations": story.converse,
            "artifacts": story.share,
            "handoffs": story.hand_off,
            "rules": lambda vault, rule: vault.guard.add(**rule),
            "checks": story.check,
            "tokens": lambda vault, token: vault.tokens.grant(**token, passphrase=passphrase),
        }
        for name, step in steps.items():
            for entry in sample[name]:
                story.go_back(entry.pop("ago", 0))
                step(story.agent(entry.pop("by", "you")), entry)
        story.write(sample["edits"])


class _Story:
    def __init__(self, path: Path, passphrase: str, stack: ExitStack) -> None:
        self._path = path
        self._passphrase = passphrase
        self._stack = stack
        self._now = datetime.now(UTC)
        self._agents: dict[str, Vault] = {}
        self._ids: dict[str, str] = {}

    def go_back(self, days: int) -> None:
        self._now = datetime.now(UTC) - timedelta(days=days, minutes=47 * days % 200)

    def agent(self, name: str) -> Vault:
        if name not in self._agents:
            vault = Vault.open(self._path, self._passphrase, agent=name, clock=lambda: self._now)
            self._agents[name] = self._stack.enter_context(vault)
        return self._agents[name]

    def write(self, contents: dict[str, str]) -> None:
        for name, content in contents.items():
            self._path.with_name(name).write_text(content, encoding="utf-8")

    def remember(self, vault: Vault, entry: Entry) -> None:
        links = entry.pop("links", [])
        entry["tags"] = entry["tags"].split()
        if "replaces" in entry:
            entry["supersedes"] = [self._ids[entry.pop("replaces")]]
        if "file" in entry:
            entry["depends_on"] = [self._path.with_name(entry.pop("file"))]
        memory = vault.store(**entry).memory
        self._ids[memory.text] = memory.id
        for link in links:
            vault.graph.link(*link, valid_from=memory.discovered, memory=memory.id)

    def end_relation(self, vault: Vault, entry: Entry) -> None:
        first, last = ((self._now - timedelta(days=entry[end])).date() for end in ("from", "to"))
        vault.graph.link(*entry["link"], valid_from=first, valid_to=last)

    def converse(self, vault: Vault, entry: Entry) -> None:
        turns = [
            {"speaker": speaker, "text": text, "at": self._now + timedelta(minutes=2 * number)}
            for (number, text), speaker in zip(enumerate(entry["turns"]), cycle(("user", "assistant")))
        ]
        vault.conversations.add(f"sample-{self._now:%j}", turns, title=entry["title"], project=_PROJECT)

    def share(self, vault: Vault, entry: Entry) -> None:
        file = self._path.with_name(entry.pop("file"))
        artifact = vault.artifacts.put(path=file, depends_on=[file], **entry)
        vault.add_usage("artifact_put", control_bytes=len(str(entry)), transport_bytes=len(artifact.ref))
        self.agent("hermes").artifacts.lookup(entry["name"])
        self.agent("hermes").add_usage("artifact_lookup", control_bytes=len(entry["name"]))

    def hand_off(self, vault: Vault, entry: Entry) -> None:
        after = [self._ids[entry["after"]]] if "after" in entry else []
        id = self._ids[entry["title"]] = vault.handoffs.open(
            entry["title"], to=entry.get("to"), due=entry.get("due"), after=after, project=_PROJECT
        ).id
        if "claimed" in entry or "evidence" in entry:
            self.agent(entry["to"]).handoffs.claim(id)
        if "evidence" in entry:
            self.agent(entry["to"]).handoffs.close(id, evidence=[self._path.with_name(entry["evidence"])])

    def check(self, vault: Vault, entry: Entry) -> None:
        verdict = vault.guard.check(entry["text"], tool=entry.get("tool"))
        if verdict.id and "feedback" in entry:
            self.agent("you").guard.feedback(verdict.id, entry["feedback"])
