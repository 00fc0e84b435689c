"""Fit the heads that tell a fact about the user from one about a project, for each installed model.

Run it from the repository's root, with scikit-learn beside the project's own dependencies.
"""

import json
import re
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from compartment.embedding.embedder import shared_embedder
from compartment.embedding.manifest import find_model
from compartment.scope.personal import HEADS

CHOICE = re.compile(r"\{(.*?)\}")
# Taking a project's fact as personal tells it to every other project, so the bar is set by that error alone.
TOLERATED_LEAKS = 0.01


def wordings(line):
    count = max((choice.count("|") + 1 for choice in CHOICE.findall(line)), default=1)
    for turn in range(count):
        yield CHOICE.sub(lambda found, turn=turn: (words := found[1].split("|"))[turn % len(words)], line)


def examples(embedder, held_out):
    """Return the vectors, the labels and the line that each came from."""
    rows, heading = [], ""
    for number, line in enumerate(Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines()):
        if line.startswith("["):
            heading = line
        elif line and not line.startswith("#") and ("held out" in heading) == held_out:
            rows += [(text, "personal" in heading, number) for text in wordings(line)]
    vectors = embedder.embed([text for text, _, _ in rows])
    read = [(vector, *row[1:]) for vector, row in zip(vectors, rows, strict=True) if vector is not None]
    return map(np.array, zip(*read, strict=True))


def fit(name):
    embedder = shared_embedder(find_model(name))
    vectors, personal, lines = examples(embedder, held_out=False)
    head = LogisticRegression(C=3, max_iter=1000)
    unseen = cross_val_predict(
        head, vectors, personal, groups=lines, cv=GroupKFold(10), method="decision_function"
    )
    bar = np.quantile(unseen[~personal], 1 - TOLERATED_LEAKS)
    head.fit(vectors, personal)
    weights, bias = head.coef_[0].round(3), round(float(head.intercept_[0] - bar), 3)
    print(f"{name}: {len(vectors)} examples; cross-validated, {(unseen[personal] > bar).mean():.0%} found")
    vectors, personal, _ = examples(embedder, held_out=True)
    taken = vectors @ weights + bias > 0
    for label, chosen in (("personal", personal), ("project", ~personal)):
        print(f"  held out: {taken[chosen].sum()} of {chosen.sum()} {label} facts taken as personal")
    return {"identity": embedder.identity, "bias": bias, "weights": weights.tolist()}


if __name__ == "__main__":
    HEADS.write_text(json.dumps({name: fit(name) for name in ("english", "multilingual")}) + "\n")
