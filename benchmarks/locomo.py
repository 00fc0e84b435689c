"""LoCoMo (Maharana et al., 2024; CC BY-NC 4.0) as facts, turns and questions. The file is not shipped."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

_EVIDENCE = re.compile(r"D\d+:\d+")
_DIALOGUE = re.compile(r"session_\d+")
_ADVERSARIAL = 5


@dataclass(frozen=True)
class Fact:
    text: str
    at: datetime
    evidence: frozenset[str]


@dataclass(frozen=True)
class Question:
    text: str
    evidence: frozenset[str]
    answerable: bool


@dataclass(frozen=True)
class Sample:
    """Two people's dialogues. Each dialogue is a list of turns, as `conversations.add` takes them."""

    facts: list[Fact]
    dialogues: dict[str, list[dict[str, Any]]]
    questions: list[Question]


def read_samples(path: Path) -> list[Sample]:
    return [_sample(entry) for entry in json.loads(path.read_bytes())]


def _sample(entry: dict[str, Any]) -> Sample:
    facts, dialogues = [], {}
    talk = entry["conversation"]
    for name in filter(_DIALOGUE.fullmatch, talk):
        at = datetime.strptime(talk[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").astimezone()
        dialogues[name] = [
            {"id": turn["dia_id"], "speaker": turn["speaker"], "text": _said(turn), "at": at}
            for turn in talk[name]
        ]
        for observations in entry["observation"].get(f"{name}_observation", {}).values():
            facts += (Fact(text, at, _ids(cited)) for text, *cited in observations)
    questions = [
        Question(qa["question"], _ids(qa["evidence"]), qa["category"] != _ADVERSARIAL) for qa in entry["qa"]
    ]
    return Sample(facts, dialogues, questions)


def _said(turn: dict[str, Any]) -> str:
    return f"{turn['text']} [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else turn["text"]


def _ids(cited: object) -> frozenset[str]:
    return frozenset(_EVIDENCE.findall(str(cited)))
