"""The sentences of a prompt that the user wrote, as against what they pasted or quoted."""

from __future__ import annotations

import re
from collections.abc import Callable

from compartment.text.secrets import MASK, without_secrets_or_recalls
from compartment.text.sentences import split_sentences

_MOST_SENTENCES = 10
_LONGEST_SENTENCE = 200
# Nobody types more than this into one prompt. Of more, only the first and the last paragraph can be theirs.
_TYPED_CHARS, _TYPED_LINES = 1000, 12
_ENDS_CHARS = 20_000
_LEFT_OUT, _WITHHELD = "\0", "\1"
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


def own_sentences(prompt: str, is_own_lead: Callable[[str], bool]) -> list[str]:
    """Return those with no credential, private text, code or quotation, and not what a colon introduces.

    With a part cut out a sentence says something else, so "" stands in its place.
    """
    if prompt.lstrip().startswith("/") or len(prompt) > _ENDS_CHARS:
        return []
    text = without_secrets_or_recalls(prompt, gap=_WITHHELD).replace(MASK, _WITHHELD).replace("\r\n", "\n")
    text = _BLOCK.sub(f"\n{_LEFT_OUT}\n", _WITHHELD_APART.sub("", text)).strip()
    text = _QUOTATION.sub(lambda found: found[0] if _is_a_term(found[0]) else _LEFT_OUT, text)
    if len(text) > _TYPED_CHARS or text.count("\n") >= _TYPED_LINES:
        first, *_, last = *text.split("\n\n"), ""
        text = first if "\n" not in first and len(first) < _TYPED_CHARS / 2 and _ and not last else ""
    found: list[str] = []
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
                is_whole = len(sentence) <= _LONGEST_SENTENCE and not {_LEFT_OUT, _WITHHELD} & {*sentence}
                found.append(sentence if is_whole else "")
    return found[:_MOST_SENTENCES]


def _is_a_term(quotation: str) -> bool:
    return len(quotation.split()) < 4 or _COMMAND.fullmatch(quotation) is not None
