"""Train the judge of changes, and save its float weights for `export.py`.

python models/training/judge/train.py WEIGHTS.pt
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from random import Random

import torch
from network import MAX_TOKENS, Judge, published
from pairs import Pair, draw, read_groups
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

BATCH = 16
RATE = 1e-4
#: Each layer learns this much more slowly than the one above it.
DECAY = 0.92
WARM_UP = 0.05
_SORTED_AT_ONCE = 64 * BATCH


class Encoder:
    def __init__(self) -> None:
        self._tokenizer = Tokenizer.from_file(str(published("tokenizer.json")))
        self._tokenizer.enable_truncation(MAX_TOKENS)

    def length(self, pair: Pair) -> int:
        return len(self._tokenizer.encode(pair.older, pair.newer))

    def __call__(self, pairs: Sequence[Pair]) -> tuple[Tensor, Tensor]:
        encodings = [self._tokenizer.encode(pair.older, pair.newer) for pair in pairs]
        ids = pad_sequence([torch.tensor(each.ids) for each in encodings], batch_first=True)
        return ids, pad_sequence([torch.tensor(each.type_ids) for each in encodings], batch_first=True)


def in_batches(pairs: list[Pair], encoder: Encoder, chance: Random) -> list[list[Pair]]:
    """Pairs of one length go together, which spares the time that padding takes."""
    batches = []
    for start in range(0, len(pairs), _SORTED_AT_ONCE):
        run = sorted(pairs[start : start + _SORTED_AT_ONCE], key=encoder.length)
        cut = [run[at : at + BATCH] for at in range(0, len(run), BATCH)]
        batches += chance.sample(cut, len(cut))
    return batches


def loss_of(logits: Tensor, pairs: Sequence[Pair]) -> Tensor:
    verdicts = torch.tensor([pair.verdict for pair in pairs])
    protected = torch.tensor([float(bool(pair.protected)) for pair in pairs])
    known = torch.tensor([float(pair.protected is not None) for pair in pairs])
    return functional.cross_entropy(
        logits[:, :3], verdicts, label_smoothing=0.01
    ) + 0.5 * functional.binary_cross_entropy_with_logits(
        logits[:, 3], protected, known, pos_weight=torch.tensor(3.0)
    )


def train(epochs: int, *, bfloat16: bool) -> Judge:
    torch.manual_seed(0)
    chance, groups, encoder, judge = Random(0), read_groups(), Encoder(), Judge()
    batches = [batch for _ in range(epochs) for batch in in_batches(draw(groups, chance), encoder, chance)]
    rates = [
        ([judge.roles, *judge.protected.parameters()], 10 * RATE),
        ([*judge.pool.parameters(), *judge.verdicts.parameters()], RATE),
        *((layer.parameters(), RATE * DECAY**depth) for depth, layer in enumerate(reversed(judge.layers))),
    ]
    judge.norm.requires_grad_(False)
    optimiser = torch.optim.AdamW([{"params": part, "lr": rate} for part, rate in rates], fused=True)
    steps = len(batches)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (WARM_UP * steps), (steps - step) / ((1 - WARM_UP) * steps))
    )
    total = 0.0
    for step, batch in enumerate(batches, 1):
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            logits = judge(*encoder(batch))
        loss = loss_of(logits.float(), batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(judge.parameters(), 1, foreach=True)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        total += loss.item()
        if step % 100 == 0:
            print(f"step {step} of {steps}: loss {total / 100:.3f}", flush=True)
            total = 0.0
    return judge


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--bfloat16", action="store_true", help="twice as fast on a processor that has it")
    arguments = parser.parse_args()
    torch.set_flush_denormal(True)
    torch.save(train(arguments.epochs, bfloat16=arguments.bfloat16).state_dict(), arguments.weights)
