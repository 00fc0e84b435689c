"""Compare the shipped reranker with the publisher's float model. This needs PyTorch and transformers."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from export_reranker import REPOSITORY, REVISION, TARGET

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

CALIBRATION = Path(__file__).parents[1] / "benchmarks" / "data" / "multilingual-calibration.json"
MAX_MEAN_ERROR = 0.2


def main() -> None:
    data = json.loads(CALIBRATION.read_bytes())
    memories = {entry["id"]: entry["text"] for entry in data["memories"] if entry["language"] == "en"}
    questions = [q["text"] for q in data["questions"] if q["language"] == "en" and q["answer"] in memories]
    tokenizer = AutoTokenizer.from_pretrained(REPOSITORY, revision=REVISION)
    published = AutoModelForSequenceClassification.from_pretrained(REPOSITORY, revision=REVISION).eval()
    shipped = onnxruntime.InferenceSession(TARGET, providers=["CPUExecutionProvider"])

    @torch.no_grad()
    def both(question: str, memory: str) -> tuple[float, float]:
        pair = tokenizer(question, memory, return_tensors="pt")
        ours = shipped.run(None, {name: values.numpy() for name, values in pair.items()})[0]
        return ours.item(), published(**pair).logits.item()

    scores = np.array([[both(question, memory) for memory in memories.values()] for question in questions])
    errors = np.abs(scores[..., 0] - scores[..., 1])
    firsts = scores.argmax(axis=1)
    print(f"{errors.size} pairs: mean logit error {errors.mean():.3f}, largest {errors.max():.3f}")
    print(f"the same first memory for {np.sum(firsts[:, 0] == firsts[:, 1])} of {len(questions)} questions")
    if errors.mean() > MAX_MEAN_ERROR:
        sys.exit("The shipped reranker strays too far.")


if __name__ == "__main__":
    main()
