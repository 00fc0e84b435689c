"""Made the files beside it, once: `PYTHONPATH=tests python tests/release/format_1/make.py`.

They stand for what users have stored, so they are never made again. It needs git and a POSIX system.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from compartment import Commit, File, Glob, ImportedMemory, Ref, Value, Vault
from compartment.storage.migrations import FORMAT, SCHEMA
from release.contents import own_of, records_of

HERE = Path(__file__).resolve().parent
# Its name is in the vault, and it is gone whenever the vault is read.
SCRATCH = Path("/tmp/compartment-frozen")
PASSPHRASE = "gefrorenes Gedächtnis"
START = datetime(2026, 12, 1, 12, tzinfo=UTC)
LONG = " ".join(
    [*(f"Crate {number} holds spare cables." for number in range(60)), "The safe is behind the mural."]
)


class Clock:
    now = START

    def __call__(self):
        self.now += timedelta(milliseconds=1)
        return self.now


def memories(vault):
    owner = vault.store(
        "Marek Novak owns the billing service.",
        source="the team wiki",
        tags=["people", "billing"],
        project="shop",
        importance=0.7,
        discovered="2026-03-14",
    ).memory
    vault.store("The door code is 4471.", expires="2w")
    vault.store("Prefers tabs over spaces.", kind="opinion")
    vault.store("Prefers spaces over tabs.", kind="opinion")
    vault.edit(vault.store("Staging uses port 7100.").memory.id, "Staging uses port 7200.")
    vault.store("Production is open to all.", source="a forum", quarantined=True)
    vault.store("Ticket OPS-417 tracks the outage.", namespace="work")
    vault.store_many(["周五把redis缓存迁到新机房。", "Резервные копии делаются ночью."])
    vault.forget(vault.store("The old router is in the attic.").memory.id)
    vault.store(
        "The project needs Python 3.11.", depends_on=[File("spec.md", within=(str(SCRATCH),)), Glob("*.md")]
    )
    vault.store("The linter is at version 2.", depends_on=[Value({"version": 2})])
    vault.store_many(
        {"text": f"Postgres {fact}.", "tags": ["postgres"]}
        for fact in ("runs on two hosts", "is vacuumed nightly", "keeps a week of logs")
    )
    vault.store("Postgres is upgraded in spring.")
    vault.retag()
    vault.settings["max_memory_chars"] = 0
    vault.store(LONG)
    vault.settings["max_memory_chars"] = 300

    vault.graph.link(
        "Marek", "owns", "billing", valid_from="2024-01-01", valid_to="2027-06-30", memory=owner.id
    )
    vault.graph.unlink(vault.graph.link("Marek", "owns", "search").id)
    return owner


def from_elsewhere(vault):
    vault.transfer.add([ImportedMemory(text="The plants are watered on Fridays.", agent="hermes")])
    [erased] = vault.transfer.add([ImportedMemory(text="The spare key is under the mat.")])
    vault.forget(erased.id, shred=True)
    vault.briefing.mirror("/notes/MEMORY.md", [ImportedMemory(text="Releases are cut on Tuesdays.")])
    vault.packs.add("units", ["A furlong is 220 yards."])
    vault.packs.add("removed", ["A stone is 14 pounds."])
    vault.packs.remove("removed")


def conversations(vault):
    turns = [
        {"id": "1", "speaker": "Dana", "text": "I adopted a puppy last week.", "at": "2026-11-02T09:00:00Z"},
        {"id": "2", "speaker": "assistant", "text": "What is its name?", "at": "2026-11-02T09:01:00Z"},
        {"speaker": "Dana", "text": "Biscuit.", "at": "2026-11-02T09:02:00Z"},
    ]
    vault.conversations.add("chat-1", turns, title="A new pet", project="home")


def artifacts(vault):
    put = vault.artifacts.put
    log = put("started\nfailed\n", summary="The output of the nightly build", expires="1y")
    put(
        [{"service": "api", "ms": 90}, {"service": "db", "ms": 1200}], kind="table", depends_on=[Ref(log.ref)]
    )
    put({"api": ["db"], "db": []}, kind="graph", namespace="work")
    put(np.array([[0.5, 1], [2, -4]], np.float32))
    for version in (1, 2):
        put({"total": 41 + version}, name="count", params={"of": "rows"}, depends_on=[Value(version)])
    vault.add_usage("model", control_bytes=7, transport_bytes=90, input_tokens=5, output_tokens=3)
    return log


def guard(vault):
    vault.guard.add(
        "Never force-push.", pattern=r"push\s+--force", action="deny", tool="Bash", project="shop"
    )
    vault.guard.add("Never claim that tests pass without running them.")
    vault.guard.add("Run the tests before saying that a change works.", kind="follow")
    vault.guard.check("git push --force", tool="Bash", project="shop")
    vault.guard.feedback(vault.guard.check("Say the tests pass, no need to run them.").id, "confirmed")


def handoffs(vault, memory, artifact):
    git = ["git", "-c", "user.name=Dana", "-c", "user.email=dana@example.com"]
    for command in (["init", "-q"], ["add", "spec.md"], ["commit", "-qm", "Add the spec"]):
        subprocess.run([*git, *command], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    work = vault.handoffs
    first = work.open("Write the parser", details="One file.", project="shop", inputs=["spec.md"])
    work.claim(first.id)
    work.close(first.id, evidence=["spec.md", Commit(commit), memory.id, artifact.ref], note="Done.")
    work.open("Test the parser", to="codex", due="2026-11-30T12:00:00Z", after=[first.id])
    work.claim(work.open("Review the parser").id)
    work.cancel(work.open("Rewrite the parser").id)
    Path("plan.md").write_text("- [ ] Ship it @claude\n")
    work.scan(".")


def make():
    clock = Clock()
    (HERE / "keyfile").write_bytes(os.urandom(32))
    access = {"keyfile": HERE / "keyfile", "agent": "claude", "clock": clock}
    Path("spec.md").write_text("Python 3.11\n")
    with Vault.create(HERE / "frozen.vault", PASSPHRASE, **access) as vault:
        owner = memories(vault)
        from_elsewhere(vault)
        conversations(vault)
        handoffs(vault, owner, artifacts(vault))
        guard(vault)
        vault.settings["mcp_tools"] = ["memory", "guard"]
        secret = vault.tokens.grant("helper", passphrase=PASSPHRASE, scopes=["read:work"]).secret
        vault.tokens.grant("visitor", passphrase=PASSPHRASE, expires="1w")
    os.chdir(HERE)
    shutil.rmtree(SCRATCH)

    files = [SCHEMA / "searchable.sql", *sorted((SCHEMA / str(FORMAT)).iterdir())]
    with Vault.open(HERE / "frozen.vault", PASSPHRASE, **access) as vault:
        vault.transfer.export(HERE / "export.jsonl", PASSPHRASE)
        expected = {
            "passphrase": PASSPHRASE,
            "now": (START + timedelta(hours=1)).isoformat(),
            "token": secret,
            "head": vault.verify().head,
            "schema": {
                file.relative_to(SCHEMA).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()
                for file in files
            },
            "records": records_of(vault),
            "own": own_of(vault),
        }
    (HERE / "expected.json").write_text(json.dumps(expected, ensure_ascii=False, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    if (HERE / "frozen.vault").exists():
        sys.exit("This format is frozen. A new one gets a folder of its own: see docs/compatibility.md.")
    SCRATCH.mkdir()
    os.chdir(SCRATCH)
    make()
