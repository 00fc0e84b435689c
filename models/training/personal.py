"""Fit the heads that tell a fact about the user from one about a project, and try them on held-out lines.

Run it from the repository's root, with scikit-learn and both models installed.
"""

import json
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.preprocessing import normalize

from compartment.embedding.embedder import shared_embedder
from compartment.embedding.manifest import find_model
from compartment.projects.personal import HEADS, are_personal, terms_in

# Taking a project's fact as personal tells it to every other project, so the bar is set by that error alone.
TOLERATED_LEAKS = 0.01


def examples(file):
    """Yield each line with its label and its heading, which names its topic."""
    heading = ""
    for line in Path(__file__).with_name(file).read_text("utf-8").splitlines():
        if line.startswith("["):
            heading = line
        elif line and not line.startswith("#"):
            yield line, heading.startswith("[personal"), heading


def fit(name, embedder):
    rows = list(examples("personal.txt"))
    embedded = zip(embedder.embed([text for text, _, _ in rows]), rows, strict=True)
    read = [(vector, *row) for vector, row in embedded if vector is not None]
    vectors, texts, personal, topics = map(np.array, zip(*read, strict=True))
    counter = CountVectorizer(analyzer=terms_in, min_df=2)
    features = sparse.hstack([sparse.csr_matrix(vectors), normalize(counter.fit_transform(texts))]).tocsr()
    head = LogisticRegression(C=1, solver="liblinear", random_state=0)
    unseen = cross_val_predict(
        head, features, personal, groups=topics, cv=LeaveOneGroupOut(), method="decision_function"
    )
    bar = np.quantile(unseen[~personal], 1 - TOLERATED_LEAKS)
    print(f"{name}: {len(texts)} lines; cross-validated, {(unseen[personal] > bar).mean():.0%} found")
    weights, terms = np.split(head.fit(features, personal).coef_[0].round(3), [vectors.shape[1]])
    return {
        "identity": embedder.identity,
        "bias": round(float(head.intercept_[0] - bar), 3),
        "weights": weights.tolist(),
        "terms": dict(zip(counter.get_feature_names_out(), terms.tolist(), strict=True)),
    }


def report(name, embedder):
    texts, personal, _ = zip(*examples("personal_held_out.txt"), strict=True)
    taken, personal = np.array(are_personal(embedder, texts)), np.array(personal)
    for label, chosen in (("personal", personal), ("project", ~personal)):
        print(f"{name}, held out: {taken[chosen].sum()} of {chosen.sum()} {label} facts taken as personal")


if __name__ == "__main__":
    embedders = {name: shared_embedder(find_model(name)) for name in ("english", "multilingual")}
    HEADS.write_text(json.dumps({name: fit(name, embedder) for name, embedder in embedders.items()}) + "\n")
    for name, embedder in embedders.items():
        report(name, embedder)
