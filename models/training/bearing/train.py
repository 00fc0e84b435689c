"""Fit the projection that turns a task's vector towards the memories that bear on it.

PYTHONPATH=.:models python models/training/bearing/train.py
"""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from compartment.embedding.bearing import FILE
from compartment.embedding.embedder import shared_embedder
from compartment.embedding.manifest import find_model

DATA = Path(__file__).with_name("data")
SORTS = Path(__file__).parents[1] / "judge" / "data" / "sorts"

HIDDEN = 512
STEPS, BATCH = 1200, 128
#: Added to every vector, so that the projection holds for wordings that the data lacks.
NOISE = 0.035
DROPOUT, DECAY = 0.3, 0.05
#: What a memory that bears on a task counts for, against each of the many that do not.
WEIGHT = 12.0


def read() -> tuple[list[str], list[str], Tensor, Tensor]:
    """Return the tasks, the memories, which bears on which, and the pairs of which that is known."""
    groups: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    families = {}
    for line in (
        line for file in sorted(DATA.glob("*.txt")) for line in file.read_text("utf-8").splitlines()
    ):
        if line.startswith("# "):
            name, _, family = line[2:].partition(": ")
            families[name] = family or families.get(name, name)
        else:
            groups[name][line[0]] += line[2:].split(" | ")
    sorts = (SORTS / "memories.txt").read_text("utf-8").splitlines()
    groups["facts"]["-"] = sorts[sorts.index("# fact") + 1].split(" | ")
    tasks = [(name, task) for name, group in groups.items() for task in group["?"]]
    memories = sorted({text for group in groups.values() for text in (*group["+"], *group["-"])})
    bears, known = torch.zeros(len(tasks), len(memories)), torch.ones(len(tasks), len(memories))
    for row, (name, _) in enumerate(tasks):
        kin = {text for other in families if families[other] == families[name] for text in groups[other]["+"]}
        bears[row] = torch.tensor([float(text in groups[name]["+"]) for text in memories])
        known[row] = torch.tensor([float(text not in kin) for text in memories]) + bears[row]
    return [task for _, task in tasks], memories, bears, known


class Projection(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.likeness = nn.Parameter(torch.tensor(1.2))
        self.widen, self.narrow = nn.Linear(width, HIDDEN), nn.Linear(HIDDEN, width + 1)

    def forward(self, tasks: Tensor, memories: Tensor) -> Tensor:
        out = self.narrow(functional.dropout(self.widen(4 * tasks).relu(), DROPOUT, self.training))
        return (10 * self.likeness * tasks + out[:, :-1]) @ memories.T + out[:, -1:] - 5


def main() -> None:
    torch.manual_seed(0)
    embedder, (tasks, memories, bears, known) = shared_embedder(find_model("english")), read()
    asked = [[task, f"Can you {task}?", f"{task[0].upper()}{task[1:]}, please."] for task in tasks]
    tasks = torch.tensor(np.array(embedder.embed([it for forms in asked for it in forms]))).unflatten(
        0, (-1, 3)
    )
    memories = torch.tensor(np.array(embedder.embed(memories)))
    model = Projection(memories.shape[1])
    optimiser = torch.optim.AdamW(model.parameters(), 3e-3, weight_decay=DECAY)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, STEPS)
    for _ in range(STEPS):
        rows, forms = torch.randint(len(tasks), [BATCH]), torch.randint(5, [BATCH]) % 4 % 3
        logits = model(*(it + NOISE * torch.randn_like(it) for it in (tasks[rows, forms], memories)))
        functional.binary_cross_entropy_with_logits(
            logits, bears[rows], known[rows], pos_weight=torch.tensor(WEIGHT)
        ).backward()
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    weights = {name: it.detach().numpy() for name, it in model.named_parameters()}
    weights["narrow.bias"][-1] -= 5
    kept = {
        "likeness": 10 * weights["likeness"],
        "widen": 4 * weights["widen.weight"],
        "widen_bias": weights["widen.bias"],
        "narrow": weights["narrow.weight"],
        "narrow_bias": weights["narrow.bias"],
    }
    np.savez(FILE, model=embedder.identity, **{name: np.float16(it) for name, it in kept.items()})


if __name__ == "__main__":
    main()
