"""Rebuild compartment_models/multilingual/: all that an install needs beside the publisher's two files.

This runs the publisher's float model, so it needs PyTorch and transformers, and not Compartment itself.
"""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import snapshot_download
from transformers import AutoModel, AutoTokenizer

SHIPPED = Path(__file__).parent / "compartment_models"
CALIBRATION = Path(__file__).parents[1] / "benchmarks" / "data" / "multilingual-calibration.json"

ARCHITECTURE = (
    "hidden_size",
    "num_hidden_layers",
    "num_attention_heads",
    "norm_eps",
    "global_attn_every_n_layers",
    "local_attention",
    "global_rope_theta",
    "local_rope_theta",
)
SENTENCES = [
    "The staging API listens on port 8443.",
    "周五把redis缓存迁到新机房。",
    "Резервные копии хранятся тридцать дней.",
    "Die Rechnung wird am Monatsende verschickt.",
    "会議は来週の火曜日に延期されました。",
    "تم نقل الخادم إلى مركز بيانات جديد.",
    "def retry(times: int = 3) -> None: ...",
]
# The last is longer than the reach of the local attention layers.
PROBES = [*SENTENCES, " ".join(SENTENCES * 2)]


def main() -> None:
    source = json.loads((SHIPPED / "manifest.json").read_bytes())["embedders"]["multilingual"]["source"]
    wanted = ["*.json", "model.safetensors", "LICENSE"]
    folder = Path(snapshot_download(source["repository"], revision=source["revision"], allow_patterns=wanted))
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModel.from_pretrained(folder, dtype=torch.float32).eval()

    @torch.no_grad()
    def embed(text: str) -> np.ndarray:
        first_token = model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0, 0].double().numpy()
        return first_token / np.linalg.norm(first_token)

    config = json.loads((folder / "config.json").read_bytes())
    calibration = json.loads(CALIBRATION.read_bytes())
    centre = np.mean(
        [embed(entry["text"]) for entry in calibration["memories"] + calibration["questions"]], 0
    )
    notes = {
        "architecture": {name: config[name] for name in ARCHITECTURE},
        "centre": centre.round(4).tolist(),
        "probes": [{"text": text, "vector": embed(text).round(4).tolist()} for text in PROBES],
    }
    target = SHIPPED / "multilingual"
    target.mkdir(exist_ok=True)
    for name, content in notes.items():
        (target / f"{name}.json").write_bytes(json.dumps(content, ensure_ascii=False).encode() + b"\n")
    (target / "LICENSE").write_bytes((folder / "LICENSE").read_bytes())


if __name__ == "__main__":
    main()
