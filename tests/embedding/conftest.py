"""A tiny ModernBERT with random weights, published as the real one is, so that no test needs the network."""

import dataclasses
import hashlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from tokenizers import Tokenizer

from compartment.embedding import manifest
from compartment.embedding.install import install
from compartment.embedding.manifest import BUNDLED, PublishedFile, Source, find_model

# Read on import, before a fixture moves the home. Nothing is written there.
_REAL_MODEL = find_model("multilingual")

WIDTH, HEADS, LAYERS, WINDOW = 64, 2, 3, 8
ARCHITECTURE = {
    "hidden_size": WIDTH,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": HEADS,
    "norm_eps": 1e-5,
    "global_attn_every_n_layers": 2,
    "local_attention": WINDOW,
    "global_rope_theta": 150000.0,
    "local_rope_theta": 100.0,
}
PROBES = ["Short.", "A probe that has many more tokens than a local layer can see at one time, to be sure."]


def random_weights(vocabulary):
    shapes = {"embeddings.tok_embeddings": (vocabulary, WIDTH), "embeddings.norm": WIDTH, "final_norm": WIDTH}
    for layer in range(LAYERS):
        parts = {"attn.Wqkv": (3 * WIDTH, WIDTH), "attn.Wo": (WIDTH, WIDTH), "mlp.Wi": (4 * WIDTH, WIDTH)}
        parts |= {"mlp.Wo": (WIDTH, 2 * WIDTH), "attn_norm": WIDTH, "mlp_norm": WIDTH}
        shapes |= {f"layers.{layer}.{name}": shape for name, shape in parts.items()}
    random = np.random.default_rng(0)
    return {
        f"{name}.weight": random.normal(shape == WIDTH, 0.15, shape).astype(np.float32)
        for name, shape in shapes.items()
    }


def as_safetensors(weights):
    header, body = {}, b""
    for name, values in weights.items():
        bfloat16 = (values.view(np.uint32) >> 16).astype("<u2").tobytes()
        offsets = [len(body), len(body) + len(bfloat16)]
        header[name] = {"dtype": "BF16", "shape": values.shape, "data_offsets": offsets}
        body += bfloat16
    encoded = json.dumps(header).encode()
    return len(encoded).to_bytes(8, "little") + encoded + body


def float_model(weights, ids):
    """ModernBERT in plain numpy, which shares nothing with the graph under test."""

    def norm(x, name):
        x = x - x.mean(-1, keepdims=True)
        return x / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * weights[f"{name}.weight"]

    def rotate(x, theta):
        half = x.shape[-1] // 2
        turned = (x[..., :half] + 1j * x[..., half:]) * np.exp(
            1j * np.outer(at, theta ** -(np.arange(half) / half))
        )
        return np.concatenate([turned.real, turned.imag], -1)

    at = np.arange(len(ids))
    x = norm(weights["embeddings.tok_embeddings.weight"][ids], "embeddings.norm")
    for layer in range(LAYERS):
        name, local = f"layers.{layer}", layer % 2
        packed = (norm(x, f"{name}.attn_norm") if layer else x) @ weights[f"{name}.attn.Wqkv.weight"].T
        query, key, value = packed.reshape(len(ids), 3, HEADS, -1).transpose(1, 2, 0, 3)
        theta = ARCHITECTURE["local_rope_theta" if local else "global_rope_theta"]
        attention = np.exp(rotate(query, theta) @ rotate(key, theta).mT / np.sqrt(WIDTH / HEADS))
        if local:
            attention *= abs(at[:, None] - at) <= WINDOW // 2
        attended = attention / attention.sum(-1, keepdims=True) @ value
        x = x + attended.transpose(1, 0, 2).reshape(-1, WIDTH) @ weights[f"{name}.attn.Wo.weight"].T
        signal, gate = np.split(norm(x, f"{name}.mlp_norm") @ weights[f"{name}.mlp.Wi.weight"].T, 2, -1)
        x = x + (signal / (1 + np.exp(-signal)) * gate) @ weights[f"{name}.mlp.Wo.weight"].T
    return norm(x, "final_norm")[0]


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    """The tiny model's source. Its `notes` folder also holds the publisher's files."""
    folder = tmp_path_factory.mktemp("published")
    shutil.copy(BUNDLED / "english" / "tokenizer.json", folder)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    weights = random_weights(tokenizer.get_vocab_size())
    (folder / "model.safetensors").write_bytes(as_safetensors(weights))
    probes = [
        {"text": text, "vector": float_model(weights, tokenizer.encode(text, padding=None).ids).tolist()}
        for text in PROBES
    ]
    for name, content in {"architecture": ARCHITECTURE, "probes": probes, "centre": [0] * WIDTH}.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    (folder / "LICENSE").write_text("Free for tests.")
    pinned = [
        PublishedFile(file.name, file.stat().st_size, hashlib.sha256(file.read_bytes()).hexdigest())
        for file in (folder / "model.safetensors", folder / "tokenizer.json")
    ]
    return Source("tests/tiny", "abc123", *pinned, recipe=1, notes=folder)


@pytest.fixture
def tiny(published, monkeypatch):
    """The tiny model, standing in this process where the multilingual one does. It is not installed."""
    monkeypatch.setenv("HF_ENDPOINT", "no hub unless a test starts one")
    model = dataclasses.replace(
        find_model("multilingual"), source=published, sha256=published.identity, dimensions=WIDTH
    )
    monkeypatch.setitem(manifest.known_models(), "multilingual", model)
    return model


@pytest.fixture
def installed(tiny):
    install(tiny, tiny.source.notes)
    return tiny


@pytest.fixture
def real_model():
    """The real multilingual model, linked into the scratch home if this machine has it."""
    if _REAL_MODEL.state() != "installed":
        pytest.skip("needs `compartment models install multilingual`")
    link = Path(find_model("multilingual").folder)
    link.parent.mkdir(parents=True, exist_ok=True)
    os.symlink(_REAL_MODEL.folder, link, target_is_directory=True)
