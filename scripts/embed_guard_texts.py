"""Write the default model's vectors of the drift guard's texts. Run this after changing either."""

from __future__ import annotations

import numpy as np

from compartment.core.engine import proven_embedder
from compartment.embedding.embedder import quantise
from compartment.guard import likeness


def main() -> None:
    embedder = proven_embedder("english")
    vectors = [quantise(np.asarray(vector)) for vector in embedder.embed(likeness.all_texts())]
    file = likeness.vectors_file(embedder.identity)
    for outdated in file.parent.glob("*.npy"):
        outdated.unlink()
    np.save(file, np.array(vectors))


if __name__ == "__main__":
    main()
