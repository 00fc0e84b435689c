"""Whether a text is English, which is all that the bundled models were trained on."""

from __future__ import annotations

import locale
import os
import re

from compartment.text.scripts import is_mostly_latin
from compartment.text.vocabulary import STOP_WORDS

# Little words of German, Dutch, the Romance and Nordic languages, Polish, Czech, Turkish and Indonesian.
# Those that are also common in English or in code ("die", "come", "os", "com") are left out.
_FOREIGN_WORDS = """
der das den dem des ein eine einen einem einer ist sind wird werden wurde und oder nicht mit für von vom zu
zum zur auf aus bei bis im nach wie wer wo wann warum welche welcher ich wir sie es hat haben kann auch jeden
het een van niet voor zijn wordt hoe waar wat op naar met
le la les un une du de et est sont pas pour dans avec sur au aux que qui quand quel quelle où ce cette nous
vous je il elle ne se par pourquoi sans chez mais très être fait
el los las del una y por para con al su sus lo como cómo qué cuándo dónde cuál cuánto está están es muy pero
um uma não são da dos em na ao foi onde quando qual
di che è sono della delle gli nel sul perché
och att är inte på för och og er ikke til av som det
się nie jest że czy jak gdzie kiedy dla od je jsou
bir ve bu için ile değil nerede
yang dan ini itu untuk dengan tidak dari adalah apa
"""
_FOREIGN = frozenset(_FOREIGN_WORDS.split())
# What stands inside a path, an address or an identifier belongs to no language.
_WORD = re.compile(r"(?<![\w./\\@:-])[^\W\d_]+(?![\w/\\@-]|[.:]\w)")
_ENOUGH_CHARS = 600


def is_english(text: str) -> bool:
    """Say whether a text is English. Bare keywords and code count; a text with no letters does not."""
    text = text[:_ENOUGH_CHARS]
    if not is_mostly_latin(text):
        return False
    english = foreign = 0.0
    words = list(dict.fromkeys(_WORD.findall(text)))
    for position, word in enumerate(words):
        if word.lower() in STOP_WORDS:
            english += 1
        # A capital marks a name, such as Los Angeles or Zoë, unless it opens the text.
        elif word.islower() or (position == 0 and word.istitle()):
            foreign += 1 if word.lower() in _FOREIGN else 0 if word.isascii() else 0.5
    return foreign <= english or foreign < max(1.5, 0.15 * len(words))


def user_speaks_english() -> bool:
    """Say whether the locale is English, or names no language at all."""
    settings = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    try:
        # Windows sets none of these, and spells the language out: "Russian_Russia".
        name = next(filter(None, settings), None) or locale.getlocale()[0] or "C"
    except ValueError:
        return True
    return re.split(r"[^a-z]", name.lower())[0] in ("", "c", "posix", "utf", "en", "english")
