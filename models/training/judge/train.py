"""Train the judge, on changes, then on all its tasks, then twice with its own mistakes.

PYTHONPATH=. python models/training/judge/train.py FOLDER
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from functools import partial
from itertools import permutations
from pathlib import Path
from random import Random

import examples
import torch
from examples import Case, Sentence
from network import MAX_TOKENS, Judge, Outputs, published
from pairs import REPEATS, Pair, draw, neighbours, read_groups, under_headings
from tokenizers import Encoding, Tokenizer
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from compartment.embedding.labels import CHANGE, KINDS, RULE, SENTENCE

BATCH = 16
#: Each layer learns this much more slowly than the one above it.
DECAY = 0.92
WARM_UP = 0.05
_SORTED_AT_ONCE = 64 * BATCH
_CASES_A_ROUND = 3500
_UNKNOWN = -100

Example = Pair | Case | Sentence

tokenizer = Tokenizer.from_file(str(published("tokenizer.json")))
tokenizer.enable_truncation(MAX_TOKENS)


def encode(example: Example) -> Encoding:
    return tokenizer.encode(*example[: 1 if isinstance(example, Sentence) else 2])


def tensors(batch: Sequence[Example]) -> tuple[Tensor, Tensor]:
    encodings, task = list(map(encode, batch)), {Pair: CHANGE, Case: RULE, Sentence: SENTENCE}[type(batch[0])]
    ids = pad_sequence([torch.tensor(each.ids) for each in encodings], batch_first=True)
    return ids, task + pad_sequence([torch.tensor(each.type_ids) for each in encodings], batch_first=True)


def in_batches(drawn: list[Example], chance: Random) -> list[list[Example]]:
    """Examples of one length go together, which spares the time that padding takes."""
    batches = []
    for start in range(0, len(drawn), _SORTED_AT_ONCE):
        run = sorted(drawn[start : start + _SORTED_AT_ONCE], key=lambda example: len(encode(example)))
        cut = [run[at : at + BATCH] for at in range(0, len(run), BATCH)]
        batches += chance.sample(cut, len(cut))
    return batches


def loss_of_changes(found: Outputs, pairs: Sequence[Pair]) -> Tensor:
    verdicts = torch.tensor([pair.verdict for pair in pairs])
    protected = torch.tensor([float(bool(pair.protected)) for pair in pairs])
    known = torch.tensor([float(pair.protected is not None) for pair in pairs])
    return functional.cross_entropy(
        found.verdicts, verdicts, label_smoothing=0.01
    ) + 0.5 * functional.binary_cross_entropy_with_logits(
        found.protected, protected, known, pos_weight=torch.tensor(3.0)
    )


def loss_of_cases(found: Outputs, cases: Sequence[Case]) -> Tensor:
    return functional.binary_cross_entropy_with_logits(
        found.breaks, torch.tensor([float(it.breaks) for it in cases])
    )


def loss_of_sentences(found: Outputs, sentences: Sequence[Sentence]) -> Tensor:
    sorts = torch.tensor([_UNKNOWN if it.sort is None else it.sort for it in sentences])
    tags, links = torch.full(found.tags.shape[:2], _UNKNOWN), torch.full(found.links.shape[:3], _UNKNOWN)
    for row, sentence in enumerate(sentences):
        firsts = _mark_names(sentence, tags[row])
        for one, other in permutations(range(len(firsts)), 2) if sentence.relations is not None else ():
            links[row, firsts[one], firsts[other]] = sentence.relations.get((one, other), 0)
    heads = ((found.sorts, sorts, 0.02), (found.tags, tags, 0), (found.links, links, 0))
    return sum(
        functional.cross_entropy(logits.flatten(0, -2), wanted.flatten(), label_smoothing=smoothing)
        for logits, wanted, smoothing in heads
        if (wanted != _UNKNOWN).any()
    )


def _mark_names(sentence: Sentence, tags: Tensor) -> list[int]:
    """Tag 0 is no name, and each kind has one for a name's first token and one for the rest."""
    firsts: dict[int, int] = {}
    for at, (start, stop) in enumerate(encode(sentence).offsets if sentence.names is not None else ()):
        if not sentence.text[start:stop].strip():
            continue
        tags[at] = 0
        for number, (begin, end, kind) in enumerate(sentence.names):
            if begin < stop and start < end:
                is_later = firsts.setdefault(number, at) != at
                tags[at] = _UNKNOWN if kind is None else 1 + 2 * KINDS.index(kind) + is_later
    return list(firsts.values())


LOSSES = {Pair: loss_of_changes, Case: loss_of_cases, Sentence: loss_of_sentences}


