"""Fetch compartment_models/english/ again. Both files are the publisher's, unchanged.

python models/export_english.py
"""

from __future__ import annotations

import hashlib
from pathlib import Path

from huggingface_hub import hf_hub_download

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
FILES = {"onnx/model_quantized.onnx": "model.onnx", "tokenizer.json": "tokenizer.json"}
TARGET = Path(__file__).parent / "compartment_models" / "english"


def main() -> None:
    for published, shipped in FILES.items():
        content = Path(hf_hub_download(REPOSITORY, published, revision=REVISION)).read_bytes()
        (TARGET / shipped).write_bytes(content)
        print(hashlib.sha256(content).hexdigest(), TARGET / shipped)


if __name__ == "__main__":
    main()
