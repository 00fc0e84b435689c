"""The `demo` command: a throwaway vault of invented work."""

from __future__ import annotations

import secrets
import tempfile
import tomllib
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from itertools import cycle
from pathlib import Path
from typing import Any

import click

from compartment import Vault
from compartment.cli.output import dim, hit_lines, stored_lines
from compartment_dashboard.command import no_browser_option, port_option

_MEMORIES = [
    (200, "The office is in Graz.", "chat"),
    (90, "Marek Novak owns the billing service.", "team page"),
    (80, "The billing service depends on pgbouncer.", "deploy.yml"),
    (60, "I am allergic to peanuts.", "chat"),
    (30, "Commit 7c41e0a9 fixed the duplicate webhook bug.", "git log"),
    (1, "We decided to move the job queue to Postgres.", "planning call"),
    (12, "周五把redis缓存迁到新机房", "chat"),
]
_QUESTIONS = [
    ("By meaning, with no word in common", "who is in charge of invoices?"),
    ("By the start of a hash", "7c41e0a"),
    ("By time", "what did we decide yesterday?"),
    ("In another script", "缓存"),
    ("Nothing, when nothing fits", "how to bake sourdough"),
]
_PROJECT = "lantern"
Entry = dict[str, Any]


@click.command()
@click.option("--dashboard", is_flag=True, help="Show it in a browser, with sample data on every page.")
@no_browser_option
@port_option
def demo(dashboard: bool, no_browser: bool, port: int) -> None:
    """See a throwaway vault at work. Nothing is asked, and nothing is kept."""
    if dashboard:
        _in_browser(port, browser=not no_browser)
    elif no_browser or port:
        raise click.UsageError("--no-browser and --port go with --dashboard.")
    else:
        _in_terminal()
    click.echo("That vault is now deleted. `compartment init` makes your own.", err=dashboard)


def _in_browser(port: int, *, browser: bool) -> None:
    """The vault stays in this process, so no keeper can outlive it."""
    from compartment import KdfProfile
    from compartment_dashboard.server import serve, until_stopped

    with until_stopped(), tempfile.TemporaryDirectory() as folder:
        path, passphrase = Path(folder, "demo.vault"), secrets.token_urlsafe()
        # Each invented agent opens the vault, and 256 random bits need no stretching.
        with Vault.create(path, passphrase, kdf=KdfProfile.INSECURE) as vault:
            fill_with_sample(path, passphrase)
            serve(lambda _background: vault, port=port, browser=browser, invented=True)


def _in_terminal() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "demo.vault")
        with Vault.create(path, secrets.token_urlsafe(), agent="demo") as vault:
            _store(vault)
            _search(vault)
        leaked = sum(text.encode() in path.read_bytes() for _, text, _ in _MEMORIES)
        _heading(f"Memories that can be read in the file without its passphrase: {leaked}")


def _store(vault: Vault) -> None:
    today = datetime.now().astimezone().date()
    vault.store_many(
        {"text": text, "source": source, "discovered": today - timedelta(days=age)}
        for age, text, source in _MEMORIES
    )
    click.echo(f"A new encrypted vault holds {len(_MEMORIES)} facts.")
    change, task = "We moved the office to Linz.", "suggest a snack for my flight"
    _show("A change replaces what it outdates", f'store "{change}"', stored_lines(vault.store(change)))
    told = [line for line in vault.briefing.recall(task).splitlines() if line.startswith("[")]
    _show("An agent is told what bears on its task", f'recall "{task}"', told)
    relations = vault.graph.about("billing service").relations
    _show(
        "The graph fills itself",
        'about "billing service"',
        [f"{it.subject} {it.predicate} {it.object}" for it in relations],
    )


def _search(vault: Vault) -> None:
    for point, question in _QUESTIONS:
        _show(point, f'search "{question}"', hit_lines(vault.search(question, top_k=2)))


def _show(point: str, command: str, lines: Iterable[str]) -> None:
    _heading(point)
    click.echo(dim(f"$ compartment {command}"))
    click.echo("\n".join(lines) or "Nothing found.")


def _heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def fill_with_sample(path: Path, passphrase: str) -> None:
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
            "prompts": lambda vault, entry: vault.briefing.recall(entry["text"]),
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
