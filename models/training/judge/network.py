"""DeBERTa-v3 as the judge, in PyTorch for training. `export.py` writes the same in ONNX."""

from __future__ import annotations

import math
from pathlib import Path
from typing import NamedTuple

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from compartment.embedding.labels import CHANGE, KINDS, PREDICATES, RULE, SENTENCE, SORTS

REPOSITORY = "cross-encoder/nli-deberta-v3-xsmall"
REVISION = "a150876415327c80daeff35ca6f68f5ed8cf5c24"

LAYERS = 12
HEADS = 6
WIDTH = 384
EPSILON = 1e-7
#: Up to this distance DeBERTa gives every offset a row of its own, so no buckets are needed.
MAX_TOKENS = 128
#: A word's vector is kept as whole numbers below this, two to a byte.
LEVELS = 16
#: What the older memory is about is read from the input of this layer, which the verdict leaves alone.
PROTECTED_FROM = 7
LINK_WIDTH = 96

_PUBLISHED_NAMES = {
    "query": "attention.self.query_proj",
    "key": "attention.self.key_proj",
    "value": "attention.self.value_proj",
    "mix": "attention.output.dense",
    "mix_norm": "attention.output.LayerNorm",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
    "norm": "output.LayerNorm",
}


def published(name: str) -> Path:
    return Path(hf_hub_download(REPOSITORY, name, revision=REVISION))


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.query, self.key, self.value, self.mix = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.widen, self.narrow = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.mix_norm, self.norm = nn.LayerNorm(WIDTH, EPSILON), nn.LayerNorm(WIDTH, EPSILON)

    def forward(self, hidden: Tensor, wanted: int, offsets: Tensor, padding: Tensor) -> Tensor:
        """Return the states of the first `wanted` tokens. `offsets` has a row for each distance."""
        batch, length, _ = hidden.shape
        query = _heads(self.query(hidden[:, :wanted]))
        key, value = _heads(self.key(hidden)), _heads(self.value(hidden))
        places = torch.arange(length)
        apart = (places[:wanted, None] - places + length - 1).expand(batch, HEADS, -1, -1)
        scores = query @ key.mT
        scores = scores + (query @ _heads(self.key(offsets)).mT).gather(3, apart)
        scores = scores + (key @ _heads(self.query(offsets)).mT).gather(3, apart.mT).mT
        weights = (scores / math.sqrt(3 * WIDTH / HEADS) + padding).softmax(3)
        attended = (weights @ value).transpose(1, 2).flatten(2)
        hidden = self.mix_norm(hidden[:, :wanted] + self.mix(attended))
        return self.norm(hidden + self.narrow(functional.gelu(self.widen(hidden))))


class Outputs(NamedTuple):
    """Logits. `verdicts` are replaces, repeats and stands beside. `links` has a row for each two tokens."""

    verdicts: Tensor
    protected: Tensor
    breaks: Tensor
    sorts: Tensor
    tags: Tensor
    links: Tensor


class Judge(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        weights = load_file(published("model.safetensors"))
        words = weights["deberta.embeddings.word_embeddings.weight"]
        # The words are frozen and rounded before training, so the layers learn on what will be shipped.
        self.centre, self.steps = words.mean(1, keepdim=True), 0.335 * words.std(1, keepdim=True)
        self.levels = ((words - self.centre) / self.steps + (LEVELS - 1) / 2).round().clamp(0, LEVELS - 1)
        self.offsets = functional.layer_norm(
            weights["deberta.encoder.rel_embeddings.weight"],
            [WIDTH],
            *(weights[f"deberta.encoder.LayerNorm.{part}"] for part in ("weight", "bias")),
            EPSILON,
        )[256 - MAX_TOKENS + 1 : 256 + MAX_TOKENS]
        #: Says which task and text a token is in, and whether the other text has it too.
        self.roles = nn.Parameter(torch.zeros(2 * SENTENCE + 2, WIDTH))
        self.norm = nn.LayerNorm(WIDTH, EPSILON)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        # Contradiction, entailment and neutrality are where the three verdicts start from.
        self.pool, self.verdicts = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 3)
        self.protected, self.breaks = nn.Linear(WIDTH, 1), nn.Linear(WIDTH, 1)
        self.sorts, self.tags = nn.Linear(WIDTH, len(SORTS)), nn.Linear(WIDTH, 1 + 2 * len(KINDS))
        self.ends, self.links = nn.Linear(WIDTH, 2 * LINK_WIDTH), nn.Linear(LINK_WIDTH, 1 + len(PREDICATES))
        sources = {"norm": "deberta.embeddings.LayerNorm", "pool": "pooler.dense", "verdicts": "classifier"}
        for layer in range(LAYERS):
            for ours, theirs in _PUBLISHED_NAMES.items():
                sources[f"layers.{layer}.{ours}"] = f"deberta.encoder.layer.{layer}.{theirs}"
        for ours, theirs in sources.items():
            parts = {part: weights[f"{theirs}.{part}"] for part in ("weight", "bias")}
            self.get_submodule(ours).load_state_dict(parts)

    @torch.no_grad()
    def start_rules_from_changes(self) -> None:
        """A request that breaks a rule is much like a memory that outdates another."""
        self.roles[2 * RULE : 2 * RULE + 4] = self.roles[:4]
        self.breaks.weight[0] = (self.verdicts.weight[0] - self.verdicts.weight[1:].mean(0)) / 4

    def forward(self, ids: Tensor, sides: Tensor) -> Outputs:
        length = ids.shape[1]
        shared = ((ids[:, :, None] == ids[:, None]) & (sides[:, :, None] != sides[:, None])).any(2)
        # The norm takes away each word's centre anyway.
        words = (self.levels[ids] - (LEVELS - 1) / 2) * self.steps[ids]
        hidden = self.norm(words + self.roles[2 * sides + (shared & (ids > 0))])
        offsets = self.offsets[None, MAX_TOKENS - length : MAX_TOKENS + length - 1]
        padding = -1e4 * (ids == 0)[:, None, None]
        older = ((sides == CHANGE) & (ids > 0))[:, :, None]
        for depth, layer in enumerate(self.layers):
            if depth == PROTECTED_FROM:
                protected = self.protected((hidden * older).sum(1) / older.sum(1).clamp(min=1))
            # The last layer works out only the first token, so what is said of each comes from before it.
            tokens, hidden = (
                hidden,
                layer(hidden, 1 if layer is self.layers[-1] else length, offsets, padding),
            )
        pooled, real = functional.gelu(self.pool(hidden[:, 0])), (ids > 0)[:, :, None]
        sorts = self.sorts((tokens * real).sum(1) / real.sum(1))
        subjects, objects = self.ends(tokens).chunk(2, 2)
        links = self.links(functional.relu(subjects[:, :, None] + objects[:, None]))
        breaks = self.breaks(pooled)[:, 0]
        return Outputs(self.verdicts(pooled), protected[:, 0], breaks, sorts, self.tags(tokens), links)


def _heads(states: Tensor) -> Tensor:
    return states.unflatten(2, (HEADS, -1)).transpose(1, 2)
