"""Reading an opinion as who holds it, what they choose, over what, and where that applies."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from compartment.text.alternatives import rows_of, singular

Words = tuple[str, ...]
Attitude = Literal["prefer", "like", "want", "use", "judge"]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_VERBS: dict[Attitude, frozenset[str]] = {
    "prefer": _words("prefer prefers preferring favor favors favour favours"),
    "like": _words("like likes love loves enjoy enjoys adores dislike dislikes hate hates detests"),
    "want": _words("want wants avoid avoids"),
    "use": _words("use uses"),
    "judge": _words("think thinks believe believes feels finds considers"),
}
_ATTITUDES = {verb: attitude for attitude, verbs in _VERBS.items() for verb in verbs}
_NEGATIONS = _words("not no never dislike dislikes hate hates detests avoid avoids")
_FILLER = _words(
    "a an the my his her their its our i me user now really strongly actually currently much still always "
    "generally usually definitely anymore do does has have very quite too using be being all of that again "
    "please"
)
_EMPTY = _FILLER | _NEGATIONS
_PREPOSITIONS = _words("for in on at as when while during if by via from within")
_OWNERS = _words("my his her their our")
_COPULAS = _words("is are should must")
_SYNONYMS = {
    "mode": "theme",
    "response": "answer",
    "reply": "answer",
    "colour": "color",
    "doc": "documentation",
}
_WORD = re.compile(r"[^\W_](?:[\w+#]|[.:/](?=\w))*+")
_REASON = re.compile(
    r"[:;]\s|\s[-–—]\s|\.\s|,?\s(?:because|since|as it|as they|due to)\s"
    r"|,\s(?=it\b|which\b|\w+ (?:was|got)\b)"
)
_NARROWS = re.compile(r"(?i)\b(?:only|except|unless|but|too$)\b|^(?:for|in|on|at|when|if)\b")
_ONE_OF_MANY = re.compile(r"(?i)\?|\b(?:one of|among|another|also|(?:a|an) (?:favou?rite|preferred))\b")
_ROLE = re.compile(r"\bas (?:an?|the|my|his|her|their|our) (?!rule|habit|default|matter|result|treat)")
_GLOSSARY = {
    "user": r"用户|我|\bпользовател[ьюя]\b|\b(?:я|мне)\b",
    "not": r"不再|不|\b(?:больше )?не\b",
    "prefers": r"更喜欢|偏好|偏爱|\bпредпочита(?:ю|ет)\b",
    "likes": r"喜欢|\b(?:люблю|любит|нрав[ия]тся)\b",
    "hates": r"讨厌|\bненави(?:жу|дит)\b",
    "dark": r"深色|暗色|\bт[её]мн\w+",
    "light": r"浅色|亮色|\bсветл\w+",
    "short": r"简短|简洁|\b(?:коротк|кратк)\w+",
    "long": r"详细|\b(?:подробн|длинн)\w+",
    "theme": r"主题|模式|\bтем[ауы]\b",
    "answer": r"回答|回复|\bответы\b",
    "over": r"而不是|而非|胜过|\bвместо\b|\bа не\b",
    "for": r"\b(?:для|в|на)\b",
    "": r"现在|已经|的|了|\bтеперь\b",
}
_FOREIGN = re.compile("|".join(f"({pattern})" for pattern in _GLOSSARY.values()), re.IGNORECASE)
_ENGLISH = list(_GLOSSARY)
# Each brings another way of saying it to the form "prefers X over Y for Z". `instead` marks a change of mind.
_REWRITES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"\b(?:(?:can't|cannot) stand|(?:is|am) (?:fed up with|sick of|tired of))\b", "hates"),
        (r"n't\b|\bno longer\b", " not"),
        (r"'s\b|\b(?:these days|from now on|any more|after all|going forward)\b", ""),
        (r"\b(?:is|am) (not )?a (?:big )?fan of\b", r"\1likes"),
        (r"\b(?:would rather(?: use| have)?|has a (?:strong )?preference for)\b", "prefers"),
        (r"\bstopped (?:liking|enjoying)\b", "not likes"),
        (
            r"\bused to (?:prefer|like|use) (.+?),? but now (?:prefers?|likes?|uses?) (.+)",
            r"prefers \2 instead \1",
        ),
        (r"\b(?:switched|moved) from (.+?) to (.+)", r"prefers \2 instead \1"),
        (r"\bswitched to\b", "prefers"),
        (r"\b(?:prefers?|wants?) to be called (.+)", r"prefers \1 as a name"),
        (r"\b(?:favou?rite|preferred) (.+?)(?: is| are|:) (.+)", r"prefers \2 as a \1"),
        (
            r"^(?!.*\b(?:thinks?|believes?|says|prefers?)\b)"
            r"(.+?) is (?:now )?(.+?) (?:favou?rite|preferred) (.+)",
            r"\2 prefers \1 as a \3",
        ),
        (r"^(.*\b(?:thinks?|believes?) |)(.+?) (?:is|are) (?:now )?the best (.+)", r"\1prefers \2 as a \3"),
        (r"^(.*\b(?:thinks?|believes?) |)(.+?) (?:is|are) (?:much )?better than ", r"\1prefers \2 over "),
        (r"\b(?:thinks?|believes?) prefers\b", "prefers"),
        (r"\blikes? (.+?) (?:more|better) than\b", r"prefers \1 over"),
        (r"\b(?:instead of|rather than)\b|, not\b", " over"),
        (r"\b(prefers?) (?:to use|to have|to)\b", r"\1"),
        (r"\b(prefers? (?:(?!\b(?:over|from|instead)\b).)+?) to (?!be\b)(?!.*\bover\b)", r"\1 over "),
    )
]


@dataclass(frozen=True)
class Stance:
    """The parts of an opinion: HOLDER prefers CHOICE over REJECTED for SCOPE, because REASON.

    `judge` is the attitude of a plain statement. Its choice is what is said, and `topic` what it is said of.
    """

    holder: Words
    attitude: Attitude
    positive: bool
    topic: Words
    choice: Words
    rejected: Words
    scope: Words
    reason: Words
    named: bool  # The choice is written as a proper name.
    role: bool  # The scope is a role that one thing fills: "as an editor".
    switched: bool


def read_stance(text: str) -> Stance | None:
    """Return None for an opinion that says too much for its parts to be told apart."""
    text = " ".join(text.replace("’", "'").split()).rstrip(".!。 ")
    if _ONE_OF_MANY.search(text):
        return None
    # The letter in "team A" is a name, and would be dropped as an article.
    text = re.sub(r"(?<=\w )A\b", "A_", text)
    if not text.isascii():
        text = _FOREIGN.sub(lambda match: f" {_ENGLISH[(match.lastindex or 1) - 1]} ", text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text, count=2)
    verb = next((match for match in _WORD.finditer(text) if match[0].lower() in _ATTITUDES), None)
    if verb and _COPULAS.intersection(text[: verb.start()].lower().split()) and verb[0].lower() != "use":
        verb = None
    before, after = (text[: verb.start()], text[verb.end() :]) if verb else ("", text)
    claim, reason = [*_REASON.split(after, maxsplit=1), ""][:2]
    if _NARROWS.search(reason) or _ATTITUDES.keys() & set(_tokens(reason)) - {"use", "feels"}:
        return None
    head, body = _tokens(before), _tokens(claim)
    word = verb[0].lower() if verb else "thinks"
    attitude = _ATTITUDES[word]
    if word == "use" and "i" not in head and not {"do", "does"} & set(head[1:]):
        attitude = "want"
    negations = sum(token in _NEGATIONS for token in [*head, word, *body])
    if negations > 1:
        return None
    holder, fronted = _fronted_scope(before)
    topic, body = _topic(body) if attitude == "judge" else ([], body)
    choice, rejected, scope = _parts(body)
    names = {name.lower() for name in _WORD.findall(claim) if not name.islower()}
    return Stance(
        holder=tuple(word for word in holder if word not in _EMPTY),
        attitude=attitude,
        positive=not negations,
        topic=_content(topic, keep=_OWNERS),
        choice=_content(choice, keep=_OWNERS),
        rejected=_content(rejected, keep=_OWNERS),
        scope=_content(scope + fronted),
        reason=tuple(map(singular, _tokens(reason))),
        named=all(token in names or token in _FILLER or rows_of(singular(token)) for token in choice),
        role=_ROLE.search(claim) is not None,
        switched="instead" in body[:-1],
    )


def _tokens(text: str) -> list[str]:
    tokens: list[str] = []
    for token in _WORD.findall(text.lower()):
        if tokens and rows_of(singular(joined := f"{tokens[-1]}_{token}")):
            tokens[-1] = joined
        else:
            tokens.append(token)
    return tokens


def _content(tokens: list[str], keep: frozenset[str] = frozenset()) -> Words:
    words = (singular(token) for token in tokens if token in keep or token not in _EMPTY)
    return tuple(_SYNONYMS.get(word, word) for word in words)


def _fronted_scope(before: str) -> tuple[list[str], list[str]]:
    """Split "For scripts, Dana" into the holder and the scope."""
    scope, comma, holder = before.rpartition(",")
    opening = _tokens(scope)
    if comma and opening and opening[0] in _PREPOSITIONS:
        return _tokens(holder), opening[1:]
    return _tokens(before), []


def _topic(body: list[str]) -> tuple[list[str], list[str]]:
    at = next((index for index, token in enumerate(body) if token in _COPULAS), None)
    if at is None:
        return [], body
    # "The API should be fast" does not contradict "the API is slow", so the two get different topics.
    return body[:at] + (["should"] if body[at] in ("should", "must") else []), body[at + 1 :]


def _parts(body: list[str]) -> tuple[list[str], list[str], list[str]]:
    choice: list[str] = []
    rejected: list[str] = []
    scope: list[str] = []
    part = choice
    for index, token in enumerate(body, 1):
        if token in ("over", "instead"):
            part = rejected
        elif token in _PREPOSITIONS and index < len(body):
            part = scope if choice else choice
        else:
            part.append(token)
    return choice, rejected, scope
