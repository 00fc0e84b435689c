"""Cutting prose into sentences, a long sentence into parts, and a long text into windows to embed."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

_SENTENCE_END = re.compile(r"""[.!?…]["'”’»)\]*_]{0,3}\s+|[。！？][”’」』）]{0,3}(?![。！？])\s*""")
_ABBREVIATION = re.compile(
    r"(?:^|[\s(\[])(?:(?i:dr|mr|mrs|ms|prof|sr|jr|st|mt|vs|cf|fig|approx|dept|incl|esp|ca|al|vol"
    r"|г|гг|ул|им|см|стр|напр|проф|тов|рис|т)|[A-ZА-Я]|(?:[^\W\d_]{1,2}\.)+[^\W\d_])$"
)
_NUMBERED_ABBREVIATION = re.compile(
    r"(?i)\b(?:no|pp?|ver|rev|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)$"
)
_LOOK_BACK = 12
# Where to cut a sentence that is too long, best place first.
_JOINTS = [
    re.compile(pattern)
    for pattern in (
        r";\s|；",
        r"\s(?=[—–]\s|--?\s)|,\s(?=(?:and|but|so|while|whereas|because|although|но|а|и|потому)\s)",
        r"[,:]\s|[，：、]",
        r"\s(?=(?:and|but|because|which|while|when|unless|so that)\s)",
    )
]

WINDOW_CHARS = 600
OVERLAP_CHARS = 120

_PLAIN_WORD = re.compile(r"[^\W\d_]+")
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|$)", re.MULTILINE)
_REPETITIVE = 0.3
_MOST_STANDING_OUT = 64
_BREAKS = (re.compile(r"[.!?]\s+|[。！？]|\n\s*"), re.compile(r"\s+|[，、]"))


def split_sentences(prose: str) -> list[str]:
    """Return the sentences of one paragraph. Abbreviations, initials and versions end none."""
    sentences, start = [], 0
    for end in _SENTENCE_END.finditer(prose):
        if end[0][0] in "。！？" or _starts_anew(prose, end):
            sentences.append(prose[start : end.end()].strip())
            start = end.end()
    sentences.append(prose[start:].strip())
    return [sentence for sentence in sentences if sentence]


def cut_to_fit(sentence: str, limit: int) -> list[str]:
    """Cut at clauses, else between words, and inside a word only if it alone is over the limit."""
    parts, start = [], 0
    while len(sentence) - start > limit:
        # Half of what is left, when that is less, so that the last part is no stray word.
        least = min(limit, len(sentence) - start) // 4
        window = sentence[start : start + limit + 1]
        most = min(limit, len(sentence) - start - least // 2)
        length = _last_joint(window, least, most) or limit
        parts.append(window[:length].strip())
        start += length
        while sentence[start : start + 1].isspace():
            start += 1
    parts.append(sentence[start:].strip())
    return [part for part in parts if part]


def join_lines(lines: Iterable[str]) -> str:
    """Join with spaces, except between Chinese or Japanese characters, which are written without."""
    parts: list[str] = []
    for line in lines:
        if parts and not (_is_unspaced(parts[-1][-1:]) and _is_unspaced(line[:1])):
            parts.append(" ")
        parts.append(line)
    return "".join(parts)


def _is_unspaced(character: str) -> bool:
    return "\u3001" <= character <= "\u9fff" or "\uff01" <= character <= "\uff60"


def _starts_anew(prose: str, end: re.Match[str]) -> bool:
    following = prose[end.end() : end.end() + 1]
    before = prose[max(0, end.start() - _LOOK_BACK) : end.start()]
    if not end[0].startswith(".") or before.endswith("."):
        return not following.islower()
    if _ABBREVIATION.search(before) or (following.isdigit() and _NUMBERED_ABBREVIATION.search(before)):
        return False
    # Tools are named in lower case ("npm is banned."), so only a short word before the stop is suspect.
    return not following.islower() or len(before.rpartition(" ")[2]) > len("etc")


def _last_joint(window: str, least: int, most: int) -> int:
    for joint in _JOINTS:
        ends = [match.end() for match in joint.finditer(window) if least < match.end() <= most]
        if ends:
            return ends[-1]
    for spaces in (window[: most + 1], window):
        if (space := spaces.rfind(" ")) > 0:
            return space
    return 0


def windows(text: str) -> list[tuple[int, int]]:
    """Return (start, stop) offsets that cover the text, cut between sentences or else between words."""
    spans = []
    start = 0
    while len(text) - start > WINDOW_CHARS:
        stop = _breaks(text, start + WINDOW_CHARS // 2, start + WINDOW_CHARS)[-1]
        spans.append((start, stop))
        start = _breaks(text, stop - OVERLAP_CHARS, stop - 1)[0]
    return [*spans, (start, len(text))]


def standing_out(text: str) -> list[tuple[int, int]]:
    """Return the offsets of the sentences that say something new in a text that mostly repeats itself.

    Within a window, the repetition would drown them.
    """
    words = Counter(_PLAIN_WORD.findall(text.lower()) if len(text) > WINDOW_CHARS // 2 else ())
    if len(words) >= _REPETITIVE * words.total():
        return []
    spans = []
    for sentence in _SENTENCE.finditer(text):
        own = _PLAIN_WORD.findall(sentence[0].lower())
        if len(sentence[0]) < WINDOW_CHARS and sum(words[word] <= 2 for word in own) >= max(3, len(own) / 2):
            spans.append(sentence.span())
    return spans[:_MOST_STANDING_OUT]


def _breaks(text: str, low: int, high: int) -> list[int]:
    for pattern in _BREAKS:
        if found := [match.end() for match in pattern.finditer(text, low, high)]:
            return found
    return [low, high]
