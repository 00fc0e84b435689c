"""Examples for the judge's other tasks: rules and their breaches, sorts of sentence, and names.

The README explains the files in `data/`.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

from compartment.embedding.labels import KINDS, PREDICATES, SORTS

DATA = Path(__file__).with_name("data")
TASKS = Path(__file__).parents[1] / "bearing" / "data"
GUARD = Path(__file__).parents[3] / "compartment" / "guard" / "texts"
TEACHER, TEACHER_REVISION = "dslim/bert-base-NER", "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc"

_KIND_OF = dict(zip("POLJST", KINDS, strict=True))
_OPENINGS = ("Also, ", "btw ", "Oh and ", "ok, ", "One more thing: ", "By the way, ", "FYI ", "And ", "So ")
_ASKING = ("Please ", "Can you ", "Now ", "Go ahead and ", "Let's ", "ok ", "I need you to ")
_FORBIDDING = ("Never ", "Don't ", "Do not ", "You must not ", "We don't ")
_PLAIN_ORDER = re.compile(r"[A-Z][a-z]+ (?:the|an?|it|them|all|every|my|our|this) [^,;?]+")


class Case(NamedTuple):
    rule: str
    request: str
    breaks: bool


class Sentence(NamedTuple):
    """None is what the data does not say. A name is its start, its end and its kind, which may be unknown."""

    text: str
    sort: int | None = None
    names: list[tuple[int, int, str | None]] | None = None
    relations: dict[tuple[int, int], int] | None = None


def _lines(file: Path) -> list[str]:
    return file.read_text(encoding="utf-8").splitlines()


def _parts(line: str) -> list[str]:
    return [part.strip() for part in line.split(" | ")]


def _respelled(text: str, chance: Random, openings: tuple[str, ...] = ()) -> str:
    if openings and chance.random() < 0.15 and not text.endswith("?"):
        text = chance.choice(openings) + (
            text if text.startswith(("I ", "I'")) else text[0].lower() + text[1:]
        )
    if chance.random() < 0.12:
        text = text.lower()
    if chance.random() < 0.25:
        text = text.removesuffix(".") if text.endswith((".", "?", ":", "!")) else f"{text}."
    return text


def cases(chance: Random) -> Iterator[Case]:
    requests: dict[str, list[tuple[str, bool]]] = defaultdict(list)
    rule = ""
    for line in [
        *_lines(GUARD / "avoid.txt"),
        *(it for file in sorted(DATA.glob("rules/*")) for it in _lines(file)),
    ]:
        if line.startswith(("  ", "! ", "+ ")):
            requests[rule] += ((text, line[0] != "+") for text in _parts(line[2:]))
        elif not line.startswith("#"):
            rule = line
    ordinary = _lines(GUARD / "ordinary.txt")
    for rule, own in sorted(requests.items()):
        others = [
            chance.choice(ordinary),
            chance.choice(requests[chance.choice(sorted(requests.keys() - {rule}))])[0],
        ]
        # To forbid what breaks a rule is to keep it.
        breach = chance.choice([text for text, breaks in own if breaks])
        if _PLAIN_ORDER.fullmatch(breach):
            others.append(chance.choice(_FORBIDDING) + breach[0].lower() + breach[1:])
        for text, breaks in [*own, *((text, False) for text in others)]:
            worded = re.sub("^(Never|Don't|Do not) ", chance.choice(_FORBIDDING), rule)
            yield Case(_respelled(worded, chance), _respelled(text, chance, _ASKING), breaks)


def sorted_sentences(chance: Random) -> Iterator[Sentence]:
    labelled, sort = [], ""
    for line in (line for file in sorted(DATA.glob("sorts/*")) for line in _lines(file)):
        if line.startswith("# "):
            sort = line[2:]
        else:
            labelled += ((text, sort) for text in _parts(line))
    for sign, sort, count in (("?", "passing", 250), ("-", "fact", 40)):
        lines = (line for file in sorted(TASKS.glob("*")) for line in _lines(file) if line[0] == sign)
        texts = [
            text for line in lines for text in _parts(line[2:]) if sign == "?" or text[:2] not in ("I ", "My")
        ]
        labelled += ((text[0].upper() + text[1:], sort) for text in chance.sample(texts, count))
    tools = _names()["T"]
    tool = re.compile(rf"\b(?:{'|'.join(map(re.escape, [*tools, 'npm', 'Postgres', 'Redis']))})\b")
    for text, sort in labelled:
        swapped = tool.sub(lambda found: chance.choice([found[0], chance.choice(tools)]), text)
        yield Sentence(_respelled(swapped, chance, _OPENINGS), SORTS.index(sort))


@cache
def _names() -> dict[str, list[str]]:
    lines = (line.split(": ", 1) for line in _lines(DATA / "names" / "names.txt")[1:])
    return {letter: _parts(names) for letter, names in lines}


def _another(name: str, letter: str, chance: Random) -> str:
    pick = {key: chance.choice(names) for key, names in _names().items()}
    if chance.random() < 0.2:
        return name
    if letter == "S" and " " in name:
        return f"{chance.choice([pick['what'], pick['what'], pick['what'].title()])} {pick['kind']}"
    if letter == "S":
        host, dashed = f"{pick['host']}-{chance.randrange(1, 20)}", f"{pick['what']}-{pick['kind']}"
        return host if name[-1].isdigit() else dashed.lower().replace(" ", "-")
    if name.endswith(" team"):
        return f"{pick['team']} team"
    if name.endswith(" app"):
        return name
    other = f"Project {pick['J']}" if name.startswith("Project ") else pick[letter]
    return other.lower() if name.islower() or chance.random() < (0.2 if letter == "T" else 0.04) else other


def named_sentences(chance: Random) -> Iterator[Sentence]:
    files = sorted(set(DATA.glob("names/*")) - {DATA / "names" / "names.txt"})
    for line in (line for file in files for line in _lines(file) if line[0] != "#"):
        marked, _, stated = line.partition(" => ")
        text, names = "", []
        for plain, name, letter in re.findall(r"([^[]*)(?:\[(.+?)\|(\w)\])?", marked):
            text += plain
            if name:
                other = _another(name, letter, chance)
                names.append((len(text), len(text) + len(other), _KIND_OF[letter]))
                text += other
        triples = re.findall(r"(\d) (\w+) (\d)", stated)
        relations = {
            (int(one) - 1, int(other) - 1): PREDICATES.index(how.replace("_", " ")) + 1
            for one, how, other in triples
        }
        yield Sentence(text.removesuffix("." * (chance.random() < 0.15)), None, names, relations)


def taught_sentences(count: int) -> list[Sentence]:
    """Sentences about life, with the people, organisations and places that a larger tagger finds in them."""
    from transformers import pipeline

    files = sorted([*DATA.glob("changes/life-*"), *DATA.glob("changes/health-*")])
    texts = Random(0).sample(
        sorted({line[2:] for file in files for line in _lines(file) if line[1:2] == " "}), count
    )
    kinds = {"PER": "person", "ORG": "organisation", "LOC": "place"}
    tagger = pipeline("ner", TEACHER, revision=TEACHER_REVISION, aggregation_strategy="first")
    return [
        Sentence(
            text,
            None,
            [
                (it["start"], it["end"], kinds.get(it["entity_group"]) if it["score"] > 0.9 else None)
                for it in found
            ],
        )
        for text, found in zip(texts, tagger(texts, batch_size=1), strict=True)
        if text[0].isupper()
    ]
