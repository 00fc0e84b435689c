"""The sentences of a prompt that the user wrote, as against what they pasted or quoted."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from compartment.text.secrets import MASK, without_secrets_or_recalls
from compartment.text.sentences import split_sentences

_MOST_SENTENCES = 10
_LONGEST_SENTENCE = 200
# Nobody types more than this into one prompt. Of more, only the first and the last paragraph can be theirs.
_TYPED_CHARS, _TYPED_LINES = 1000, 12
_ENDS_CHARS = 20_000
_LEFT_OUT, _WITHHELD = "\0", "\1"
_FLAWS = {MASK: "holds a credential", _WITHHELD: "holds private text", _LEFT_OUT: "holds a quotation or code"}
TOO_LONG = "is too long for one memory"
# Between sentences, it is no part of either.
_WITHHELD_APART = re.compile(rf"(?:^|(?<=[.!?]))[ \t]*{_WITHHELD}(?=\s*$|\s+[A-Z])", re.MULTILINE)

_BLOCK = re.compile(
    r"^[ \t]*(```|~~~|\"\"\"|---$).*?(?:^[ \t]*\1|\Z)|<([a-z][\w-]*)\b[^<>]*>.*?</\2>",
    re.DOTALL | re.MULTILINE,
)
_QUOTATION = re.compile(
    r"\"[^\"]*\"|“[^”]*”|«[^»]*»|`[^`]*`|(?<!\w)['‘](?:[^'’]|(?<=\w)['’](?=\w))*['’](?!\w)"
)
# Words alone could be a quoted rule. A command has an option, a path or the like.
_COMMAND = re.compile(r"`(?=[^`]*(?: --?\w|\w[/=_.:]\w))[a-z.][^`\n;{}]{0,80}`")
_NOT_PROSE = re.compile(r"\s*(?:>|#|//|/\*|\$ |\||\w+:\d|\[?\d{4}-\d\d)|\t| {4}|.*[{};]\s*$")
_ITEM = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")
_LOWER_CASE_STOP = re.compile(r"(?<=[?!])\s+|(?<=\w\w\.)\s+")
# What follows a colon is the user's own only if the words before it say that it is to be kept.
_OWN_LEAD = re.compile(
    r"\b(?:remember|memory|memori[sz]e|in mind|note|save|store|jot|(?:new|ground|house|standing|my|one|"
    r"a few) rules?|^rules?"
    r"|from now on|going forward|future|reference|more thing|also|btw|fyi|important|decision)\b",
    re.IGNORECASE,
)


class Said(NamedTuple):
    """With a part cut out a sentence says something else. One with a `flaw` may be read, but never kept."""

    text: str
    flaw: str | None = None


def own_sentences(prompt: str, is_own_lead: Callable[[str], bool]) -> list[Said]:
    """Return them with no credential, private text, code or quotation, and not what a colon introduces."""
    if prompt.lstrip().startswith("/") or len(prompt) > _ENDS_CHARS:
        return []
    text = without_secrets_or_recalls(prompt, gap=_WITHHELD).replace("\r\n", "\n")
    text = _BLOCK.sub(f"\n{_LEFT_OUT}\n", _WITHHELD_APART.sub("", text)).strip()
    text = _QUOTATION.sub(lambda found: found[0] if _is_a_term(found[0]) else _LEFT_OUT, text)
    if len(text) > _TYPED_CHARS or text.count("\n") >= _TYPED_LINES:
        first, *_, last = *text.split("\n\n"), ""
        if "\n" in first or len(first) >= _TYPED_CHARS / 2 or not _ or last:
            return [Said(_said(it).text, TOO_LONG) for it in split_sentences(first[:_LONGEST_SENTENCE])[:1]]
        text = first
    found: list[Said] = []
    for line in (line for line in text.splitlines() if not _NOT_PROSE.match(line)):
        if line == _LEFT_OUT:
            continue
        for sentence in (
            it for whole in split_sentences(_ITEM.sub("", line)) for it in _LOWER_CASE_STOP.split(whole)
        ):
            lead, colon, _ = f"{sentence} ".partition(": ")
            if (
                colon
                and not _OWN_LEAD.search(lead)
                and not is_own_lead(lead)
                and not f"{text}\n".partition(sentence)[2].lstrip().startswith(_LEFT_OUT)
            ):
                return found[:_MOST_SENTENCES]
            if sentence:
                found.append(_said(sentence))
    return found[:_MOST_SENTENCES]


def _said(sentence: str) -> Said:
    flaw = next((flaw for mark, flaw in _FLAWS.items() if mark in sentence), None)
    text = re.sub("|".join(map(re.escape, _FLAWS)), "X", sentence)[:_LONGEST_SENTENCE]
    return Said(text, flaw or (TOO_LONG if len(sentence) > _LONGEST_SENTENCE else None))


def _is_a_term(quotation: str) -> bool:
    return len(quotation.split()) < 4 or _COMMAND.fullmatch(quotation) is not None
