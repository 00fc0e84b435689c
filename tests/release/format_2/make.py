"""Made the files beside it, once: `PYTHONPATH=tests python tests/release/format_2/make.py`.

It stores all that format 1's script does, and what is new since.
"""

import os
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

from release.format_1 import make as earlier


def what_is_new(vault, guard=earlier.guard):
    guard(vault)
    subprocess.run(["git", "remote", "add", "origin", "https://example.com/team/depot.git"], check=True)
    vault.store("Pallets are counted on Mondays.", project=".")
    vault.projects.relabel(".", "depot")
    vault.guard._screen("Bash", ["git push --force"], project="shop")

    vault.store("The office is in Graz.")
    vault.edit(vault.store("We moved the office to Linz.").memory.id, pinned=True)
    vault.store("The plan is Pro.", key="plan", metadata={"seats": 5})
    vault.settings["max_memory_chars"] = 0
    listed = vault.store("- The van is blue.\n- The van has a tow bar.").memory
    vault.settings["max_memory_chars"] = 300
    vault.atomize({listed.id: ["The van is blue.", "The van has a tow bar."]})
    vault.graph.rename("billing service", "Billing")

    vault.settings["capture_conversations"] = True
    vault.briefing.learn("We've decided to drop Redis.", conversation="one", project="shop")
    vault.briefing.brief(conversation="one")
    vault.packs.export("team", earlier.PASSPHRASE, tags=["postgres"])
    vault.store_many(["Кот любит рыбу.", "Анна живёт в Казани."] + [f"Ящик {n} пуст." for n in range(8)])
    vault.briefing.brief(conversation="two")

    copy = vault.backup(Path("copy.vault")).path
    with type(vault).open(
        copy, earlier.PASSPHRASE, keyfile=earlier.HERE / "keyfile", clock=vault._session.now
    ) as other:
        for it in (vault, other):
            it.store("Lunch is paid in cash.")
    vault.merge(copy, earlier.PASSPHRASE, keyfile=earlier.HERE / "keyfile")
    Path("carried").mkdir()
    vault.sync("carried", name="laptop")


def swept(vault, memories=earlier.memories):
    """Two months before all else, so that a sweep leaves its remains."""
    clock = vault._session.engine._clock
    clock.now -= timedelta(days=60)
    vault.forget(vault.store("The spare tyre is flat.").memory.id)
    for _ in range(12):
        clock.now += timedelta(days=5)
        vault.expire()
    return memories(vault)


if __name__ == "__main__":
    earlier.HERE, earlier.guard, earlier.memories = Path(__file__).resolve().parent, what_is_new, swept
    if (earlier.HERE / "frozen.vault").exists():
        sys.exit("This format is frozen. A new one gets a folder of its own: see docs/architecture.md.")
    earlier.SCRATCH.mkdir()
    os.chdir(earlier.SCRATCH)
    earlier.make()
    (earlier.HERE / "frozen.vault-sync").unlink()
