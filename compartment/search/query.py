"""A question, taken apart for each channel."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date

from compartment.embedding.embedder import Embedder, Vector
from compartment.errors import TooLarge
from compartment.text.periods import Period, find_period
from compartment.text.terms import query_terms, stems
from compartment.text.vocabulary import STOP_WORDS

MAX_QUERY_CHARS = 20_000
_MAX_WORDS = 128
_MAX_IDENTIFIERS = 16

# With a time word, these ask what a period holds and name no subject: "what did we decide last week?"
_ABOUT_ANYTHING = STOP_WORDS | stems(
    "happen change decide decision agree learn discover discuss talk say tell work note store save remember "
    "memory fact new news update thing everything show list summarise summarize recap go find user "
    "решили решение случилось произошло изменилось обсуждали узнали делали нового "
    "决定 发生 讨论 改变 变化 做 改 学到 事"
)


@dataclass(frozen=True)
class Query:
    """`vector` is None if the model cannot read the text. `browses` asks for all that the filters let by."""

    text: str
    words: list[str]
    identifiers: list[str]
    vector: Vector | None
    period: Period | None
    browses: bool


def understand(text: str, embedder: Embedder, today: date) -> Query:
    if len(text) > MAX_QUERY_CHARS:
        raise TooLarge(
            f"The query has {len(text):,} characters, and the limit is {MAX_QUERY_CHARS:,}.",
            "Ask a shorter question.",
        )
    terms = query_terms(text)
    period = find_period(text, today)
    browses = not text.strip()
    subject = text
    if period and not terms.identifiers:
        browses = _ABOUT_ANYTHING.issuperset(query_terms(period.rest).words)
        if period.relative:
            # A calendar date may stand in a text as well, but a stored "yesterday" meant another day.
            subject = period.rest
            terms = query_terms(subject)
    vector = embedder.embed([subject])[0]
    return Query(
        text, terms.words[:_MAX_WORDS], terms.identifiers[:_MAX_IDENTIFIERS], vector, period, browses
    )
