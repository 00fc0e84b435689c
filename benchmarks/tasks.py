"""How often a task brings up the memories that should shape it, through `briefing.recall`.

python benchmarks/tasks.py [--set tuning] [--prefeval FILE]
"""

from __future__ import annotations

import argparse
import json
import re
from pathlib import Path
from statistics import fmean

from changes import Figures, new_vault, show
from compartment import Vault

DATA = Path(__file__).with_name("data") / "tasks"


def _told(vault: Vault, prompt: str) -> set[str]:
    return set(re.findall(r"^\[([0-9a-f]{8})\]", vault.briefing.recall(prompt, preview=True), re.MULTILINE))


def _lines(file: Path, sign: str) -> list[str]:
    return [line[2:] for line in file.read_text(encoding="utf-8").splitlines() if line.startswith(f"{sign} ")]


def mixed_vault(file: Path) -> Figures:
    named = re.findall(r"^([\w-]+) = (.+)$", file.read_text(encoding="utf-8"), re.MULTILINE)
    with new_vault() as vault:
        ids = {name: vault.store(text, supersedes=[]).memory.id[:8] for name, text in named}
        vault.store_many({"text": text, "supersedes": []} for text in _lines(file, "-"))
        tasks = [(_told(vault, it.rpartition(" = ")[0]), it.rpartition(" = ")[2]) for it in _lines(file, "?")]
        idle = [_told(vault, prompt) for prompt in _lines(file, ".")]
    return {
        "should shape a task, and are told": fmean(
            ids[it] in told for told, names in tasks for it in re.findall(r"[\w-]+", names)
        ),
        "memories told with a task": fmean(len(told) for told, _ in tasks),
        "idle prompts that get nothing": fmean(not told for told in idle),
    }


def prefeval(file: Path, others: Path) -> Figures:
    """Vault n holds the n-th preference of each topic, among 90 memories of a developer's."""
    topics, results = json.loads(file.read_bytes()).values(), []
    for entries in zip(*topics, strict=False):
        with new_vault() as vault:
            vault.settings["max_memory_chars"] = 0
            vault.store_many({"text": text, "supersedes": []} for text in _lines(others, "-")[:90])
            ids = [vault.store(entry["preference"], kind="opinion").memory.id[:8] for entry in entries]
            results += ((id, _told(vault, entry["question"])) for id, entry in zip(ids, entries, strict=True))
            idle = [_told(vault, prompt) for prompt in _lines(others, ".")]
    return {
        "PrefEval: the preference is told": fmean(id in told for id, told in results),
        "PrefEval: memories told with a request": fmean(len(told) for _, told in results),
        "PrefEval: idle prompts that get nothing": fmean(not told for told in idle),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=["test", "tuning"], default="test")
    parser.add_argument("--prefeval", type=Path, help="PrefEval's explicit preferences, by topic")
    options = parser.parse_args()
    files = sorted(DATA.glob(f"{options.set}*.txt"))
    for file in files:
        print(file.name)
        show(mixed_vault(file))
    if options.prefeval:
        show(prefeval(options.prefeval, files[-1]))


if __name__ == "__main__":
    main()