def learn(judge: Judge, batches: list[list[Example]], rate: float, *, bfloat16: bool) -> None:
    new = (judge.protected, judge.breaks, judge.sorts, judge.tags, judge.ends, judge.links)
    rates = [
        ([judge.roles, *(weights for head in new for weights in head.parameters())], 1e-3),
        ([*judge.pool.parameters(), *judge.verdicts.parameters()], rate),
        *((layer.parameters(), rate * DECAY**depth) for depth, layer in enumerate(reversed(judge.layers))),
    ]
    judge.norm.requires_grad_(False)
    optimiser = torch.optim.AdamW([{"params": part, "lr": rate} for part, rate in rates], fused=True)
    steps = len(batches)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (WARM_UP * steps), (steps - step) / ((1 - WARM_UP) * steps))
    )
    losses: dict[str, list[float]] = {}
    for step, batch in enumerate(batches, 1):
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            found = judge(*tensors(batch))
        loss = LOSSES[type(batch[0])](Outputs(*(logits.float() for logits in found)), batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(judge.parameters(), 1, foreach=True)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        losses.setdefault(type(batch[0]).__name__, []).append(loss.item())
        if step % 100 == 0:
            means = ", ".join(f"{task} {sum(its) / len(its):.3f}" for task, its in sorted(losses.items()))
            print(f"step {step} of {steps}: {means}", flush=True)
            losses.clear()


def mistaken(judge: Judge, pairs: list[Pair], chance: Random) -> list[Pair]:
    """Return the pairs that the judge takes for changes, and a tenth of the rest."""
    kept = []
    with torch.inference_mode():
        for batch in in_batches(pairs, chance):
            replaces = judge(*tensors(batch)).verdicts.softmax(-1)[:, 0].tolist()
            kept += (
                pair for pair, it in zip(batch, replaces, strict=True) if it > 0.1 or chance.random() < 0.1
            )
    print(f"{len(kept)} of {len(pairs)} neighbours are kept", flush=True)
    return kept


def all_tasks(changes: list[Pair], chance: Random, rounds: int) -> list[list[Example]]:
    taught, batches = examples.taught_sentences(300 * rounds), []
    for number in range(rounds):
        sentences = [*examples.sorted_sentences(chance), *examples.named_sentences(chance)]
        sentences += taught[number::rounds]
        cases = chance.sample(list(examples.cases(chance)), _CASES_A_ROUND)
        tasks = (changes[number::rounds], cases, chance.sample(sentences, len(sentences)))
        mixed = [batch for task in tasks for batch in in_batches(task, chance)]
        batches += chance.sample(mixed, len(mixed))
    return batches


def on_changes(judge: Judge, chance: Random) -> list[list[Example]]:
    groups = read_groups()
    return [batch for _ in range(3) for batch in in_batches(draw(groups, chance), chance)]


def on_all_tasks(judge: Judge, chance: Random) -> list[list[Example]]:
    judge.start_rules_from_changes()
    return all_tasks(draw(read_groups(), chance), chance, 6)


def on_mistakes(judge: Judge, chance: Random, most: int, times: int) -> list[list[Example]]:
    """Mix `most` of the usual pairs, and all repeats, with each of the judge's mistakes so many `times`."""
    changes = under_headings(draw(read_groups(), chance), 0.1, chance)
    hard = mistaken(judge, under_headings(neighbours(chance, 2)[:7000], 0.2, chance), chance)
    changes = [*changes[:most], *(it for it in changes[most:] if it.verdict == REPEATS), *hard * times]
    return all_tasks(chance.sample(changes, len(changes)), chance, 2)


#: Each with its learning rate. The last regains the changes that the other tasks cost.
STAGES = (
    (on_changes, 1e-4),
    (on_all_tasks, 8e-5),
    (partial(on_mistakes, most=5000, times=2), 5e-5),
    (partial(on_mistakes, most=20_000, times=2), 4e-5),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for each stage's weights, which a later run goes on from")
    parser.add_argument("--bfloat16", action="store_true", help="twice as fast on a processor that has it")
    arguments = parser.parse_args()
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    judge = Judge()
    for number, (stage, rate) in enumerate(STAGES):
        file = arguments.folder / f"{number + 1}.pt"
        if not file.exists():
            learn(judge, stage(judge, Random(number)), rate, bfloat16=arguments.bfloat16)
            torch.save(judge.state_dict(), file)
        judge.load_state_dict(torch.load(file))
    # The last stage alone is too sure of itself.
    before, last = torch.load(arguments.folder / f"{len(STAGES) - 1}.pt"), judge.state_dict()
    torch.save({name: (before[name] + last[name]) / 2 for name in last}, arguments.folder / "final.pt")


if __name__ == "__main__":
    main()
