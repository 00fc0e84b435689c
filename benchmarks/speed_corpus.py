"""Natural text for the speed benchmark, and vaults of any size filled with it."""

from __future__ import annotations

import ast
import json
import random
import re
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import chain, islice
from pathlib import Path

import numpy as np

from compartment import Vault
from compartment.core.engine import vector_bytes
from compartment.embedding.embedder import Vector, shared_embedder
from compartment.embedding.manifest import find_model
from compartment.memory.store import Drafter
from compartment.storage.transactions import Passage
from compartment.text.claims import shape_fault
from compartment.text.terms import terms

PASSPHRASE = "a passphrase for benchmarks"
REAL_VECTORS = 10_000
UNSEEN = 1500

_AGENTS = ("claude", "hermes", "codex")
_TAGS = ("ops", "people", "python", "family", "billing", "travel", "health", "deploy", "docs", "music")
_DEVELOPER_QUESTIONS = """
How do I read a file line by line?; What happens when the socket times out?; Which encoding is the default?;
How are threads stopped?; Where is the log written?; What does the parser do with comments?;
How do we copy a directory tree?; When is ValueError raised?; What is the maximum size of the queue?;
How is a date formatted?; Which headers does the server send?; How do I run a subprocess and get its output?;
What closes the connection?; How are command line options parsed?; Is the cache safe between threads?;
How do I round a decimal?; What decides the order of imports?; How is a zip archive opened?;
Why was the task cancelled?; What is returned for an empty string?
"""


@dataclass(frozen=True)
class Corpus:
    """`stored` fills vaults, then `further`; `unseen` is for timing stores, `questions` for searches."""

    stored: list[str]
    unseen: list[str]
    questions: list[str]
    further: list[str]

    @classmethod
    def load(cls, locomo: Path | None, further: Path | None = None) -> Corpus:
        """Mix the standard library's docstrings with, if its file is given, LoCoMo's dialogues."""
        paragraphs: list[str] = []
        questions = [question.strip() for question in _DEVELOPER_QUESTIONS.split(";")]
        for sample in json.loads(locomo.read_text(encoding="utf-8")) if locomo else ():
            questions += [entry["question"] for entry in sample["qa"]]
            sessions = (turns for turns in sample["conversation"].values() if isinstance(turns, list))
            paragraphs += [turn["text"] for turns in sessions for turn in turns]
            notes = (notes for session in sample["observation"].values() for notes in session.values())
            paragraphs += [note[0] for spoken in notes for note in spoken]
        sentences = (
            sentence
            for paragraph in [*paragraphs, *_docstrings()]
            for sentence in re.split(r"(?<=[.!?]) (?=[A-Z])", " ".join(paragraph.split()))
        )
        claims = sorted(
            {s for s in sentences if re.fullmatch(r"[A-Z][^>|{]{40,198}[.!]", s) and not shape_fault(s, 200)}
        )
        shuffle = random.Random(0).shuffle
        shuffle(claims)
        shuffle(questions)
        known = set(claims)
        lines = further.read_text(encoding="utf-8").splitlines() if further else []
        fresh = [line for line in dict.fromkeys(lines) if line.strip() and line not in known]
        return cls(claims[UNSEEN : UNSEEN + REAL_VECTORS], claims[:UNSEEN], questions, fresh)

    def grown(self, size: int, vectors: list[Vector]) -> Iterator[tuple[str, Vector]]:
        """Yield the real claims with their vectors, then blends."""
        real = chain(zip(self.stored, vectors, strict=True), _embedded(self.further))
        return islice(chain(real, self._blends(vectors)), size)

    def _blends(self, vectors: list[Vector]) -> Iterator[tuple[str, Vector]]:
        """Yield halves of two real claims joined, with a blend of their vectors."""
        chance, noise = random.Random(1), np.random.default_rng(1)
        halves = [
            (words[: len(words) // 2], words[len(words) // 2 :]) for words in map(str.split, self.stored)
        ]
        while True:
            first, second = chance.sample(range(len(self.stored)), 2)
            blend = (
                vectors[first]
                + vectors[second]
                + 0.02 * noise.standard_normal(len(vectors[first]), np.float32)
            )
            yield " ".join(halves[first][0] + halves[second][1])[:200].strip(), blend / np.linalg.norm(blend)


def _embedded(texts: list[str]) -> Iterator[tuple[str, Vector]]:
    embedder = shared_embedder(find_model("english"))
    for start in range(0, len(texts), REAL_VECTORS):
        batch = texts[start : start + REAL_VECTORS]
        yield from (pair for pair in zip(batch, embedder.embed(batch), strict=True) if pair[1] is not None)


def _docstrings() -> Iterator[str]:
    library = Path(sysconfig.get_path("stdlib"))
    for file in sorted(library.rglob("*.py")):
        if not {"site-packages", "test", "tests", "lib2to3"} & set(file.relative_to(library).parts):
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
                    yield from (ast.get_docstring(node) or "").split("\n\n")


def fill(path: Path, claims: Iterator[tuple[str, Vector]], size: int, namespaces: int = 0) -> None:
    """Make a vault of these claims. It goes below the public API only to skip embedding them."""
    chance = random.Random(2)
    start = datetime.now(UTC) - timedelta(days=1000)
    with Vault.create(path, PASSPHRASE) as vault:
        session = vault._session
        drafter = Drafter(session)
        numbered = enumerate(claims)
        while batch := list(islice(numbered, 20_000)):
            with session.write() as transaction:
                for number, (text, vector) in batch:
                    day = (start + timedelta(days=1000 * number / size)).date()
                    tags = chance.sample(_TAGS, chance.randrange(3))
                    draft = drafter.draft(
                        text,
                        source="from chat",
                        tags=tags,
                        discovered=day,
                        namespace=f"user-{number % namespaces}" if namespaces else None,
                    )
                    passage = Passage(0, len(text), " ".join(terms(text)), 1, vector_bytes(vector))
                    columns = draft.columns(chance.choice(_AGENTS), transaction.micros)
                    transaction.insert("memories", columns, "store", [passage])
